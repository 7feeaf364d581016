//===- ControlFlow.cpp - The branches that decide what runs ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/ControlFlow.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;
using namespace ptxguard;

ControlFlow::ControlFlow(Function &F)
    : Dominators(F), PostDominators(F), Loops(Dominators) {
  for (BasicBlock &Block : F) {
    const DomTreeNode *Meeting = PostDominators[&Block]->getIDom();
    for (BasicBlock *Next : successors(&Block))
      for (const DomTreeNode *Node = PostDominators[Next];
           Node != Meeting && Node->getBlock(); Node = Node->getIDom()) {
        auto &Known = Controllers[Node->getBlock()];
        if (!Known.empty() && Known.back() == &Block)
          break;
        Known.push_back(&Block);
        Controlled[&Block].push_back(Node->getBlock());
      }
  }
}

ControlFlow::Blocks ControlFlow::controllers(const BasicBlock *Block) const {
  auto Found = Controllers.find(Block);
  return Found == Controllers.end() ? Blocks() : Found->second;
}

ControlFlow::Blocks ControlFlow::controlled(const BasicBlock *Block) const {
  auto Found = Controlled.find(Block);
  return Found == Controlled.end() ? Blocks() : Found->second;
}

BasicBlock *ControlFlow::meetingPoint(const BasicBlock *Block) const {
  return PostDominators[Block]->getIDom()->getBlock();
}

bool ControlFlow::sideHas(const BasicBlock *From, const BasicBlock *To,
                          function_ref<bool(const BasicBlock *)> Test) const {
  SmallPtrSet<const BasicBlock *, 16> Seen{meetingPoint(From)};
  SmallVector<const BasicBlock *> Pending{To};
  while (!Pending.empty()) {
    const BasicBlock *Block = Pending.pop_back_val();
    if (!Seen.insert(Block).second)
      continue;
    if (Test(Block))
      return true;
    if (Block != From)
      append_range(Pending, successors(Block));
  }
  return false;
}

bool ControlFlow::leavesLoopAround(const BasicBlock *Block,
                                   const BasicBlock *Inner) const {
  const Loop *L = Loops.getLoopFor(Block);
  return L && L->contains(Inner) && L->isLoopExiting(Block);
}

Value *ptxguard::branchCondition(const BasicBlock &Block) {
  const Instruction *End = Block.getTerminator();
  if (auto *Branch = dyn_cast<BranchInst>(End))
    return Branch->isConditional() ? Branch->getCondition() : nullptr;
  auto *Switch = dyn_cast<SwitchInst>(End);
  return Switch ? Switch->getCondition() : nullptr;
}

BasicBlock *ptxguard::successorFor(BasicBlock &Block, uint64_t Condition) {
  assert(branchCondition(Block) && "the block does not choose");
  auto *Switch = dyn_cast<SwitchInst>(Block.getTerminator());
  if (!Switch)
    return Block.getTerminator()->getSuccessor(!Condition);
  for (auto &Case : Switch->cases())
    if (Case.getCaseValue()->equalsInt(Condition))
      return Case.getCaseSuccessor();
  return Switch->getDefaultDest();
}
