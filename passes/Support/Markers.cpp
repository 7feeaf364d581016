//===- Markers.cpp - What one pass leaves in the IR for another -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Support/Markers.h"
#include "Support/IgnoreList.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace ptxguard;

static constexpr StringLiteral ObjectKind = "ptxguard.object";
static constexpr StringLiteral InternalKind = "ptxguard.internal";
static constexpr StringLiteral InBoundsTag = "ptxguard.in-bounds";
static constexpr StringLiteral AccessTag = "ptxguard.access";
static constexpr StringLiteral OverflowTag = "ptxguard.overflow";
static constexpr StringLiteral LeaseTag = "ptxguard.lease";

void ptxguard::markObject(Instruction &Start, MarkedObject Object) {
  LLVMContext &C = Start.getContext();
  Constant *Size = ConstantInt::get(Type::getInt64Ty(C), Object.Size);
  Start.setMetadata(ObjectKind,
                    MDNode::get(C, {MDString::get(C, Object.Name),
                                    ConstantAsMetadata::get(Size)}));
}

static std::optional<MarkedObject> getStatedBuffer(const CallInst &Call) {
  AttributeSet Stated = Call.getAttributes().getFnAttrs();
  Attribute Size = Stated.getAttribute("ptxguard-buffer-size");
  uint64_t Bytes = 0;
  if (!Size.isValid() || Size.getValueAsString().getAsInteger(10, Bytes))
    return std::nullopt;
  return MarkedObject{
      Stated.getAttribute("ptxguard-buffer-name").getValueAsString(), Bytes,
      /*IsBuffer=*/true};
}

std::optional<MarkedObject> ptxguard::getMarkedObject(const Value &V) {
  if (const auto *Call = dyn_cast<CallInst>(&V);
      Call && Call->getType()->isPointerTy())
    if (std::optional<MarkedObject> Buffer = getStatedBuffer(*Call))
      return Buffer;
  const auto *I = dyn_cast<Instruction>(&V);
  const MDNode *Node = I && I->hasMetadataOtherThanDebugLoc()
                           ? I->getMetadata(ObjectKind)
                           : nullptr;
  if (!Node)
    return std::nullopt;
  return MarkedObject{
      cast<MDString>(Node->getOperand(0))->getString(),
      mdconst::extract<ConstantInt>(Node->getOperand(1))->getZExtValue()};
}

CallInst *ptxguard::emitMarker(IRBuilderBase &Builder, StringRef Tag,
                               ArrayRef<Value *> Operands) {
  return Builder.CreateCall(
      Intrinsic::getOrInsertDeclaration(Builder.GetInsertBlock()->getModule(),
                                        Intrinsic::sideeffect),
      {}, OperandBundleDef(Tag.str(), Operands));
}

bool ptxguard::isMarker(const Value &V, StringRef Tag) {
  const auto *Call = dyn_cast<CallInst>(&V);
  return Call && Call->getIntrinsicID() == Intrinsic::sideeffect &&
         Call->getOperandBundle(Tag);
}

CallInst *ptxguard::markAccess(IRBuilderBase &Builder, Value *Pointer,
                               Value *Bytes, ABI::AccessKind Kind,
                               Align Alignment) {
  Value *Operands[] = {Builder.CreateAddrSpaceCast(Pointer, Builder.getPtrTy()),
                       Builder.CreateZExtOrTrunc(Bytes, Builder.getInt64Ty()),
                       Builder.getInt32(static_cast<uint32_t>(Kind)),
                       Builder.getInt64(Alignment.value())};
  return emitMarker(Builder, AccessTag, Operands);
}

bool ptxguard::isAccessMarker(const Instruction &I) {
  return isMarker(I, AccessTag);
}

void ptxguard::markLease(IRBuilderBase &Builder, Value *Lease) {
  markInternal(*emitMarker(Builder, LeaseTag, Lease));
}

Value *ptxguard::findMarkedLease(Function &F) {
  for (Instruction &I : instructions(F))
    if (isMarker(I, LeaseTag))
      return cast<CallInst>(I).getOperandBundle(LeaseTag)->Inputs.front();
  return nullptr;
}

void ptxguard::markStackOverflow(IRBuilderBase &Builder,
                                 StackOverflow Overflow) {
  markInternal(
      *emitMarker(Builder, OverflowTag, {Overflow.StackBytes, Overflow.Depth}));
}

std::optional<StackOverflow> ptxguard::readStackOverflow(const Instruction &I) {
  if (!isMarker(I, OverflowTag))
    return std::nullopt;
  return StackOverflow{I.getOperand(0), I.getOperand(1)};
}

void ptxguard::removeMarkers(Module &M) {
  Function *F = Intrinsic::getDeclarationIfExists(&M, Intrinsic::sideeffect);
  if (!F)
    return;
  for (User *Call : make_early_inc_range(F->users()))
    if (isMarker(*Call, AccessTag) || isMarker(*Call, LeaseTag))
      cast<Instruction>(Call)->eraseFromParent();
  if (F->use_empty())
    F->eraseFromParent();
}

static constexpr StringLiteral SpillSlotKind = "ptxguard.spills";

void ptxguard::markSpillSlot(Instruction &Alloca) {
  Alloca.setMetadata(SpillSlotKind, MDNode::get(Alloca.getContext(), {}));
}

bool ptxguard::isSpillSlot(const Instruction &I) {
  return I.hasMetadata(SpillSlotKind);
}

void ptxguard::markInternal(Instruction &I) {
  I.setMetadata(InternalKind, MDNode::get(I.getContext(), {}));
}

bool ptxguard::isInternal(const Instruction &I) {
  return I.hasMetadataOtherThanDebugLoc() && I.hasMetadata(InternalKind);
}

bool ptxguard::isOptedOut(const Instruction &I) {
  return I.getFunction()->hasFnAttribute(
             Attribute::DisableSanitizerInstrumentation) ||
         (I.hasMetadata(LLVMContext::MD_nosanitize) &&
          inBoundsReason(I).empty()) ||
         isInIgnoredCode(I);
}

// This mark has to pass through the optimiser, which drops metadata of a kind
// that it does not know whenever it merges two accesses. It keeps the node of
// !nosanitize if both have one, so the mark is a tagged node in that place.
void ptxguard::markInBounds(Instruction &I, StringRef Why) {
  assert(!Why.empty() && "an empty reason reads as no mark");
  LLVMContext &C = I.getContext();
  I.setMetadata(
      LLVMContext::MD_nosanitize,
      MDNode::get(C, {MDString::get(C, InBoundsTag), MDString::get(C, Why)}));
}

StringRef ptxguard::inBoundsReason(const Instruction &I) {
  const MDNode *Node = I.getMetadata(LLVMContext::MD_nosanitize);
  if (!Node || Node->getNumOperands() != 2 ||
      !Node->getOperand(0).equalsStr(InBoundsTag))
    return "";
  auto *Why = dyn_cast_if_present<MDString>(Node->getOperand(1));
  return Why ? Why->getString() : "";
}

void ptxguard::inheritMarks(Instruction &New, const Instruction &Old) {
  New.copyMetadata(Old, {LLVMContext::MD_nosanitize,
                         Old.getContext().getMDKindID(InternalKind),
                         Old.getContext().getMDKindID(WordKind)});
}
