//===- Pipeline.cpp - Where each pass runs --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/ParameterNames.h"
#include "Barriers/Printer.h"
#include "Bounds/Preserve/Preserve.h"
#include "Bounds/Printer.h"
#include "Bounds/Prove/Prove.h"
#include "Constants/Printer.h"
#include "FrontEnd/FrontEnd.h"
#include "Host/Host.h"
#include "Host/Printer.h"
#include "Locals/Printer.h"
#include "NVPTX/Target.h"
#include "Races/Printer.h"
#include "Races/Races.h"
#include "Shared/Printer.h"
#include "Stack/Printer.h"
#include "Support/IgnoreList.h"
#include "Support/SourcePlace.h"
#include "Unset/Printer.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;
using namespace ptxguard;

namespace {
struct FinishFrontEndPass : PassInfoMixin<FinishFrontEndPass> {
  static bool isRequired() { return true; }
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    if (!isDeviceModule(M))
      return PreservedAnalyses::all();
    bool Changed = false;
    for (auto *Step :
         {lowerBuiltinVariables, applyKernelAttributes, upgradeDeviceLaunches,
          joinStaticVariables, recordParameterNames})
      Changed |= Step(M);
    recordLocalNames(M);
    return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

/// Runs a function that returns whether it has changed a module.
template <bool (*Change)(Module &)>
struct RewritePass : PassInfoMixin<RewritePass<Change>> {
  static bool isRequired() { return true; }
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    return Change(M) ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

/// Runs a function that only looks at a module.
template <void (*Look)(Module &, const Options &, ModuleAnalysisManager &),
          bool OnDevice = true>
struct ReadOnlyPass : ConfiguredPass<ReadOnlyPass<Look, OnDevice>> {
  explicit ReadOnlyPass(Options O)
      : ConfiguredPass<ReadOnlyPass>(std::move(O)) {}
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &AM) {
    if (OnDevice ? isDeviceModule(M) : !M.getTargetTriple().isNVPTX())
      Look(M, this->Opts, AM);
    return PreservedAnalyses::all();
  }
};
} // namespace

/// The passes that need code in the shape of its source.
static void addEarlyPasses(ModulePassManager &MPM, const Options &Opts) {
  MPM.addPass(MarkLibrariesPass(Opts));
  MPM.addPass(MarkIgnoredPass(Opts));
  if (Opts.HostRuntime) {
    MPM.addPass(GuardStubsPass(Opts));
    MPM.addPass(MarkCallSitesPass(Opts));
  }
  if (Opts.CheckBarriers)
    MPM.addPass(CheckBarriersPass(Opts));
  MPM.addPass(CheckUnsetReadsPass(Opts));
  if (Opts.DemoteConstants)
    MPM.addPass(MoveLargeArgumentsPass(Opts));
  if (Opts.CheckBounds)
    MPM.addPass(bounds::PreserveEvidencePass(Opts));
  if (Opts.CheckRaces)
    MPM.addPass(CheckRacesPass(Opts));
}

/// The passes that need code inlined, and its loops not yet unrolled.
static void addMiddlePasses(ModulePassManager &MPM, const Options &Opts) {
  MPM.addPass(ReadOnlyPass<warnOfCopiedTensorMaps>(Opts));
  if (Opts.CheckRaces)
    MPM.addPass(RewritePass<races::settleTwins>());
  if (Opts.CheckBounds)
    MPM.addPass(bounds::ProveAccessesPass(Opts));
}

/// The passes that work on what the optimiser left.
static void addLatePasses(ModulePassManager &MPM, const Options &Opts) {
  if (Opts.DemoteConstants)
    MPM.addPass(DemoteConstantsPass(Opts));
  if (Opts.PromoteLocals)
    MPM.addPass(PromoteLocalsPass(Opts));
  if (Opts.GuardStack && Opts.HostRuntime)
    MPM.addPass(GuardStackPass(Opts));
  if (Opts.CheckBounds)
    MPM.addPass(CheckBoundsPass(Opts));
  if (Opts.MoveShared)
    MPM.addPass(MoveSharedPass(Opts));
  MPM.addPass(DropReportsPass(Opts));
  if (Opts.HostRuntime)
    MPM.addPass(RouteLaunchesPass(Opts));
  MPM.addPass(RewritePass<escapePaths>());
}

PreservedAnalyses GuardPass::run(Module &M, ModuleAnalysisManager &AM) {
  ModulePassManager MPM;
  addEarlyPasses(MPM, Opts);
  addMiddlePasses(MPM, Opts);
  addLatePasses(MPM, Opts);
  return MPM.run(M, AM);
}

/// Adds each of Passes if \p Text is `Name` or `Name<options>`.
template <typename... Passes>
static bool addNamedPass(StringRef Name, StringRef Text, Options Opts,
                         ModulePassManager &MPM) {
  if (!PassBuilder::checkParametrizedPassName(Text, Name))
    return false;
  if (Error E = Opts.parse(Text.drop_front(Name.size()).trim("<>"))) {
    // A parsing callback has no way to return an error.
    errs() << "error: " << toString(std::move(E)) << '\n';
    return false;
  }
  Opts.HasHostCode = false;
  MPM.addPass(MarkLibrariesPass(Opts));
  MPM.addPass(MarkIgnoredPass(Opts));
  (MPM.addPass(Passes(Opts)), ...);
  return true;
}

void ptxguard::registerPasses(PassBuilder &PB, const Options &Opts) {
  PB.registerPipelineParsingCallback(
      [Opts](StringRef Text, ModulePassManager &MPM,
             ArrayRef<PassBuilder::PipelineElement>) {
        return addNamedPass<GuardPass>("ptxguard", Text, Opts, MPM) ||
               addNamedPass<CheckBarriersPass>("ptxguard-check-barriers", Text,
                                               Opts, MPM) ||
               addNamedPass<CheckUnsetReadsPass>("ptxguard-check-unset-reads",
                                                 Text, Opts, MPM) ||
               addNamedPass<CheckRacesPass>("ptxguard-check-races", Text, Opts,
                                            MPM) ||
               addNamedPass<ReadOnlyPass<printRaces>>("print<ptxguard-races>",
                                                      Text, Opts, MPM) ||
               addNamedPass<MoveLargeArgumentsPass, DemoteConstantsPass,
                            DropReportsPass>("ptxguard-demote-constants", Text,
                                             Opts, MPM) ||
               addNamedPass<PromoteLocalsPass, DropReportsPass>(
                   "ptxguard-promote-locals", Text, Opts, MPM) ||
               addNamedPass<GuardStackPass>("ptxguard-guard-stack", Text, Opts,
                                            MPM) ||
               addNamedPass<ReadOnlyPass<printStack>>("print<ptxguard-stack>",
                                                      Text, Opts, MPM) ||
               addNamedPass<MoveSharedPass, DropReportsPass>(
                   "ptxguard-move-shared", Text, Opts, MPM) ||
               addNamedPass<ReadOnlyPass<printShared>>("print<ptxguard-shared>",
                                                       Text, Opts, MPM) ||
               addNamedPass<CheckBoundsPass, DropReportsPass>(
                   "ptxguard-check-bounds", Text, Opts, MPM) ||
               addNamedPass<ReadOnlyPass<bounds::printBounds>>(
                   "print<ptxguard-bounds>", Text, Opts, MPM) ||
               addNamedPass<ReadOnlyPass<printHost, /*OnDevice=*/false>>(
                   "print<ptxguard-host>", Text, Opts, MPM) ||
               addNamedPass<ReadOnlyPass<printBarriers>>(
                   "print<ptxguard-barriers>", Text, Opts, MPM) ||
               addNamedPass<ReadOnlyPass<printUnset>>("print<ptxguard-unset>",
                                                      Text, Opts, MPM) ||
               addNamedPass<ReadOnlyPass<printConstants>>(
                   "print<ptxguard-constants>", Text, Opts, MPM) ||
               addNamedPass<ReadOnlyPass<printLocals>>("print<ptxguard-locals>",
                                                       Text, Opts, MPM);
      });
  PB.registerPipelineStartEPCallback(
      [Opts](ModulePassManager &MPM, OptimizationLevel) {
        MPM.addPass(FinishFrontEndPass());
        addEarlyPasses(MPM, Opts);
      });
  PB.registerCGSCCOptimizerLateEPCallback([](CGSCCPassManager &CGPM,
                                             OptimizationLevel) {
    CGPM.addPass(createCGSCCToFunctionPassAdaptor(bounds::AddWitnessesPass()));
  });
  PB.registerPeepholeEPCallback(
      [](FunctionPassManager &FPM, OptimizationLevel) {
        FPM.addPass(bounds::PruneWitnessesPass());
      });
  PB.registerOptimizerEarlyEPCallback(
      [Opts](ModulePassManager &MPM, OptimizationLevel, ThinOrFullLTOPhase) {
        addMiddlePasses(MPM, Opts);
      });
  PB.registerOptimizerLastEPCallback(
      [Opts](ModulePassManager &MPM, OptimizationLevel, ThinOrFullLTOPhase) {
        addLatePasses(MPM, Opts);
        MPM.addPass(RewritePass<foldAddressOffsets>());
      });
}
