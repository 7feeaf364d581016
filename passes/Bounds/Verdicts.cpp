//===- Verdicts.cpp - What has been settled so far ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Verdicts.h"
#include "Bounds/Preserve/Witness.h"
#include "NVPTX/Target.h"
#include "Support/Markers.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static constexpr StringLiteral StageAttribute = "ptxguard-bounds";
static constexpr StringRef StageNames[] = {"", "preserved", "proved",
                                           "checked"};

static constexpr StringRef VerdictNames[] = {"", "proved", "assumed", "exempt"};

template <typename Enum>
static Enum fromName(ArrayRef<StringRef> Names, StringRef Name) {
  return Enum((find(Names, Name) - Names.begin()) % Names.size());
}

Stage bounds::stageOf(const Function &F) {
  return fromName<Stage>(StageNames,
                         F.getFnAttribute(StageAttribute).getValueAsString());
}

void bounds::setStage(Function &F, Stage Reached) {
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

// What counts is !nosanitize, which the optimiser keeps only where it stays
// true. The name beside it is for the remarks.

Verdict bounds::verdictOf(const Instruction &I) {
  if (isExempt(*I.getFunction()))
    return Verdict::Exempt;
  const MDNode *Node = isInternal(I) ? I.getMetadata(VerdictKind) : nullptr;
  return Node ? fromName<Verdict>(
                    VerdictNames,
                    cast<MDString>(Node->getOperand(0))->getString())
              : Verdict::None;
}

void bounds::setVerdict(Instruction &I, Verdict V) {
  markInternal(I);
  LLVMContext &C = I.getContext();
  I.setMetadata(VerdictKind,
                MDNode::get(C, MDString::get(C, VerdictNames[unsigned(V)])));
}

bool bounds::isExempt(const Function &F) {
  return F.hasFnAttribute(Attribute::DisableSanitizerInstrumentation);
}

InstructionAccesses bounds::accessesToCheck(Instruction &I) {
  if (isInternal(I) || isExempt(*I.getFunction()))
    return {};
  if (std::optional<Witness> W = readWitness(I))
    return {{{W->Offset, W->Kind, {W->Bytes}}}};
  InstructionAccesses Accesses = describeAccesses(I);
  erase_if(Accesses.Known, [](const Access &A) {
    return A.Size.isConstant() && !A.Size.Bytes;
  });
  return Accesses;
}

Value *bounds::addressOf(const Access &A) {
  return isWitness(*A.instruction()) ? A.instruction() : A.address();
}
