//===- Waiting.cpp - Kernels whose threads wait for each other ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/Waiting.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/Target.h"
#include "Support/Markers.h"
#include "llvm/ADT/SCCIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace ptxguard;

static bool waitsForSome(const PTXStatement &S) {
  if (S.Opcode == "bar" || S.Opcode == "barrier")
    return !S.has("warp") && (S.has("cluster") || S.has("arrive") ||
                              S.Operands.size() > (S.has("red") ? 3 : 1));
  return S.Opcode == "mbarrier" || S.Opcode == "wgmma";
}

/// \p MayRepeat is whether \p I can be part of a loop.
static bool waits(const Instruction &I, bool MayRepeat) {
  if (const auto *Load = dyn_cast<LoadInst>(&I))
    return MayRepeat && !Load->isSimple();
  // An exchange that expects what it last read is no lock, and never waits.
  if (const auto *Exchange = dyn_cast<AtomicCmpXchgInst>(&I))
    return MayRepeat && isa<Constant>(Exchange->getCompareOperand());
  if (const auto *Update = dyn_cast<AtomicRMWInst>(&I)) {
    const auto *Operand = dyn_cast<Constant>(Update->getValOperand());
    return MayRepeat && !I.use_empty() &&
           (Update->getOperation() != AtomicRMWInst::Add
                ? !Update->isFloatingPointOperation() && Operand
                : Operand && Operand->isNullValue());
  }

  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  if (!Call) {
    SmallVector<PTXStatement, 2> Text = inlinePTXOf(I);
    MayRepeat |= any_of(Text, std::mem_fn(&PTXStatement::branches));
    return callsLibraryGridSync(I) || any_of(Text, [&](const PTXStatement &S) {
             return waitsForSome(S) || (MayRepeat && S.polls());
           });
  }
  StringRef Name = Call->getCalledFunction()->getName();
  if (Name.contains("barrier"))
    return !Name.ends_with(".all");
  return MayRepeat &&
         (Name.contains("atomic.cas") || Name.contains("atomic.exch"));
}

/// A thread waits for its block's slot before it makes any access.
static bool isOfPool(const Instruction &I) {
  return isInternal(I) && !I.hasMetadata(VerdictKind);
}

static bool callsThroughPointer(const Function &F) {
  return any_of(instructions(F), [](const Instruction &I) {
    const auto *Call = dyn_cast<CallBase>(&I);
    return Call && !Call->isInlineAsm() && !Call->getCalledFunction();
  });
}

static bool mayBeCalledThroughPointer(const Function &F) {
  return !isKernel(F) && F.hasAddressTaken();
}

static void addFunctionsThat(function_ref<bool(const Function &)> Qualifies,
                             SetVector<Function *> &Found) {
  for (Function &F : *Found.front()->getParent())
    if (Qualifies(F))
      Found.insert(&F);
}

static void addCallers(SetVector<Function *> &Found) {
  bool HasIndirect = false;
  for (size_t Next = 0; Next < Found.size(); ++Next) {
    for (User *U : Found[Next]->users())
      if (auto *I = dyn_cast<Instruction>(U))
        Found.insert(I->getFunction());
    if (mayBeCalledThroughPointer(*Found[Next]) &&
        !std::exchange(HasIndirect, true))
      addFunctionsThat(callsThroughPointer, Found);
  }
}

static void addCallees(SetVector<Function *> &Found) {
  bool HasIndirect = false;
  for (size_t Next = 0; Next < Found.size(); ++Next) {
    for (Instruction &I : instructions(*Found[Next]))
      if (auto *Call = dyn_cast<CallBase>(&I);
          Call && Call->getCalledFunction())
        Found.insert(Call->getCalledFunction());
    if (callsThroughPointer(*Found[Next]) && !std::exchange(HasIndirect, true))
      addFunctionsThat(mayBeCalledThroughPointer, Found);
  }
}

static bool waits(Function &F) {
  for (auto Group = scc_begin(&F); !Group.isAtEnd(); ++Group)
    for (BasicBlock *Block : *Group)
      for (Instruction &I : *Block)
        if (!isOfPool(I) && waits(I, Group.hasCycle() || !isKernel(F)))
          return true;
  return false;
}

SmallPtrSet<Function *, 16>
bounds::findAwaitedFunctions(ArrayRef<Function *> Functions) {
  SetVector<Function *> Found;
  for (Function *F : Functions)
    if (waits(*F))
      Found.insert(F);
  // Out to the kernels, and then down to all that those run.
  addCallers(Found);
  addCallees(Found);

  SetVector<Function *> Pooled;
  for (Function *F : Functions)
    if (F->hasFnAttribute(MustFinishAttribute))
      Pooled.insert(F);
  addCallees(Pooled);
  for (Function *F : Pooled)
    if (!findMarkedLease(*F))
      Found.insert(F);
  return {Found.begin(), Found.end()};
}
