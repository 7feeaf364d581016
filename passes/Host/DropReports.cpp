//===- DropReports.cpp - Leave reports to the host ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The driver takes 90 MiB of an H200 as soon as it loads a module that refers
// to `vprintf` and `__assertfail`, whether or not they run. Under the host
// runtime neither is needed.
//
//===----------------------------------------------------------------------===//

#include "Host/Host.h"
#include "NVPTX/Target.h"
#include "Support/Markers.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace ptxguard;

static bool hasFunctionWith(const Module &M, StringRef Attribute) {
  return any_of(M,
                [&](const Function &F) { return F.hasFnAttribute(Attribute); });
}

/// Cuts out the code that only leads up to \p Reports, which fail an assertion.
/// ptxas would otherwise compile it for every entry.
static void trapAtOnce(Function &F, ArrayRef<BasicBlock *> Reports) {
  PostDominatorTree Inevitable(F);
  SmallVector<BasicBlock *> Doomed;
  for (BasicBlock *Report : Reports)
    for (DomTreeNode *Node : depth_first(Inevitable[Report]))
      Doomed.push_back(Node->getBlock());
  auto IsUsersEffect = [&](Instruction &I) {
    return I.mayHaveSideEffects() && isUserCode(F) && !isInternal(I);
  };
  // Code of the user's may come between a block and its report.
  if (any_of(Doomed, [&](BasicBlock *B) { return any_of(*B, IsUsersEffect); }))
    return;
  for (BasicBlock *Block : Doomed) {
    changeToUnreachable(&*Block->getFirstNonPHIIt());
    IRBuilder<>(Block->getTerminator()).CreateIntrinsic(Intrinsic::trap, {});
  }
  removeUnreachableBlocks(F);
}

PreservedAnalyses DropReportsPass::run(Module &M, ModuleAnalysisManager &) {
  SmallVector<CallInst *> Calls;
  bool ProgramPrints = false;
  for (StringRef Name : {"vprintf", "__assertfail"})
    if (Function *Callee = M.getFunction(Name))
      for (User *U : Callee->users()) {
        auto *Call = dyn_cast<CallInst>(U);
        if (Call && (isInternal(*Call) ||
                     Call->getFunction()->hasFnAttribute(RuntimeAttribute)))
          Calls.push_back(Call);
        else
          ProgramPrints = true;
      }

  // A program whose arrays were pooled is one that is short of memory.
  bool SavesWhatMatters = Opts.HasHostCode && Opts.HostRuntime &&
                          !ProgramPrints &&
                          hasFunctionWith(M, MustFinishAttribute) &&
                          !hasFunctionWith(M, MustPrintAttribute);
  if (Calls.empty() || Opts.DeviceReports.value_or(!SavesWhatMatters))
    return PreservedAnalyses::all();

  // The runtime ignores their results, and traps after each assertion.
  MapVector<Function *, SmallSetVector<BasicBlock *, 2>> Reports;
  for (CallInst *Call : Calls) {
    Function *Callee = Call->getCalledFunction();
    if (Callee->getName() == "__assertfail")
      Reports[Call->getFunction()].insert(Call->getParent());
    Call->eraseFromParent();
    if (Callee->use_empty())
      Callee->eraseFromParent();
  }
  for (auto &[F, Blocks] : Reports)
    trapAtOnce(*F, Blocks.getArrayRef());
  return PreservedAnalyses::none();
}
