//===- Verdicts.cpp - What has been settled so far ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Verdicts.h"
#include "Bounds/EnclosingWord.h"
#include "Bounds/Preserve/IndexWitness.h"
#include "NVPTX/Target.h"
#include "Support/Markers.h"
#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static constexpr StringLiteral StageAttribute = "ptxguard-bounds";
static constexpr StringLiteral BuffersOnlyAttribute = "ptxguard-buffers-only";
static constexpr StringLiteral RecoverAttribute = "ptxguard-recover";
static constexpr StringRef StageNames[] = {"", "preserved", "proved",
                                           "checked"};

static constexpr StringRef Reasons[] = {"", "proved", "assumed", "in-window",
                                        "in-bounds"};

Stage bounds::stageOf(const Function &F) {
  const StringRef *Found =
      find(StageNames, F.getFnAttribute(StageAttribute).getValueAsString());
  return Found == std::end(StageNames) ? Stage::Untouched
                                       : Stage(Found - StageNames);
}

void bounds::setStage(Function &F, Stage Reached) {
  assert(Reached >= stageOf(F) && "the stages run in order");
  F.addFnAttr(StageAttribute, StageNames[unsigned(Reached)]);
}

StringRef bounds::unsupportedCode(const Module &M) {
  if (M.getDataLayout().getPointerSizeInBits() != 64)
    return "32-bit device code";
  // Threads that fault wait for the one that reports with `nanosleep`.
  return any_of(M, isBeforeVolta) ? "code for a target before sm_70" : "";
}

SmallVector<Function *> bounds::functionsBefore(Module &M, Stage Next) {
  SmallVector<Function *> Found;
  if (isDeviceModule(M) && unsupportedCode(M).empty())
    for (Function &F : M)
      if (isUserCode(F) && stageOf(F) < Next)
        Found.push_back(&F);
  return Found;
}

Verdict bounds::verdictOf(const Instruction &I) {
  if (isOptedOut(I))
    return Verdict::Exempt;
  const StringRef *Found = find(Reasons, inBoundsReason(I));
  return Found == std::end(Reasons) ? Verdict::Proved
                                    : Verdict(Found - Reasons);
}

void bounds::setVerdict(Instruction &I, Verdict V) {
  assert(V != Verdict::None && V != Verdict::Exempt &&
         "only a proof gives a verdict");
  markInBounds(I, Reasons[unsigned(V)]);
}

bool bounds::isExempt(const Function &F) {
  return F.hasFnAttribute(Attribute::DisableSanitizerInstrumentation);
}

void bounds::letRecover(Function &F) { F.addFnAttr(RecoverAttribute); }

bool bounds::recovers(const Function &F) {
  return F.hasFnAttribute(RecoverAttribute);
}

void bounds::checkBuffersOnly(Function &F) {
  F.addFnAttr(BuffersOnlyAttribute);
}

bool bounds::isFrontEnds(const Access &A) {
  if (!A.instruction()->getFunction()->hasFnAttribute(BuffersOnlyAttribute))
    return false;
  Type *T = A.address()->getType();
  // Inline PTX takes no buffer's address in 32 bits.
  if (!T->isPointerTy())
    return T->isIntegerTy(32);
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(A.address(), Objects);
  return T->getPointerAddressSpace() > NVPTXAS::ADDRESS_SPACE_GLOBAL ||
         all_of(Objects, IsaPred<AllocaInst, GlobalVariable>);
}

InstructionAccesses bounds::accessesToCheck(Instruction &I) {
  if (isInternal(I) ||
      !is_contained({Verdict::None, Verdict::InBounds}, verdictOf(I)))
    return {};
  if (std::optional<Witness> W = readWitness(I))
    return {{{W->Offset, W->Kind, {isIndexWitness(I) ? 1 : W->Bytes}}}};
  InstructionAccesses Accesses = describeAccesses(I);
  erase_if(Accesses.Known, [](const Access &A) {
    return (A.Size.isConstant() && !A.Size.Bytes) || isFrontEnds(A);
  });
  for_each(Accesses.Known, narrowToByte);
  return Accesses;
}

Value *bounds::addressOf(const Access &A) {
  if (A.MeantByte)
    return A.MeantByte;
  if (std::optional<IndexWitness> W = readIndexWitness(*A.instruction());
      W && W->Array)
    return W->Array;
  return isWitness(*A.instruction()) ? A.instruction() : A.address();
}
