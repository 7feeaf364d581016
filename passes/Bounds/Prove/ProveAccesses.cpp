//===- ProveAccesses.cpp - The stage amid the optimiser -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Most kernels index by thread, block and size arguments alone. For those the
// host can show a whole launch to be in bounds, and start a copy of the kernel
// that has no checks. When it cannot, the checked entry runs: a failed
// proof costs time, and is never a report.
//
//===----------------------------------------------------------------------===//

#include "Analysis/CallTree.h"
#include "Bounds/Preserve/IndexWitness.h"
#include "Bounds/Prove/LaunchProof.h"
#include "Bounds/Prove/Prove.h"
#include "Bounds/RegisterBudget.h"
#include "Bounds/Windows.h"
#include "Kernel/Entries.h"
#include "NVPTX/Target.h"
#include "Support/Compat.h"
#include "Support/Markers.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

/// Gives \p Kernel an entry that relies on \p Proof, if that pays.
static bool addProvedEntry(Function &Kernel, const LaunchProof &Proof,
                           FunctionAnalysisManager &FAM) {
  ValueToValueMapTy Copies;
  Function *Proved = compat::cloneKernel(&Kernel, Copies);
  for (auto [Number, Window] : enumerate(Proof.Windows))
    markWindow(*cast<LoadInst>(Copies[Window.first]), Number, Window.second);
  for (Instruction *I : Proof.InBounds)
    setVerdict(*cast<Instruction>(Copies[I]), Verdict::InBounds);
  for (Instruction *I : Proof.Windowed)
    markWindowed(*cast<Instruction>(Copies[I]));
  for (Instruction *I : Proof.Assumed) {
    auto *Copy = cast<Instruction>(Copies[I]);
    if (isWitness(*Copy))
      eraseWitness(*Copy);
    else
      setVerdict(*Copy, Verdict::Assumed);
  }
  if (!Proof.Windowed.empty())
    unswitchWindowedLoops(*Proved);
  if (!savesEnough(*Proved, Kernel, FAM)) {
    FAM.clear(*Proved, Proved->getName());
    Proved->eraseFromParent();
    return false;
  }
  publish(*Proved, Kernel, ABI::ProvedSuffix);
  return true;
}

/// The hardware gives a value to `abs(INT_MIN)`, to `ctz(0)` and to a `bool`
/// that is neither 0 nor 1. While the IR rules those out, the prover and the
/// back end would each drop the check that they fail.
static void admitUndefinedValues(Function &F) {
  for (Instruction &I : instructions(F)) {
    if (isa<LoadInst>(I) && I.getType()->isIntegerTy(8))
      I.setMetadata(LLVMContext::MD_range, nullptr);
    if (auto *Call = dyn_cast<IntrinsicInst>(&I);
        Call && is_contained({Intrinsic::abs, Intrinsic::ctlz, Intrinsic::cttz},
                             Call->getIntrinsicID())) {
      Call->setArgOperand(1, ConstantInt::getFalse(F.getContext()));
      Call->dropPoisonGeneratingAnnotations();
    }
  }
}

static bool calleesHaveChecks(Function &Kernel) {
  CallTree Tree(&Kernel);
  return any_of(drop_end(Tree.functions()), [](Function *F) {
    return any_of(instructions(F), [](Instruction &I) {
      return !accessesToCheck(I).Known.empty();
    });
  });
}

static void offerLaunchProof(Function &Kernel, FootprintAnalysis &Full,
                             const Options &Opts,
                             FunctionAnalysisManager &FAM) {
  const LoopInfo &Loops = FAM.getResult<LoopAnalysis>(Kernel);
  std::optional<LaunchProof> Proof(std::in_place, Kernel, Full, Loops);
  // A kernel that checks each index itself has a fact for each, and their steps
  // can overfill the manifest. A correct launch seldom needs those facts.
  if (Proof->IsOverfull) {
    CallTree Tree(&Kernel);
    FailurePaths Failures(Tree);
    FootprintAnalysis Lean(Kernel, FAM.getResult<DominatorTreeAnalysis>(Kernel),
                           Loops, &Failures);
    if (LaunchProof Other(Kernel, Lean, Loops);
        Other.Assumed.size() > Proof->Assumed.size())
      Proof.emplace(std::move(Other));
  }

  // The plain entry checks exactly the accesses that do not need the host.
  PlainEntry Plan = planPlainEntry(Kernel, FAM);
  bool PlainIsEnough =
      !Proof->Assumed.empty() && Plan != PlainEntry::Unchecked &&
      !(Full.CallsUserCode && calleesHaveChecks(Kernel)) &&
      all_of(Full.Instructions, [&](const InstructionRanges &Each) {
        return Each.isProved() || !Each.NeedsHost ||
               Proof->Assumed.contains(Each.I);
      });
  bool PlainChecksAssumed =
      any_of(Full.Instructions, [&](const InstructionRanges &Each) {
        return !Each.NeedsHost && Proof->Assumed.contains(Each.I);
      });
  ABI::Manifest &Header = Proof->Manifest.Header;
  // Outside loops, checks without a branch are not worth another entry.
  bool Saves = any_of(concat<Instruction *const>(
                          Proof->Assumed, Proof->InBounds, Proof->Windowed),
                      [&](Instruction *I) {
                        return !(Opts.Recover && Opts.BuffersOnly) ||
                               Loops.getLoopFor(I->getParent());
                      });
  // The host can choose by the size of the block, and so needs no limit.
  if (Saves && !Kernel.hasOptNone() && !isTwin(Kernel) &&
      (!PlainIsEnough || PlainChecksAssumed || Plan == PlainEntry::Tight))
    Header.HasProved = addProvedEntry(Kernel, *Proof, FAM);
  Header.PlainIfProved = PlainIsEnough;
  Proof->Manifest.write();
}

PreservedAnalyses ProveAccessesPass::run(Module &M, ModuleAnalysisManager &AM) {
  if (functionsBefore(M, Stage::Proved).empty())
    return PreservedAnalyses::all();
  auto &FAM = AM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  exposeOrigins(functionsBefore(M, Stage::Proved), FAM);

  // A kernel's entries depend on what is left to check in its callees.
  SmallVector<Function *> Functions = functionsBefore(M, Stage::Proved);
  std::stable_partition(Functions.begin(), Functions.end(),
                        [](Function *F) { return !isKernel(*F); });
  for (Function *F : Functions) {
    setStage(*F, Stage::Proved);
    alignArrays(*F);
    if (addRankWitnesses(*F))
      FAM.invalidate(*F, PreservedAnalyses::none());
    hoistIndexWitnesses(*F, FAM);
    simplifyIndexWitnesses(*F, FAM);
    const LoopInfo &Loops = FAM.getResult<LoopAnalysis>(*F);
    admitUndefinedValues(*F);
    FootprintAnalysis Analysis(*F, FAM.getResult<DominatorTreeAnalysis>(*F),
                               Loops);
    for (InstructionRanges &Each : Analysis.Instructions)
      if (Each.isProved() && isWitness(*Each.I))
        eraseWitness(*std::exchange(Each.I, nullptr));
      else if (Each.isProved())
        setVerdict(*Each.I, Verdict::Proved);
      else if (Each.isInBounds())
        setVerdict(*Each.I, Verdict::InBounds);
    erase_if(Analysis.Instructions,
             [](const InstructionRanges &Each) { return !Each.I; });
    if (isUserKernel(*F)) {
      offerLaunchProof(*F, Analysis, Opts, FAM);
      if (Function *Proved = findEntry(*F, ABI::ProvedSuffix))
        wrapVariableIndices(*Proved);
    }
    // An index that is proved in bounds does not wrap, and keeps its form.
    wrapVariableIndices(*F);
  }
  return PreservedAnalyses::none();
}
