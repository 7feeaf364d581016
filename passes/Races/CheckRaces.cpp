//===- CheckRaces.cpp - Checking shared memory for races ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Two threads race if they use one byte of shared memory, one of them writes,
// and nothing orders the two. Checking that costs tens of times the access, so
// the kernel stays as it is, and gains a twin that the host starts now and
// then:
//
//   define ptx_kernel void @"k$races"(ptr %out) {
//     %slot = call i64 @__ptxguard_race_enter(...)    ; 0 in most blocks
//     store i32 %v, ptr addrspace(3) %p
//     <if %slot> call void @__ptxguard_race_write(i64 %slot, <%p>, i32 4, ...)
//     call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
//     <if %slot> call void @__ptxguard_race_barrier(i64 %slot)
//
// To the passes that follow, the twin is a kernel like any other.
//
//===----------------------------------------------------------------------===//

#include "Kernel/EmbeddedRuntime.h"
#include "Kernel/Entries.h"
#include "Kernel/Manifest.h"
#include "NVPTX/Target.h"
#include "Races/Races.h"
#include "Support/Diagnostics.h"
#include "Support/SourcePlace.h"
#include "ptxguard/Passes.h"
#include "llvm/IR/DiagnosticInfo.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::races;

namespace ptxguard::bitcode {
StringRef RacesRuntime(); // NOLINT(readability-identifier-naming)
} // namespace ptxguard::bitcode

static void account(Function &Kernel, const Plan &P, Diagnostics &Diags) {
  for (Instruction *I : P.Unchecked)
    Diags.warn(
        Warning::Unsupported, &Kernel, I->getDebugLoc(),
        P.Checks.size() == ABI::MaxRaceSites || !isa<CallBase>(I)
            ? "this access is not checked for races: its kernel has too many"
        : cast<CallBase>(I)->isInlineAsm() ||
                cast<CallBase>(I)->getIntrinsicID()
            ? "this operation's use of shared memory is not checked for races"
            : "this call's use of shared memory is not checked for races: it "
              "cannot be inlined");
  OptimizationRemark Remark("ptxguard-check-races", "Checked", &Kernel);
  Remark << displayName(Kernel) << ": "
         << DiagnosticInfoOptimizationBase::Argument("Checked",
                                                     unsigned(P.Checks.size()))
         << " accesses are checked for races";
  if (!P.InStep.empty())
    Remark << ", but not between the lanes of a warp, since " << P.InStep;
  Kernel.getContext().diagnose(Remark);
}

static void tellLauncher(Function &Kernel, Function &Twin, const Plan &P,
                         GlobalVariable &Table) {
  KernelManifest Manifest(Kernel), OfTwin(Twin);
  OfTwin.Large = Manifest.Large;
  OfTwin.write();
  Manifest.Header.Races = P.Shadow;
  Manifest.RaceSites = &Table;
  Manifest.write();
}

PreservedAnalyses CheckRacesPass::run(Module &M, ModuleAnalysisManager &AM) {
  // Such a front end has laid out shared memory and its barriers by itself.
  if (!isDeviceModule(M) || Opts.BuffersOnly)
    return PreservedAnalyses::all();
  SmallVector<Function *> Kernels = kernelsToCheck(M);
  if (Kernels.empty())
    return PreservedAnalyses::all();

  auto &FAM = AM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  Diagnostics Diags(M, Opts);
  SiteTable Sites(Opts.Relocatable);
  auto *Table = new GlobalVariable(
      M, Type::getInt8Ty(M.getContext()), /*isConstant=*/false,
      GlobalValue::ExternalLinkage, nullptr, "__ptxguard_race_sites", nullptr,
      GlobalValue::NotThreadLocal, NVPTXAS::ADDRESS_SPACE_GLOBAL);
  SmallVector<Function *> Twins;
  for (Function *Kernel : Kernels) {
    if (StringRef Obstacle = obstacleToTwin(*Kernel); !Obstacle.empty()) {
      Diags.warn(Warning::Unsupported, Kernel, headOf(*Kernel),
                 "this kernel is not checked for races: " + Obstacle);
      continue;
    }
    Function &Twin = makeTwin(*Kernel, FAM);
    Plan P = planChecks(Twin);
    account(*Kernel, P, Diags);
    FAM.clear(Twin, Twin.getName());
    if (P.Checks.empty() || P.Variables.empty()) {
      withdraw(Twin);
      continue;
    }
    instrument(Twin, P, Sites, *Table);
    tellLauncher(*Kernel, Twin, P, *Table);
    Twins.push_back(&Twin);
  }
  if (Twins.empty()) {
    Table->eraseFromParent();
    return PreservedAnalyses::none();
  }
  Sites.define(*Table);
  linkDeviceRuntime(M, bitcode::RacesRuntime());
  // The checks must not cost a twin a block size that its kernel has.
  for (Function *Twin : Twins)
    if (!hasRegisterLimit(*Twin) &&
        (!Opts.Relocatable || canLimitCallees(*Twin)))
      Twin->addFnAttr("nvvm.maxnreg", utostr(FullBlockRegisters));
  return PreservedAnalyses::none();
}
