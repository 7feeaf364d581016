//===- ExchangedPointers.cpp - Pointers that threads hand round -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A tile compiler changes which thread holds which element by way of shuffles
// and shared memory. It treats a tile of pointers as bits, which lose their
// origin. If all those bits are of pointers into one argument, the new pointer
// is spelt as an offset from that:
//
//   %bits = ptrtoint ptr %p to i64        ; %p is derived from %x
//   store i64 %bits, ptr addrspace(3) %a
//   ...
//   %theirs = load i64, ptr addrspace(3) %b
//   %q = getelementptr i8, ptr %x, i64 (%theirs - ptrtoint %x)
//
// Which stores feed a load is taken from the shape of such code, so this is not
// for shared memory that a programmer manages.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Origins.h"
#include "Bounds/Preserve/Preserve.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/MemoryAccess.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;
using namespace ptxguard;
using ABI::AccessKind;

static bool isSharedPointer(const Value *V) {
  return V->getType()->isPointerTy() &&
         V->getType()->getPointerAddressSpace() ==
             NVPTXAS::ADDRESS_SPACE_SHARED;
}

/// What \p I does, if it has one access and that is to shared memory.
static std::optional<AccessKind> sharedAccessOf(Instruction &I) {
  InstructionAccesses All = describeAccesses(I);
  if (All.Known.size() != 1 || !isSharedPointer(All.Known[0].address()))
    return std::nullopt;
  return All.Known[0].Kind;
}

/// The stores that \p Load takes its values from; none if that is not evident.
static SmallVector<Instruction *> storesFor(Instruction &Load) {
  SmallVector<Instruction *> Stores;
  // Other warps get a kernel's values through fixed places.
  if (isa<LoadInst>(Load) && Load.getType()->isPointerTy() &&
      isa<Constant>(Load.getOperand(0))) {
    for (Instruction &I : instructions(Load.getFunction()))
      if (isa<StoreInst>(I) && I.getOperand(1) == Load.getOperand(0) &&
          I.getOperand(0)->getType() == Load.getType())
        Stores.push_back(&I);
    return Stores;
  }
  // An exchange is a run of stores and then one of loads, at one place.
  for (Instruction *I = Load.getPrevNode(); I; I = I->getPrevNode()) {
    std::optional<AccessKind> Kind = sharedAccessOf(*I);
    if (!Kind)
      continue;
    if (I->getDebugLoc() != Load.getDebugLoc() ||
        (Kind != AccessKind::Write && !Stores.empty()))
      break;
    if (Kind == AccessKind::Write)
      Stores.push_back(I);
  }
  return Stores;
}

/// The values whose bits \p I only moves, or none.
static SmallVector<Value *> partsOf(Instruction &I) {
  if (isa<TruncInst, ZExtInst, BitCastInst, ExtractElementInst,
          ExtractValueInst>(I) ||
      (I.isShift() && isa<Constant>(I.getOperand(1))))
    return {I.getOperand(0)};
  if (isa<InsertElementInst, ShuffleVectorInst>(I) ||
      I.getOpcode() == Instruction::Or || nvvmName(I) == "prmt")
    return {I.getOperand(0), I.getOperand(1)};
  if (isa<SelectInst>(I))
    return {I.getOperand(1), I.getOperand(2)};
  if (nvvmName(I).starts_with("shfl.sync"))
    return {I.getOperand(1)};
  SmallVector<Value *> Stored;
  if (sharedAccessOf(I) == AccessKind::Read)
    for (Instruction *Store : storesFor(I))
      for (Value *Operand : Store->operands())
        if (!isSharedPointer(Operand) && !Operand->getType()->isIntegerTy(1) &&
            !isa<InlineAsm, Function>(Operand))
          Stored.push_back(Operand);
  return Stored;
}

/// The one argument that all of \p Parts are pointers into, or bits of those.
static Argument *commonArgument(ArrayRef<Value *> Parts, Origins &Sources) {
  Argument *Common = nullptr;
  SetVector<Value *> Seen(from_range, Parts);
  for (size_t Next = 0; Next < Seen.size(); ++Next) {
    Value *V = Seen[Next];
    if (auto *Bits = dyn_cast<PtrToIntInst>(V))
      V = Bits->getPointerOperand();
    if (V->getType()->isPointerTy()) {
      auto *Root = dyn_cast_or_null<Argument>(Sources.rootsOf(V).Only);
      if (!Root || (Common && Common != Root))
        return nullptr;
      Common = Root;
    } else if (!isa<UndefValue>(V)) {
      auto *I = dyn_cast<Instruction>(V);
      SmallVector<Value *> More = I ? partsOf(*I) : SmallVector<Value *>();
      if (More.empty())
        return nullptr;
      Seen.insert_range(More);
    }
  }
  return Common;
}

void bounds::rebaseExchangedPointers(Function &F) {
  SmallVector<Instruction *> Pointers;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    for (Instruction &I : *Block)
      if (isa<IntToPtrInst, LoadInst>(I) && I.getType()->isPointerTy() &&
          !isSharedPointer(&I) && Origins::derive(&I).Kind == Derivation::Root)
        Pointers.push_back(&I);
  for (Instruction *Old : Pointers) {
    // Each change gives later pointers another origin.
    Origins Sources(F);
    Argument *Base = isa<LoadInst>(Old)
                         ? commonArgument(partsOf(*Old), Sources)
                         : commonArgument(Old->getOperand(0), Sources);
    if (!Base || Base->getType() != Old->getType())
      continue;
    IRBuilder<> Builder(Old->getNextNode());
    Builder.SetCurrentDebugLocation(Old->getDebugLoc());
    Value *Bits = Builder.CreatePtrToInt(Old, Builder.getInt64Ty());
    Value *Distance =
        Builder.CreateSub(Bits, Builder.CreatePtrToInt(Base, Bits->getType()));
    Old->replaceUsesWithIf(Builder.CreatePtrAdd(Base, Distance),
                           [&](Use &U) { return U.getUser() != Bits; });
  }
}
