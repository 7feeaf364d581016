//===- AlignmentCheck.cpp - Checks of alignment ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/AlignmentCheck.h"
#include "NVPTX/Alignment.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

/// The accesses have taken in these promises, which would fold a check away.
static void forgetAlignment(Value &Pointer) {
  if (auto *Parameter = dyn_cast<Argument>(&Pointer))
    Parameter->removeAttr(Attribute::Alignment);
  else if (auto *Call = dyn_cast<CallBase>(&Pointer))
    Call->removeRetAttr(Attribute::Alignment);
  else if (auto *Load = dyn_cast<LoadInst>(&Pointer))
    Load->setMetadata(LLVMContext::MD_align, nullptr);
  if (!isa<Constant>(Pointer))
    Pointer.dropDroppableUses();
}

std::string AlignmentNeeds::nameSuspects(ArrayRef<Product> Products) {
  SmallSetVector<Value *, 8> Parts;
  for (const Product &P : Products)
    Parts.insert_range(P.Factors);
  SmallVector<std::string> Found;
  for (size_t Next = 0; Next < Parts.size(); ++Next) {
    Value *Part = Parts[Next];
    std::optional<ArgumentField> Field = Sources.argumentField(Part);
    if (!Field) {
      if (auto *I = dyn_cast<Instruction>(Part))
        Parts.insert_range(I->operand_values());
      continue;
    }
    ObjectDescription Own =
        describeObject(F, *Part, {Origin::Launch, 0, *Field}, Names);
    std::string Name = Own.Name.empty()
                           ? "argument " + utostr(Field->Parameter + 1)
                           : "'" + Own.Name + Own.Member + "'";
    if (!is_contained(Found, Name))
      Found.push_back(Name);
  }
  return join(Found, ", ");
}

AlignmentNeed AlignmentNeeds::of(const Access &A, Value *Base) {
  if (alignmentToProve(A) == 1)
    return {};
  Align Needed = requiredAlignment(A);
  auto [Pointer, Offset] = Shadows.anchorOf(Base);
  Multiples Analysis(Sources, Forms);
  AlignmentConditions FromPointer = Analysis.of(A, Needed, Pointer);
  // An address that is rounded may not depend on its pointer.
  bool OnlyPointer =
      FromPointer.concernOnlyPointers() && !FromPointer.IsRounded;
  if (Analysis.of(Pointer, Needed).alwaysHold())
    Pointer = nullptr;
  if (FromPointer.alwaysHold() ||
      (!Pointer && FromPointer.concernOnlyPointers()))
    return {};
  if (Pointer)
    forgetAlignment(*Pointer);
  return {Needed, Pointer, Offset, OnlyPointer,
          Sites.addString(nameSuspects(FromPointer.Products))};
}

Value *bounds::emitLowBits(IRBuilderBase &Builder, Value *Address,
                           Align Needed) {
  if (Address->getType()->isPointerTy())
    Address = Builder.CreatePtrToInt(Address, Builder.getInt64Ty());
  return Builder.CreateAnd(
      Builder.CreateZExtOrTrunc(Address, Builder.getInt32Ty()),
      Needed.value() - 1);
}

Value *bounds::emitMovedPhase(IRBuilderBase &Builder, Value *Phase,
                              Value *Distance) {
  return Builder.CreateAdd(
      Phase, Builder.CreateShl(Builder.CreateTrunc(Distance, Phase->getType()),
                               ABI::Phase::PointerBits));
}

EmittedAlignment bounds::emitAlignment(IRBuilderBase &Builder,
                                       const AlignmentNeed &Need, Value *Offset,
                                       int64_t Lead) {
  if (Need.Needed == 1)
    return {Builder.getTrue(), Builder.getInt32(0)};
  Value *Low = Need.Pointer ? emitLowBits(Builder, Need.Pointer, Need.Needed)
                            : Builder.getInt32(0);
  if (Need.OnlyPointer)
    return {
        Builder.CreateIsNull(Low),
        emitMovedPhase(Builder, Low,
                       Builder.getInt64(-Lead & (Need.Needed.value() - 1)))};
  Value *Distance = Builder.CreateTrunc(
      Builder.CreateSub(Offset, Need.PointerOffset), Low->getType());
  Value *Address = Builder.CreateAdd(Builder.CreateAdd(Low, Distance),
                                     Builder.getInt32(uint32_t(Lead)));
  return {Builder.CreateIsNull(emitLowBits(Builder, Address, Need.Needed)),
          emitMovedPhase(Builder, Low, Distance)};
}
