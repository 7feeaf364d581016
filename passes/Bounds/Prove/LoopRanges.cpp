//===- LoopRanges.cpp - The range of a phi over a launch ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The range of a loop variable is guessed from its start, its step and the exit
// test, and then confirmed by induction: if the variable is in the guess, then
// neither the test nor the step wraps, so the next value is in it too.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Prove/IndexRanges.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::bounds;
using ABI::Op;

/// A phi that starts in Start and then becomes `Factor * phi + Step`.
struct IndexRanges::Recurrence {
  unsigned Atom;
  const Loop *L;
  const Fact *OnEntry, *OnBackedge;
  Value *StartValue, *NextValue;
  LinearForm Next;
  /// 0 if the phi changes in any other way.
  int64_t Factor;
  LinearForm Step;
  StepId Start;
};

std::optional<IndexRanges::Recurrence>
IndexRanges::recurrenceOf(unsigned Atom) {
  Quantity Q = Forms.atom(Atom);
  auto *Phi = cast<PHINode>(Q.getPointer());
  BasicBlock *Header = Phi->getParent(), *Entry = nullptr, *Latch = nullptr;
  const Loop *L = Loops.getLoopFor(Header);
  if (!L || L->getHeader() != Header ||
      !L->getIncomingAndBackEdge(Entry, Latch))
    return std::nullopt;

  Value *StartValue = Phi->getIncomingValueForBlock(Entry);
  Value *NextValue = Phi->getIncomingValueForBlock(Latch);
  LinearForm Next = Forms.of({NextValue, Q.getInt()});
  LinearForm Step{Next.Constant, Next.Terms, {}};
  erase_if(Step.Terms, [&](LinearForm::Term T) { return T.Atom == Atom; });
  const Fact *OnEntry = Facts.onEdge(Entry, Header);
  return Recurrence{
      Atom,       L,
      OnEntry,    Facts.onEdge(Latch, Header),
      StartValue, NextValue,
      Next,       Forms.isInvariant(Step, *L) ? Next.factorOf(Atom) : 0,
      Step,       signedRange({StartValue, Q.getInt()}, OnEntry)};
}

/// A test `i != last` holds i below last if i starts no higher and moves by 1,
/// even where last differs between threads. Every `for` of Julia is such a
/// loop. Gives how far i starts from last.
std::optional<StepId> IndexRanges::distanceAtStart(const Recurrence &R,
                                                   const Fact &ExitTest) {
  int64_t InTest = ExitTest.Form.factorOf(R.Atom);
  if (!ExitTest.IsFromInequality || Forms.atom(R.Atom).getInt() ||
      R.Factor != 1 || !R.Step.Terms.empty() || std::abs(InTest) != 1 ||
      R.Step.Constant != InTest)
    return std::nullopt;
  LinearForm Rest{ExitTest.Form.Constant - 1, ExitTest.Form.Terms, {}};
  erase_if(Rest.Terms, [&](LinearForm::Term T) { return T.Atom == R.Atom; });
  std::optional<LinearForm> Excess = Rest.plus(Forms.of(R.StartValue), InTest);
  if (!Excess)
    return std::nullopt;
  Excess->Needs.push_back({R.StartValue, true});
  return Program.scale(rangeOf(*Excess, R.OnEntry), -1);
}

IndexRanges::Preconditions
IndexRanges::confirm(const Recurrence &R, StepId Guess, const Fact *ExitTest) {
  std::optional<StepId> Distance =
      ExitTest ? distanceAtStart(R, *ExitTest) : std::nullopt;
  // What is known so far rests on the phi having any value, so it is true but
  // too weak. What is found meanwhile rests on the guess.
  auto SavedAtoms = std::move(AtomRanges);
  auto SavedFacts = std::move(FactPreconditions);
  AtomRanges.clear();
  FactPreconditions.clear();
  for (const auto &[Key, Result] : SavedAtoms)
    if (isa<PHINode>(Forms.atom(Key.first).getPointer()))
      AtomRanges.insert({Key, Result});
  Budget -= SavedAtoms.size() / 16;
  AtomRanges[{R.Atom, nullptr}] = Guess;

  Preconditions All = preconditionsOf(R.Next, R.OnBackedge);
  if (ExitTest) {
    All.append(Distance ? preconditionsOf(ExitTest->Form, ExitTest->Outer)
                        : preconditionsOf(*ExitTest));
    if (Distance)
      All.push_back({Op::IfUnsigned, *Distance, 64});
    All.push_back({Op::IfSigned, narrow(R.Next, R.OnBackedge, End::Both, 0),
                   widthOf(Forms.atom(R.Atom))});
  }
  AtomRanges = std::move(SavedAtoms);
  FactPreconditions = std::move(SavedFacts);
  return All;
}

StepId IndexRanges::rangeByExitTest(const Recurrence &R) {
  StepId Step = narrow(R.Step, R.OnEntry, End::Both, 0);
  StepId Naturals = Program.unary(Op::AtLeast, Program.constant(0));
  StepId Course =
      R.Factor == 1
          ? Program.binary(Op::Add, R.Start,
                           Program.binary(Op::Multiply, Step, Naturals))
          : provided(
                Program.unary(Op::AtLeast, R.Start),
                {{Op::IfUnsigned, R.Start, 64}, {Op::IfUnsigned, Step, 64}});

  StepId Result = RangeProgram::Any;
  unsigned Tried = 0;
  for (const Fact *F = R.OnBackedge; F && R.L->contains(F->Where) && Tried < 4;
       F = F->Outer) {
    int64_t InTest = F->Form.factorOf(R.Atom);
    if (!InTest || R.Factor % InTest || F->IsImplied)
      continue;
    bool IsUpper = InTest > 0;
    if (IsUpper ? Program.widest(Step).High < 0
                : Program.widest(Step).Low > 0 || R.Factor > 1)
      continue;
    std::optional<LinearForm> Last =
        LinearForm{R.Next.Constant, R.Next.Terms, {}}.plus(
            {F->Form.Constant, F->Form.Terms, {}}, -R.Factor / InTest);
    if (!Last || !Forms.isInvariant(*Last, *R.L))
      continue;
    ++Tried;
    StepId Limit = Program.unary(IsUpper ? Op::AtMost : Op::AtLeast,
                                 narrow(*Last, R.OnEntry, End::Both, 0));
    StepId Guess = Program.binary(Op::Meet, Course,
                                  Program.binary(Op::Join, R.Start, Limit));
    // Only the launch tells the sign of a step, but it points at the limit.
    if (Program.isBounded(R.Start) && Program.isBounded(Step) &&
        (IsUpper ? Program.hasHigh(Limit) : Program.hasLow(Limit)))
      Program.assumeBounded(Guess);
    Result =
        Program.binary(Op::Meet, Result, provided(Guess, confirm(R, Guess, F)));
  }
  return Result;
}

/// Whether one of the latest facts mentions \p Atom.
static bool limits(const Fact *Known, unsigned Atom) {
  for (unsigned Seen = 0; Known && Seen < MaxLatestFacts;
       Known = Known->Outer, ++Seen)
    if (Known->Form.factorOf(Atom))
      return true;
  return false;
}

/// For a variable that the exit test does not mention: counts the iterations by
/// one that it does. The result holds for the runs of the loop that begin in
/// \p Start, in the iterations where \p Known does.
StepId IndexRanges::rangeByTripCount(const Recurrence &R, StepId Start,
                                     const Fact *Known) {
  for (PHINode &Phi : R.L->getHeader()->phis()) {
    if (!Phi.getType()->isIntegerTy(32) && !Phi.getType()->isIntegerTy(64))
      continue;
    unsigned Atom = Forms.of(&Phi).Terms[0].Atom;
    std::optional<Recurrence> Counter =
        Atom != R.Atom && --Budget > 0 ? recurrenceOf(Atom) : std::nullopt;
    StepId Values = Counter && Counter->Factor == 1 ? rangeByExitTest(*Counter)
                                                    : RangeProgram::Any;
    if (Values == RangeProgram::Any)
      continue;

    StepId Stride = narrow(Counter->Step, R.OnEntry, End::Both, 0);
    int64_t Sign = Program.widest(Stride).High < 0 ? -1 : 1;
    auto From = [&](StepId First, StepId Counted) {
      StepId Distance =
          Program.binary(Op::Add, Counted, Program.scale(Counter->Start, -1));
      Distance = Program.scale(Distance, Sign);
      StepId Most =
          Program.binary(Op::Divide, Distance, Program.scale(Stride, Sign));
      StepId Iterations = Program.between(Program.constant(0), Most);
      StepId Moved = Program.binary(
          Op::Multiply, narrow(R.Step, R.OnEntry, End::Both, 0), Iterations);
      return Program.unary(Op::Signed, Program.binary(Op::Add, First, Moved),
                           widthOf(Forms.atom(R.Atom)));
    };
    Preconditions All = confirm(R, From(R.Start, Values), nullptr);
    // A counter that may wrap has any value, and counts nothing.
    if (limits(Known, Atom))
      Values = provided(
          Program.binary(Op::Meet, Values, rangeOf(Forms.of(&Phi), Known)),
          {{Op::IfSigned, Values, 64}});
    return provided(From(Start, Values), All);
  }
  return RangeProgram::Any;
}

/// In `for (...; i += n) if (x < n) a[i]`, where i began as x, the guard limits
/// i though it does not mention it. So does one on the loop's counter, as where
/// a pipelined loop loads ahead in all iterations but the last.
StepId IndexRanges::rangeByGuardedStart(unsigned Atom, const Fact *Known) {
  std::optional<Recurrence> R = recurrenceOf(Atom);
  if (!R || R->Factor != 1)
    return RangeProgram::Any;
  StepId Start = signedRange({R->StartValue, Forms.atom(Atom).getInt()}, Known);
  bool LimitsCounter = any_of(R->L->getHeader()->phis(), [&](PHINode &Phi) {
    return isIndexType(Phi.getType()) &&
           &Phi != Forms.atom(Atom).getPointer() &&
           limits(Known, Forms.of(&Phi).Terms[0].Atom);
  });
  return Start == R->Start && !LimitsCounter
             ? RangeProgram::Any
             : rangeByTripCount(*R, Start, Known);
}

StepId IndexRanges::phiRange(unsigned Atom) {
  Quantity Q = Forms.atom(Atom);
  auto *Phi = cast<PHINode>(Q.getPointer());
  std::optional<Recurrence> R = recurrenceOf(Atom);
  if (R && R->Factor >= 1) {
    StepId Tested = rangeByExitTest(*R);
    return Tested != RangeProgram::Any || R->Factor > 1
               ? Tested
               : rangeByTripCount(*R, R->Start, nullptr);
  }
  auto Self = m_Specific(Phi);
  if (R && match(R->NextValue, m_CombineOr(m_Shr(Self, m_Value()),
                                           m_IDiv(Self, m_StrictlyPositive()))))
    return provided(Program.between(Program.constant(0), R->Start),
                    {{Op::IfUnsigned, R->Start, 64}});

  // Variables that swap their values, as the indices of buffers do, have only
  // the values that come from elsewhere.
  SmallVector<Choice> Inputs;
  SmallSetVector<PHINode *, 4> Ring;
  Ring.insert(Phi);
  for (size_t Next = 0; Next < Ring.size(); ++Next)
    for (auto [Input, From] :
         zip(Ring[Next]->incoming_values(), Ring[Next]->blocks())) {
      auto *Other = dyn_cast<PHINode>(Input);
      if (Other && Other->getParent() == Phi->getParent())
        Ring.insert(Other);
      else if (DT.isReachableFromEntry(From))
        Inputs.push_back(
            {{Input, Q.getInt()}, Facts.onEdge(From, Phi->getParent())});
    }
  return choiceRange(Inputs, Facts.at(Phi->getParent()));
}
