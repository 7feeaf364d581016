//===- Choices.cpp - Branches that the launch decides ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A test of the arguments comes out the same in all threads, and the host can
// make it too. What lies behind one that fails has an empty range. The same
// goes for a test of the block's index, within a part of the grid.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Prove/IndexRanges.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;
using ABI::Op;

/// The facts in \p Known, but not in \p Common, that the host can decide.
SmallVector<const Fact *> IndexRanges::launchTests(const Fact *Known,
                                                   const Fact *Common) {
  constexpr unsigned MaxFacts = 64;
  SmallVector<const Fact *> Tests;
  for (unsigned Seen = 0; Known && Known != Common && Seen < MaxFacts;
       Known = Known->Outer, ++Seen)
    if (!Known->IsImplied && Forms.isBlockConstant(Known->Form))
      Tests.push_back(Known);
  return Tests;
}

/// The argument that \p F compares with a constant, if that is all it does.
Value *IndexRanges::testedArgument(const Fact &F) {
  Value *First = Forms.atom(F.Form.Terms.front().Atom).getPointer();
  return F.Form.Terms.size() == 1 && Forms.isArgument(First) ? First : nullptr;
}

bool IndexRanges::needsOptionalBuffer(const BasicBlock *Block) {
  return any_of(launchTests(Facts.at(Block), nullptr), [&](const Fact *F) {
    Value *Tested = testedArgument(*F);
    return F->IsFromInequality && Tested && Tested->getType()->isPointerTy();
  });
}

StepId IndexRanges::ifPassed(StepId Values, ArrayRef<const Fact *> Tests) {
  if (Tests.empty())
    return Values;
  StepId Zero = Program.constant(0);
  std::optional<StepId> All;
  // From the outside in, so that nested branches share steps.
  for (const Fact *F : reverse(Tests)) {
    StepId Excess =
        provided(narrow(F->Form, nullptr, End::Both, 0), preconditionsOf(*F));
    StepId ZeroOrNone =
        Program.binary(Op::Meet, Program.binary(Op::Max, Excess, Zero), Zero);
    All = All ? Program.binary(Op::Add, *All, ZeroOrNone) : ZeroOrNone;
  }
  return Program.binary(Op::Add, *All, Values);
}

StepId IndexRanges::ifReached(StepId Values, const Fact *Known) {
  // Other tests, such as an unrolled loop's, would take steps for no gain.
  SmallVector<const Fact *> Tests = launchTests(Known, nullptr);
  erase_if(Tests, [&](const Fact *F) { return !testedArgument(*F); });
  return ifPassed(Values, Tests);
}

StepId IndexRanges::choiceRange(ArrayRef<Choice> All, const Fact *Common) {
  std::optional<StepId> Result;
  for (const Choice &C : All) {
    StepId Values = signedRange(C.Value, C.Given);
    Values = ifPassed(Values, launchTests(C.Given, Common));
    Result = Result ? Program.binary(Op::Join, *Result, Values) : Values;
  }
  return Result.value_or(RangeProgram::Any);
}
