//===- Failures.cpp - The code that runs once a thread has failed ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Failures.h"
#include "NVPTX/SyncOps.h"
#include "NVPTX/Target.h"
#include "llvm/IR/CFG.h"

using namespace llvm;
using namespace ptxguard;

FailurePaths::FailurePaths(const CallTree &Tree,
                           function_ref<bool(Instruction &)> Matters) {
  for (Function *F : Tree.functions())
    findPaths(*F, Matters);
  if (Starts.empty())
    return;
  for (Function *F : reverse(Tree.functions()))
    if (!isKernel(*F) && F->isDiscardableIfUnused() && !F->use_empty() &&
        all_of(F->uses(), [&](const Use &U) {
          const auto *Call = dyn_cast<CallBase>(U.getUser());
          return Call && Call->isCallee(&U) && contains(*Call);
        }))
      Reporters.insert(F);
}

bool FailurePaths::contains(const Instruction &I) const {
  const Instruction *Start = startIn(*I.getParent());
  return isReporter(*I.getFunction()) || (Start && !I.comesBefore(Start));
}

bool FailurePaths::fails(const Instruction &I) const {
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return false;
  // Rust says so of its panics, wherever their handler leads.
  if (Call->doesNotReturn() && Call->hasFnAttr(Attribute::Cold))
    return true;
  const Function *Callee = copyableCallee(*Call);
  return Callee ? startIn(Callee->front()) == &Callee->front().front()
                : abortsKernel(I);
}

void FailurePaths::findPaths(Function &F,
                             function_ref<bool(Instruction &)> Matters) {
  SmallVector<BasicBlock *> Whole;
  auto Extend = [&](Instruction *Start) {
    while (Start->getPrevNode() && !(Matters && Matters(*Start->getPrevNode())))
      Start = Start->getPrevNode();
    Starts[Start->getParent()] = Start;
    if (!Start->getPrevNode())
      Whole.push_back(Start->getParent());
  };
  for (BasicBlock &Block : F)
    if (auto End = find_if(Block,
                           [&](Instruction &I) {
                             return fails(I) && !(Matters && Matters(I));
                           });
        End != Block.end())
      Extend(&*End);

  auto IsWhole = [&](BasicBlock *Block) {
    return startIn(*Block) == &Block->front();
  };
  while (!Whole.empty())
    for (BasicBlock *Before : predecessors(Whole.pop_back_val()))
      if (!startIn(*Before) && all_of(successors(Before), IsWhole))
        Extend(Before->getTerminator());
}
