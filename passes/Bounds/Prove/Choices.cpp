//===- Choices.cpp - Branches that the launch decides ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A test of the arguments comes out the same in all threads, and the host can
// make it too. What lies behind one that fails has an empty range.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Prove/IndexRanges.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;
using ABI::Op;

/// The facts in \p Known, but not in \p Common, that the launch decides.
SmallVector<const Fact *> IndexRanges::launchTests(const Fact *Known,
                                                   const Fact *Common) {
  constexpr unsigned MaxFacts = 64;
  SmallVector<const Fact *> Tests;
  for (unsigned Seen = 0; Known && Known != Common && Seen < MaxFacts;
       Known = Known->Outer, ++Seen)
    if (!Known->IsImplied && Forms.isLaunchConstant(Known->Form))
      Tests.push_back(Known);
  return Tests;
}

/// The argument that \p F compares with a constant, if that is all it does.
Value *IndexRanges::testedArgument(const Fact &F) {
  Value *First = Forms.atom(F.Form.Terms.front().Atom).getPointer();
  return F.Form.Terms.size() == 1 && Forms.isArgument(First) ? First : nullptr;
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

/// In `ids ? ids[i] : i` the table is expected to be absent. A launch that has
/// one gets no proof, but could only have had one of the accesses beside it.
StepId IndexRanges::choiceRange(ArrayRef<Choice> All, const Fact *Common) {
  auto NeedsTable = [&](const Fact *F) {
    Value *Tested = testedArgument(*F);
    return F->IsFromInequality && Tested && Tested->getType()->isPointerTy();
  };
  std::optional<StepId> Result;
  size_t Bounded = 0, Optional = 0;
  for (const Choice &C : All) {
    StepId Values = signedRange(C.Value, C.Given);
    SmallVector<const Fact *> Tests = launchTests(C.Given, Common);
    if (Program.isBounded(Values))
      ++Bounded;
    else if (any_of(Tests, NeedsTable))
      ++Optional;
    Values = ifPassed(Values, Tests);
    Result = Result ? Program.binary(Op::Join, *Result, Values) : Values;
  }
  if (Bounded && Bounded + Optional == All.size())
    Program.assumeBounded(*Result);
  return Result.value_or(RangeProgram::Any);
}
