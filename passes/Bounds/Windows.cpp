//===- Windows.cpp - Loaded values that are held against a window ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Windows.h"
#include "Support/Markers.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static constexpr StringLiteral MarkTag = "ptxguard.window",
                               WindowedKind = "ptxguard.windowed";

void bounds::markWindow(LoadInst &Loaded, unsigned Number, Align Alignment) {
  IRBuilder<> Builder(Loaded.getNextNode());
  // An operand bundle would else let the call reach any memory.
  emitMarker(
      Builder, MarkTag,
      {&Loaded, Builder.getInt32(Number), Builder.getInt32(Alignment.value())})
      ->setOnlyAccessesInaccessibleMemory();
}

std::optional<WindowMark> bounds::readWindowMark(const Value &V) {
  if (!isMarker(V, MarkTag))
    return std::nullopt;
  ArrayRef<Use> Inputs = cast<CallInst>(V).getOperandBundle(MarkTag)->Inputs;
  return WindowMark{Inputs[0],
                    unsigned(cast<ConstantInt>(Inputs[1])->getZExtValue()),
                    Align(cast<ConstantInt>(Inputs[2])->getZExtValue())};
}

static Value *question(LLVMContext &C) {
  return MetadataAsValue::get(C, MDString::get(C, MarkTag));
}

Value *bounds::emitHasLeftWindow(IRBuilderBase &Builder) {
  return Builder.CreateIntrinsic(Intrinsic::allow_runtime_check,
                                 question(Builder.getContext()));
}

bool bounds::asksHasLeftWindow(const Instruction &I) {
  const auto *Call = dyn_cast<CallInst>(&I);
  return Call && Call->getIntrinsicID() == Intrinsic::allow_runtime_check &&
         Call->getArgOperand(0) == question(I.getContext());
}

void bounds::markWindowed(Instruction &Access, bool IsWindowed) {
  Access.setMetadata(WindowedKind, IsWindowed
                                       ? MDNode::get(Access.getContext(), {})
                                       : nullptr);
}

bool bounds::isWindowed(const Instruction &Access) {
  return Access.hasMetadataOtherThanDebugLoc() &&
         Access.hasMetadata(WindowedKind);
}
