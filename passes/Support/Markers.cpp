//===- Markers.cpp - What promotion leaves for the bounds pass ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Support/Markers.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace ptxguard;

static constexpr StringLiteral ObjectKind = "ptxguard.object";
static constexpr StringLiteral AccessTag = "ptxguard.access";
static constexpr StringLiteral LeaseTag = "ptxguard.lease";

void ptxguard::markObject(Instruction &Start, MarkedObject Object) {
  LLVMContext &C = Start.getContext();
  Constant *Size = ConstantInt::get(Type::getInt64Ty(C), Object.Size);
  Start.setMetadata(ObjectKind,
                    MDNode::get(C, {MDString::get(C, Object.Name),
                                    ConstantAsMetadata::get(Size)}));
}

std::optional<MarkedObject> ptxguard::getMarkedObject(const Value &V) {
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

static CallInst *emitMarker(IRBuilderBase &Builder, StringRef Tag,
                            ArrayRef<Value *> Operands) {
  return Builder.CreateCall(
      Intrinsic::getOrInsertDeclaration(Builder.GetInsertBlock()->getModule(),
                                        Intrinsic::sideeffect),
      {}, OperandBundleDef(Tag.str(), Operands));
}

static bool isMarker(const Value &V, StringRef Tag) {
  const auto *Call = dyn_cast<CallInst>(&V);
  return Call && Call->getIntrinsicID() == Intrinsic::sideeffect &&
         Call->getOperandBundle(Tag);
}

CallInst *ptxguard::markAccess(IRBuilderBase &Builder, Value *Pointer,
                               Value *Bytes, ABI::AccessKind Kind) {
  Value *Operands[] = {Builder.CreateAddrSpaceCast(Pointer, Builder.getPtrTy()),
                       Builder.CreateZExtOrTrunc(Bytes, Builder.getInt64Ty()),
                       Builder.getInt32(static_cast<uint32_t>(Kind))};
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

void ptxguard::markInternal(Instruction &I) { I.setNoSanitizeMetadata(); }

bool ptxguard::isInternal(const Instruction &I) {
  return I.hasMetadata(LLVMContext::MD_nosanitize);
}

void ptxguard::inheritVerdict(Instruction &New, const Instruction &Old) {
  if (!isInternal(Old))
    return;
  markInternal(New);
  New.setMetadata(VerdictKind, Old.getMetadata(VerdictKind));
}
