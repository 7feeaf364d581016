//===- LaneVariance.cpp - Values that differ within a warp ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Constants/LaneVariance.h"
#include "Analysis/PointerFlow.h"
#include "NVPTX/SpecialRegisters.h"
#include "NVPTX/SyncOps.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace ptxguard;

static bool isSource(const Instruction &I) {
  return isAtomicUpdate(I) || readsSpecialRegister(I, "tid") ||
         readsSpecialRegister(I, "lane");
}

/// Records \p Why for \p Key; returns whether that changed anything.
template <typename Map, typename Cause>
static bool strengthen(Map &Known, const Value *Key, Cause Why) {
  auto [Entry, IsNew] = Known.try_emplace(Key, Why);
  if (!IsNew && Entry->second >= Why)
    return false;
  Entry->second = Why;
  return true;
}

LaneVariance::LaneVariance(Module &M, FunctionAnalysisManager &FAM) : FAM(FAM) {
  for (Function &F : M)
    for (Instruction &I : instructions(F))
      if (isSource(I))
        mark(&I, Cause::Body);
  while (!Worklist.empty()) {
    Value *V = Worklist.pop_back_val();
    for (Use &U : V->uses())
      propagate(U, Causes.at(V));
  }
}

void LaneVariance::mark(Value *V, Cause Why) {
  if (strengthen(Causes, V, Why))
    Worklist.push_back(V);
}

void LaneVariance::markContents(Value *Address, Cause Why) {
  auto *Object = dyn_cast<AllocaInst>(getUnderlyingObject(Address));
  if (!Object || !strengthen(Contents, Object, Why))
    return;
  for (const Access &A : followPointer(*Object).Accesses) {
    Instruction *Reader = A.instruction();
    bool IsLocal = Reader->getFunction() == Object->getFunction();
    if (A.Kind == ABI::AccessKind::Read)
      mark(Reader, IsLocal ? Why : Cause::Argument);
  }
}

void LaneVariance::propagate(Use &U, Cause Why) {
  auto *I = cast<Instruction>(U.getUser());
  Function &F = *I->getFunction();
  if (auto *Store = dyn_cast<StoreInst>(I))
    return markContents(Store->getPointerOperand(), Why);

  if (isa<ReturnInst>(I)) {
    if (Why == Cause::Body)
      for (CallBase *Call : directCalls(F))
        mark(Call, Why);
    return;
  }

  if (isa<BranchInst, SwitchInst>(I)) {
    auto *Node = FAM.getResult<PostDominatorTreeAnalysis>(F)[I->getParent()];
    if (Node && Node->getIDom() && Node->getIDom()->getBlock())
      for (PHINode &Join : Node->getIDom()->getBlock()->phis())
        if (!Join.hasConstantValue())
          mark(&Join, Why);
    return;
  }

  if (auto *Call = dyn_cast<CallBase>(I); Call && Call->isArgOperand(&U)) {
    Function *Callee = Call->getCalledFunction();
    unsigned Index = Call->getArgOperandNo(&U);
    if (Callee && Index < Callee->arg_size())
      mark(Callee->getArg(Index), Cause::Argument);
  }
  mark(I, Why);
}
