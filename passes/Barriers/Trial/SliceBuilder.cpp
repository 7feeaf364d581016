//===- SliceBuilder.cpp - Gathering what some accesses depend on ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Trial/SliceBuilder.h"
#include "NVPTX/Target.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Operator.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

std::optional<InputName> barriers::parameterName(const Value *V) {
  int64_t Offset = 0;
  auto *Load = dyn_cast<LoadInst>(V);
  if (Load)
    V = GetPointerBaseWithConstantOffset(Load->getPointerOperand(), Offset,
                                         Load->getDataLayout());
  auto *Parameter = dyn_cast<Argument>(V);
  if (!Parameter || Parameter->hasByValAttr() != (Load != nullptr))
    return std::nullopt;
  return InputName(Parameter, Offset);
}

std::optional<InputName> barriers::inputName(const Value *V) {
  // A narrow integer is a flag, for which no value is typical.
  if (!V->getType()->isPointerTy() && !V->getType()->isIntegerTy(32) &&
      !V->getType()->isIntegerTy(64))
    return std::nullopt;
  return parameterName(V);
}

const Value *barriers::pointerIn(const Value *Address, unsigned Depth) {
  if (auto *Cast = dyn_cast<PtrToIntOperator>(Address))
    return Cast->getPointerOperand();
  if (!Depth)
    return nullptr;
  if (isa<TruncInst, ZExtInst>(Address))
    return pointerIn(cast<User>(Address)->getOperand(0), Depth - 1);
  auto *Sum = dyn_cast<AddOperator>(Address);
  if (!Sum)
    return nullptr;
  const Value *Left = pointerIn(Sum->getOperand(0), Depth - 1);
  return Left ? Left : pointerIn(Sum->getOperand(1), Depth - 1);
}

AddressSlice::AddressUse barriers::useOf(const Access &A) {
  return {A.address(),
          A.Kind != ABI::AccessKind::Write,
          A.Kind != ABI::AccessKind::Read,
          A.Size.Bytes,
          A.Displacement,
          A.Guard};
}

bool barriers::mayOrderThreads(Instruction &I, const CallContext &Context) {
  if (Context.Flat.syncingCallee(I))
    return true;
  if (std::optional<Poll> P = describePoll(I))
    return P->Kind == Poll::CompareAndSwap &&
           Context.Flow.Loops.getLoopFor(I.getParent());
  auto *Call = dyn_cast<CallBase>(&I);
  if (!Call || Call->isInlineAsm())
    return false;
  const Function *Callee = Call->getCalledFunction();
  return !Callee || !(Callee->isIntrinsic() || isSystemCall(*Callee) ||
                      Callee->getName().starts_with("__"));
}

void SliceBuilder::addAccess(const Instruction &I,
                             const AddressSlice::AddressUse &Use) {
  Slice.Accesses.insert({&I, Use});
  include(&I);
}

void SliceBuilder::addBarrier(const Instruction &I) {
  Slice.Barriers.insert(&I);
  include(&I);
}

void SliceBuilder::addWait(const Instruction &I) {
  Slice.Waits.insert(&I);
  include(&I);
}

void SliceBuilder::include(const Value *V) {
  if (!Slice.Needed.insert(V).second)
    return;
  if (std::optional<InputName> Name = inputName(V))
    Slice.Inputs[V] = numberOf(*Name);
  else if (auto *I = dyn_cast<Instruction>(V))
    Pending.push_back(I);
}

void SliceBuilder::need(const Value *V) {
  auto *Constant = dyn_cast<ConstantInt>(V);
  if (!Constant)
    return include(V);
  // Such as 192, or the 191 of `191 - threadIdx.x`.
  uint64_t Magnitude = Constant->getValue().abs().getLimitedValue(1 << 20);
  for (uint64_t Width : {Magnitude, Magnitude + 1})
    if (Width > WarpSize && Width <= MaxBlockThreads && Width % 2 == 0)
      Slice.WidthHints.insert(Width);
}

AddressSlice SliceBuilder::finish() {
  while (!Pending.empty()) {
    const Instruction *I = Pending.pop_back_val();
    for (const BasicBlock *Branch : Context.Flow.controllers(I->getParent()))
      include(Branch->getTerminator());
    if (auto *Phi = dyn_cast<PHINode>(I))
      for (const BasicBlock *From : Phi->blocks())
        include(From->getTerminator());

    if (auto *Found = Slice.Accesses.find(I); Found != Slice.Accesses.end()) {
      need(Found->second.Address);
      if (Found->second.Guard)
        need(Found->second.Guard);
    } else if (!I->mayReadOrWriteMemory() &&
               !I->getType()->isFPOrFPVectorTy()) {
      for (const Value *Operand : I->operands())
        need(Operand);
    }
  }
  return std::move(Slice);
}
