//===- Remainders.cpp - The ways to write a remainder ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Prove/Remainders.h"
#include "Bounds/Prove/IndexRanges.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::bounds;
using ABI::Op;

std::optional<Remainder> bounds::readRemainder(Value *V) {
  Value *X = nullptr, *Y = nullptr, *Multiplier = nullptr, *Shift = nullptr;
  if (match(V, m_IRem(m_Value(X), m_Value(Y))))
    return Remainder{X, Y, match(V, m_SRem(m_Value(), m_Value()))};

  Value *Multiple = nullptr;
  if (!match(V, m_Sub(m_Value(X), m_Value(Multiple))))
    return std::nullopt;
  if (match(Multiple,
            m_c_Mul(m_SDiv(m_Specific(X), m_Value(Y)), m_Deferred(Y))))
    return Remainder{X, Y, true};
  if (match(Multiple,
            m_c_Mul(m_UDiv(m_Specific(X), m_Value(Y)), m_Deferred(Y))))
    return Remainder{X, Y, false};

  constexpr Intrinsic::ID MulHi = Intrinsic::nvvm_mulhi_ui;
  auto High =
      m_CombineOr(m_Intrinsic<MulHi>(m_Specific(X), m_Value(Multiplier)),
                  m_Intrinsic<MulHi>(m_Value(Multiplier), m_Specific(X)));
  auto Quotient = m_LShr(m_c_Add(High, m_Specific(X)), m_Value(Shift));
  if (match(Multiple, m_c_Mul(Quotient, m_Value(Y))))
    return Remainder{X, Y, false, Multiplier, Shift};
  return std::nullopt;
}

StepId IndexRanges::operandRange(const Remainder &R, Value *V,
                                 const Fact *Known) {
  return R.IsSigned ? signedRange({V, false}, Known) : unsignedRange(V, Known);
}

StepId IndexRanges::remainderRange(const Remainder &R, const Fact *Known) {
  auto Read = [&](Value *V) { return operandRange(R, V, Known); };
  StepId X = Read(R.Dividend), Y = Read(R.Divisor);
  StepId Result = Program.binary(Op::Remainder, X, Y);
  if (!R.Multiplier)
    return Result;

  // While x has 31 bits, the quotient is `x * Factor / Scale`. That is `x / y`
  // plus `x * Error / (y * Scale)`, which rounds away if it is in [0, 1 / y).
  StepId Multiplier = Read(R.Multiplier), Shift = Read(R.Shift);
  StepId Factor = Program.add(Multiplier, int64_t(1) << 32);
  StepId Scale = Program.unary(Op::PowerOfTwo, Program.add(Shift, 32));
  StepId Error =
      Program.binary(Op::Add, Program.binary(Op::Multiply, Factor, Y),
                     Program.scale(Scale, -1));
  StepId Drift = Program.scale(Program.binary(Op::Multiply, X, Error), -1);
  StepId Room = Program.add(Program.binary(Op::Add, Scale, Drift), -1);
  // Such large constants would else be taken for the mere limits of a type.
  if (Program.isBounded(Multiplier) && Program.isBounded(Shift)) {
    Program.assumeBounded(Error);
    Program.assumeBounded(Room);
  }
  return provided(Result, {{Op::IfUnsigned, X, 31},
                           {Op::IfUnsigned, Error, 64},
                           {Op::IfUnsigned, Room, 64}});
}

/// InstCombine writes `x / y * y` as `x - x % y`, whose two terms have a far
/// wider range when they are taken apart.
std::optional<StepId> IndexRanges::multipleRange(Quantity Q,
                                                 const Fact *Known) {
  Value *X = nullptr, *Rest = nullptr;
  if (Q.getInt() || Nesting > 64 ||
      !match(Q.getPointer(), m_Sub(m_Value(X), m_Value(Rest))))
    return std::nullopt;
  std::optional<Remainder> R = readRemainder(Rest);
  if (!R || R->Dividend != X || R->Multiplier)
    return std::nullopt;
  SaveAndRestore Deeper(Nesting, Nesting + 1);
  StepId Divisor = operandRange(*R, R->Divisor, Known);
  StepId Quotient =
      Program.binary(Op::Divide, operandRange(*R, X, Known), Divisor);
  return Program.unary(
      Op::Signed, Program.binary(Op::Multiply, Quotient, Divisor), widthOf(Q));
}

static std::optional<unsigned> soleAtomOf(const LinearForm &Form) {
  if (Form.Terms.size() != 1 || Form.Terms[0].Factor != 1 || Form.Constant ||
      !Form.Needs.empty())
    return std::nullopt;
  return Form.Terms[0].Atom;
}

/// Under `if (x % 4 == 0)`, the \p Values of x are multiples of 4.
StepId IndexRanges::alignedRange(unsigned Atom, StepId Values,
                                 const Fact *Known) {
  for (unsigned Seen = 0; Known && Seen < MaxLatestFacts;
       Known = Known->Outer, ++Seen) {
    const LinearForm &Test = Known->Form;
    Quantity Q = Forms.atom(Test.Terms.front().Atom);
    Value *X = nullptr;
    const APInt *Mask = nullptr;
    if (Test.Terms.size() != 1 || Test.Terms[0].Factor != 1 || Test.Constant ||
        Q.getInt() ||
        !match(Q.getPointer(), m_And(m_Value(X), m_LowBitMask(Mask))) ||
        Mask->isAllOnes() || soleAtomOf(Forms.of(X)) != Atom)
      continue;
    StepId Multiples = Program.binary(Op::And, Values,
                                      Program.constant(~Mask->getSExtValue()));
    return Program.binary(Op::Meet,
                          provided(Multiples, preconditionsOf(*Known)), Values);
  }
  return Values;
}

/// In `2 * x - (x & 15)` the terms rise together. It is `x + x / 16 * 16`.
StepId IndexRanges::rangeByMultiples(const LinearForm &Form,
                                     const Fact *Known) {
  for (LinearForm::Term Low : Form.Terms) {
    Quantity Q = Forms.atom(Low.Atom);
    Value *X = nullptr;
    const APInt *Mask = nullptr;
    if (Q.getInt() ||
        !match(Q.getPointer(), m_And(m_Value(X), m_LowBitMask(Mask))) ||
        Mask->isAllOnes())
      continue;
    LinearForm Whole = Forms.of(X);
    if (!soleAtomOf(Whole) ||
        Form.factorOf(Whole.Terms[0].Atom) / -Low.Factor < 1)
      continue;
    std::optional<LinearForm> Rest = Form.plus(Whole, Low.Factor);
    if (Rest)
      Rest = Rest->plus({0, {{Low.Atom, 1}}, {}}, -Low.Factor);
    if (!Rest || Mask->countr_one() > 32)
      continue;
    // The atom may be wider than x, which has the same low bits.
    StepId Multiples = Program.scale(
        Program.unary(Op::ShiftRight, atomRange(Whole.Terms[0].Atom, Known),
                      Mask->countr_one()),
        int64_t(1) << Mask->countr_one());
    return Program.binary(Op::Add, sum(*Rest, Known),
                          Program.scale(Multiples, -Low.Factor));
  }
  return RangeProgram::Any;
}
