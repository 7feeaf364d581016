//===- IndexRanges.cpp - The range of an index over a launch --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Prove/IndexRanges.h"
#include "Bounds/Preserve/IndexWitness.h"
#include "NVPTX/SpecialRegisters.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::bounds;
using ABI::Op;

IndexRanges::IndexRanges(Function &F, Origins &Sources, const DominatorTree &DT,
                         const LoopInfo &Loops, const FailurePaths *Ignored)
    : Forms(Sources, F.getDataLayout()), Facts(Forms, DT, Ignored),
      Sources(Sources), DT(DT), Loops(Loops),
      Budget(20000 + 50 * int64_t(F.getInstructionCount())) {}

void IndexRanges::supposeWindows() {
  SupposesWindows = true;
  AtomRanges.clear();
  GuardedRanges.clear();
  FactPreconditions.clear();
}

StepId IndexRanges::sum(const LinearForm &Form, const Fact *Known) {
  std::optional<StepId> Total;
  for (LinearForm::Term T : Form.Terms) {
    StepId Part = Program.scale(atomRange(T.Atom, Known), T.Factor);
    Total = Total ? Program.binary(Op::Add, *Total, Part) : Part;
  }
  return Total ? *Total : Program.constant(0);
}

unsigned IndexRanges::countVarying(const LinearForm &Form) {
  return count_if(Form.Terms, [&](LinearForm::Term T) {
    return !Forms.isLaunchConstant(T.Atom);
  });
}

/// The range of \p Form by its atoms, narrowed at the \p Wanted end by each
/// fact that accounts for some of them.
StepId IndexRanges::narrow(const LinearForm &Form, const Fact *Known,
                           End Wanted, unsigned Depth) {
  constexpr unsigned MaxDepth = 3;
  if (--Budget < 0)
    return RangeProgram::Any;
  StepId Result = sum(Form, Known);
  Result = Program.binary(Op::Meet, Result, rangeByMultiples(Form, Known));
  unsigned Varying = countVarying(Form), Seen = 0;
  for (const Fact *F = Known; F && Depth < MaxDepth && ++Seen <= MaxLatestFacts;
       F = F->Outer) {
    SmallVector<int64_t, 2> Tried;
    for (LinearForm::Term Pivot : F->Form.Terms) {
      int64_t Factor = Form.factorOf(Pivot.Atom), Times = Factor / Pivot.Factor;
      End Limited = Times > 0 ? End::High : End::Low;
      if (!Factor || Factor % Pivot.Factor || is_contained(Tried, Times) ||
          (Wanted != End::Both && Wanted != Limited))
        continue;
      Tried.push_back(Times);
      std::optional<LinearForm> Rest = LinearForm{0, Form.Terms, {}}.plus(
          {F->Form.Constant, F->Form.Terms, {}}, -Times);
      if (!Rest)
        continue;
      bool IsSimpler = countVarying(*Rest) < Varying ||
                       (!Depth && countVarying(*Rest) == Varying &&
                        Rest->Terms.size() <= Form.Terms.size());
      if (!IsSimpler)
        continue;
      StepId Limit = Program.unary(Times > 0 ? Op::AtMost : Op::AtLeast,
                                   narrow(*Rest, Known, Limited, Depth + 1));
      Result = Program.binary(Op::Meet, Result,
                              provided(Limit, preconditionsOf(*F)));
    }
  }
  return Program.add(Result, Form.Constant);
}

IndexRanges::Preconditions IndexRanges::preconditionsOf(const LinearForm &Form,
                                                        const Fact *Known) {
  Preconditions All;
  for (LinearForm::Need N : Form.Needs) {
    // The needs of this form are among those being listed.
    LinearForm Inner = Forms.of(N.Of);
    unsigned Bits = widthOf({N.Of, false});
    bool IsAtom = Inner.Terms.size() == 1 && Inner.Terms[0].Factor == 1 &&
                  !Inner.Constant &&
                  widthOf(Forms.atom(Inner.Terms[0].Atom)) <= Bits;
    if (!IsAtom || !N.IsSigned)
      All.push_back({N.IsSigned ? Op::IfSigned : Op::IfUnsigned,
                     narrow(Inner, Known, End::Both, 0), Bits});
  }
  return All;
}

IndexRanges::Preconditions IndexRanges::preconditionsOf(const Fact &F) {
  if (auto Found = FactPreconditions.find(&F); Found != FactPreconditions.end())
    return Found->second;
  SaveAndRestore Deeper(Nesting, Nesting + 1);
  if (Nesting > 64)
    return {{Op::IfSigned, RangeProgram::Any, 64}};
  Preconditions All = preconditionsOf(F.Form, F.Outer);
  if (F.NonNegative)
    All.push_back({Op::IfUnsigned,
                   narrow(Forms.of(F.NonNegative), F.Outer, End::Both, 0), 64});
  if (F.IsFromInequality) {
    StepId Gap = Program.scale(narrow(F.Form, F.Outer, End::Both, 0), -1);
    All.push_back({Op::IfUnsigned, Program.add(Gap, 1), 64});
  }
  return FactPreconditions[&F] = All;
}

StepId IndexRanges::provided(StepId Result, const Preconditions &All) {
  for (const Precondition &P : All)
    Result = Program.binary(P.Test, Result, P.Tested, P.Bits);
  return Result;
}

StepId IndexRanges::rangeOf(const LinearForm &Form, const Fact *Known) {
  StepId Exact = narrow(Form, Known, End::Both, 0);
  return provided(Exact, preconditionsOf(Form, Known));
}

StepId IndexRanges::signedRange(Quantity Q, const Fact *Known) {
  StepId Linear =
      Program.unary(Op::Signed, rangeOf(Forms.of(Q), Known), widthOf(Q));
  if (std::optional<StepId> Multiple = multipleRange(Q, Known))
    return Program.binary(Op::Meet, Linear, *Multiple);
  return Linear;
}

StepId IndexRanges::unsignedRange(Value *V, const Fact *Known) {
  if (V->getType()->getIntegerBitWidth() > 64)
    return RangeProgram::Any;
  return Program.unary(Op::Unsigned, rangeOf(Forms.of(V), Known),
                       widthOf({V, false}));
}

StepId IndexRanges::roomInAxis(Value *Index, Value *Extent, const Fact *Known) {
  std::optional<LinearForm> Above = Forms.of(Extent).plus(Forms.of(Index), -1);
  if (!Above)
    return RangeProgram::Any;
  Above->Needs.append({{Index, true}, {Extent, true}});
  StepId Below = rangeOf(Forms.of(Index), Known);
  return Program.binary(Op::Min, Below,
                        Program.add(rangeOf(*Above, Known), -1));
}

/// The range of \p Index once it has passed its check.
StepId IndexRanges::checkedRange(Value *Index, Value *Extent,
                                 const Fact *Known) {
  StepId Own = signedRange({Index, false}, Known);
  // The largest of several extents would promise a proof that then fails.
  if (!Forms.isLaunchConstant(Forms.of(Extent)))
    return Own;
  StepId Count = signedRange({Extent, false}, nullptr);
  StepId Axis = Program.between(Program.constant(0), Program.add(Count, -1));
  return Program.binary(Op::Meet, Own,
                        provided(Axis, {{Op::IfUnsigned, Count, 64}}));
}

StepId IndexRanges::opaqueRange(Quantity Q) {
  // Libraries read the lane with inline PTX, which has no range attribute.
  if (!Q.getInt() && specialRegister(*Q.getPointer()) == "laneid")
    return Program.between(Program.constant(0), Program.constant(31));
  // The limits that LLVM finds for arithmetic can rest on `nsw`.
  if (Q.getInt() || !isa<LoadInst, CallInst, Argument>(Q.getPointer()))
    return Program.unary(Op::Signed, RangeProgram::Any, widthOf(Q));
  ConstantRange Limits =
      computeConstantRange(Q.getPointer(), /*ForSigned=*/true);
  if (Limits.isEmptySet())
    Limits = ConstantRange::getFull(widthOf(Q));
  StepId Values =
      Program.between(Program.constant(Limits.getSignedMin().getSExtValue()),
                      Program.constant(Limits.getSignedMax().getSExtValue()));
  auto *Load = dyn_cast<LoadInst>(Q.getPointer());
  // A narrower one is bounded as it is.
  return SupposesWindows && Load && widthOf(Q) >= 32 &&
                 !Program.isBounded(Values)
             ? Program.loaded(Supposed.insert(Load), widthOf(Q))
             : Values;
}

/// Equals \p Q modulo its width.
StepId IndexRanges::operationRange(Quantity Q, const Fact *Known) {
  auto *I = dyn_cast<Instruction>(Q.getPointer());
  if (auto *Select = dyn_cast_or_null<SelectInst>(I)) {
    auto Arm = [&](Value *V, bool Truth) -> Choice {
      return {{V, Q.getInt()},
              Facts.given(Known, Select->getCondition(), Truth,
                          Select->getParent())};
    };
    return choiceRange({Arm(Select->getTrueValue(), true),
                        Arm(Select->getFalseValue(), false)},
                       Known);
  }
  if (!I || Q.getInt())
    return opaqueRange(Q);
  if (std::optional<IndexWitness> W = readIndexWitness(*I))
    return checkedRange(W->Index, W->Extent, Known);
  if (std::optional<Remainder> R = readRemainder(I))
    return remainderRange(*R, Known);

  auto Signed = [&](unsigned N) {
    return signedRange({I->getOperand(N), false}, Known);
  };
  auto Unsigned = [&](unsigned N) {
    return unsignedRange(I->getOperand(N), Known);
  };
  auto Apply = [&](Op Operation, auto Read) {
    StepId Left = Read(0);
    return Program.binary(Operation, Left, Read(1));
  };
  auto ByPowerOfTwo = [&](Op Operation, StepId Left) {
    return Program.binary(Operation, Left,
                          Program.unary(Op::PowerOfTwo, Unsigned(1)));
  };
  if (auto *Extreme = dyn_cast<MinMaxIntrinsic>(I)) {
    Op Operation = ICmpInst::isLT(Extreme->getPredicate()) ? Op::Min : Op::Max;
    return Extreme->isSigned() ? Apply(Operation, Signed)
                               : Apply(Operation, Unsigned);
  }
  if (match(I, m_Intrinsic<Intrinsic::nvvm_mulhi_ui>()))
    return Program.unary(Op::ShiftRight, Apply(Op::Multiply, Unsigned), 32);
  if (match(I, m_Intrinsic<Intrinsic::abs>())) {
    StepId Own = Signed(0);
    return Program.binary(Op::Max, Program.constant(0),
                          Program.binary(Op::Max, Own, Program.scale(Own, -1)));
  }
  switch (I->getOpcode()) {
  case Instruction::Mul:
    return Apply(Op::Multiply, Signed);
  case Instruction::SDiv:
    return Apply(Op::Divide, Signed);
  case Instruction::UDiv:
    return Apply(Op::Divide, Unsigned);
  case Instruction::And:
    return Apply(Op::And, Signed);
  case Instruction::Or:
  case Instruction::Xor:
    return Apply(Op::Or, Signed);
  case Instruction::ZExt:
    return Unsigned(0);
  case Instruction::Shl:
    return ByPowerOfTwo(Op::Multiply, Signed(0));
  case Instruction::AShr:
  case Instruction::LShr:
    if (auto *Bits = dyn_cast<ConstantInt>(I->getOperand(1));
        Bits && Bits->getValue().ult(widthOf(Q)))
      return Program.unary(Op::ShiftRight,
                           I->isArithmeticShift() ? Signed(0) : Unsigned(0),
                           Bits->getZExtValue());
    return I->isArithmeticShift() ? opaqueRange(Q)
                                  : ByPowerOfTwo(Op::Divide, Unsigned(0));
  default:
    return opaqueRange(Q);
  }
}

StepId IndexRanges::atomRange(unsigned Atom, const Fact *Known) {
  Quantity Q = Forms.atom(Atom);
  Value *V = Q.getPointer();
  // The range attribute of a special register holds the launch bounds.
  if (std::optional<ABI::ShapeField> Field = LinearForms::shapeField(V)) {
    StepId Limits = opaqueRange(Q);
    return Program.binary(Op::Meet, Program.shape(*Field), Limits);
  }
  if (std::optional<ABI::ShapeField> Field = LinearForms::indexedField(V)) {
    StepId Limits = opaqueRange(Q);
    return alignedRange(
        Atom, Program.binary(Op::Meet, Limits, Program.index(*Field)), Known);
  }
  if (std::optional<ArgumentField> Field = Sources.argumentField(V);
      Field && !Q.getInt())
    return Program.argument(*Field, widthOf(Q));
  if (!isa<PHINode>(V))
    return derivedRange(Atom, Known);

  // A phi's inputs are judged on their own edges.
  StepId Anywhere = derivedRange(Atom, nullptr);
  // Deeper down, a range may rest on a guess, and must not be remembered.
  if (Nesting || !Known)
    return Anywhere;
  auto [Guarded, IsNew] = GuardedRanges.try_emplace({Atom, Known});
  SaveAndRestore Deeper(Nesting, Nesting + 1);
  if (IsNew)
    Guarded->second = rangeByGuardedStart(Atom, Known);
  return Program.binary(Op::Meet, Anywhere, Guarded->second);
}

StepId IndexRanges::derivedRange(unsigned Atom, const Fact *Known) {
  Quantity Q = Forms.atom(Atom);
  std::pair Key(Atom, Known);
  if (auto Found = AtomRanges.find(Key); Found != AtomRanges.end())
    return Found->second;
  // This is also the answer if the atom turns out to depend on itself.
  StepId Result = AtomRanges[Key] = opaqueRange(Q);
  SaveAndRestore Deeper(Nesting, Nesting + 1);
  if (Nesting <= 64)
    Result =
        Program.unary(Op::Signed,
                      isa<PHINode>(Q.getPointer()) ? phiRange(Atom)
                                                   : operationRange(Q, Known),
                      widthOf(Q));
  return AtomRanges[Key] = Result;
}
