//===- SkippedAccesses.cpp - Going on after a witness has failed ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The optimiser keeps no tie between a witness and its access, and after a bad
// index the address may well be valid. So where a thread is to go on, the access
// gets a condition of its own before the optimiser runs:
//
//   %value = index < extent ? load(address) : 0
//
//===----------------------------------------------------------------------===//

#include "Bounds/Preserve/Preserve.h"
#include "NVPTX/InlinePTX.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

/// Whether all lanes of a warp have to run \p I together.
static bool isCollective(Instruction &I) {
  if (auto *Call = dyn_cast<IntrinsicInst>(&I))
    return Call->isConvergent();
  return any_of(inlinePTXOf(I), [](const PTXStatement &S) {
    return S.has("sync") || S.has("aligned");
  });
}

/// A call has to happen, so its argument is read by a copy that need not.
static Instruction *copyArgument(CallBase &Call, Use &Argument) {
  unsigned Position = Call.getArgOperandNo(&Argument);
  IRBuilder<> Builder(Call.getContext());
  Builder.SetInsertPointPastAllocas(Call.getFunction());
  Type *T = Call.getParamByValType(Position);
  AllocaInst *Copy = Builder.CreateAlloca(T);
  MaybeAlign Alignment = Call.getParamAlign(Position);
  Copy->setAlignment(std::max(Copy->getAlign(), Alignment.valueOrOne()));
  Builder.SetInsertPoint(&Call);
  Instruction *Read =
      Builder.CreateMemCpy(Copy, Alignment, Argument, Alignment,
                           Call.getDataLayout().getTypeAllocSize(T));
  Argument.set(Builder.CreateAddrSpaceCast(Copy, Argument->getType()));
  return Read;
}

/// Emits what \p I does besides its access, and yields, if memory holds zeros.
static Value *emitSkipped(IRBuilderBase &Builder, Instruction &I,
                          ABI::AccessKind Kind) {
  if (auto *Copy = dyn_cast<MemTransferInst>(&I);
      Copy && Kind == ABI::AccessKind::Read)
    Builder.CreateMemSet(Copy->getRawDest(), Builder.getInt8(0),
                         Copy->getLength(), Copy->getDestAlign());
  if (I.getType()->isVoidTy())
    return nullptr;
  Value *Zero = Constant::getNullValue(I.getType());
  // A loop that retries until this succeeds has to end.
  if (auto *Exchange = dyn_cast<AtomicCmpXchgInst>(&I))
    return Builder.CreateInsertValue(
        Zero, Builder.CreateIsNull(Exchange->getCompareOperand()), 1);
  return Zero;
}

void bounds::skipUnless(Value *Condition, const Access &A) {
  Instruction *I = A.instruction();
  if (isCollective(*I))
    return;
  if (auto *Call = dyn_cast<CallBase>(I);
      Call && Call->isArgOperand(A.Address) &&
      Call->isByValArgument(Call->getArgOperandNo(A.Address)))
    I = copyArgument(*Call, *A.Address);

  Instruction *Then = nullptr, *Else = nullptr;
  SplitBlockAndInsertIfThenElse(Condition, I->getIterator(), &Then, &Else);
  BasicBlock *Rest = I->getParent();
  I->moveBefore(Then->getIterator());
  IRBuilder<> Builder(Else);
  if (Value *Instead = emitSkipped(Builder, *I, A.Kind)) {
    PHINode *Result = PHINode::Create(I->getType(), 2, "", Rest->begin());
    I->replaceAllUsesWith(Result);
    Result->addIncoming(I, Then->getParent());
    Result->addIncoming(Instead, Else->getParent());
  }
}
