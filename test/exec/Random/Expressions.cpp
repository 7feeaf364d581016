//===- Expressions.cpp - Random indices, conditions and addresses ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/Expressions.h"

using namespace llvm;

namespace ptxguard::exec::random {

Expr globalIndex(unsigned Axis) {
  return binary(Op::Add, {binary(Op::Mul, {special(Op::BlockIndex, Axis),
                                           special(Op::BlockSize, Axis)}),
                          special(Op::ThreadIndex, Axis)});
}

Expressions::Expressions(Dice &D)
    : Habits{!D.oneIn(3), D.oneIn(2), D.oneIn(4),
             D.oneIn(5),  D.oneIn(4), D.oneIn(4)},
      D(D) {}

Expr Expressions::arithmetic(Op Kind, std::vector<Expr> Operands) {
  return binary(Kind, std::move(Operands), Habits.Signed && !D.oneIn(6));
}

Expr Expressions::widen(const Expr &E) {
  if (E->Ty == Type::Long)
    return E;
  return convert(Habits.Signed != D.oneIn(10) ? Op::SExt : Op::ZExt, E);
}

CmpInst::Predicate Expressions::signedness(CmpInst::Predicate Signed) {
  if (!CmpInst::isSigned(Signed) || Habits.Signed != D.oneIn(6))
    return Signed;
  return CmpInst::Predicate(Signed - CmpInst::ICMP_SGT + CmpInst::ICMP_UGT);
}

Expr Expressions::count() {
  switch (D.below(8)) {
  case 0:
  case 1:
    return constant(D.between(1, 9));
  case 2:
    return arithmetic(Op::Add, {D.pick(In.Counts), constant(D.pick({-1, 1}))});
  case 3:
    // An index that moves in steps of the same size stops short of this.
    return D.oneIn(2) ? arithmetic(Op::Mul, {D.pick(In.Counts), constant(2)})
                      : D.pick(In.Counts);
  default:
    return D.pick(In.Counts);
  }
}

/// A count that differs in the first or the last block, or in one beside it.
Expr Expressions::countOfBlock() {
  Expr Block = special(Op::BlockIndex), Edge = constant(D.pick({0, 0, 1}));
  if (!D.oneIn(3))
    Edge =
        binary(Op::Sub, {special(Op::GridSize), constant(D.pick({1, 1, 2}))});
  Expr IsThere =
      compare(signedness(D.pick({CmpInst::ICMP_EQ, CmpInst::ICMP_EQ,
                                 CmpInst::ICMP_NE, CmpInst::ICMP_SGE})),
              {Block, Edge});
  Expr Rest = arithmetic(
      Op::Sub, {count(), arithmetic(Op::Mul, {Block, special(Op::BlockSize)})});
  return select({IsThere, Rest, count()});
}

/// A remainder, unless the multiplier is off, as it often is.
Expr Expressions::remainderByReciprocal(const Expr &E) {
  // Zero, but only the launch knows.
  Expr Zero = binary(Op::LShr, {D.pick(In.Counts), constant(30)});
  auto Hidden = [&](int32_t V) { return binary(Op::Add, {Zero, constant(V)}); };
  int64_t Divisor = D.between(1, 9), Shift = Log2_64_Ceil(Divisor);
  int64_t Multiplier = (((1LL << Shift) - Divisor) << 32) / Divisor + 1 +
                       D.pick({0, 0, 0, -1, 1 << 28, -(1 << 28)});
  Expr High = binary(Op::MulHigh, {E, Hidden(int32_t(Multiplier))});
  Expr Quotient =
      binary(Op::LShr, {binary(Op::Add, {High, E}), Hidden(int32_t(Shift))});
  return binary(Op::Sub,
                {E, binary(Op::Mul, {Quotient, Hidden(int32_t(Divisor))})});
}

Expr Expressions::nonlinear(const Expr &E) {
  bool Signed = D.oneIn(2);
  switch (D.below(14)) {
  case 0:
    return binary(Op::And, {E, constant(D.pick({1, 3, 6, 7, 15, -2, -4}))});
  case 1:
    return binary(Signed ? Op::SRem : Op::URem, {E, count()});
  case 2:
    return binary(Signed ? Op::SDiv : Op::UDiv, {E, count()});
  case 3:
    return binary(Signed ? Op::AShr : Op::LShr, {E, constant(D.between(1, 3))});
  case 4: {
    Op Kind = D.pick({Op::Xor, Op::Or});
    return binary(Kind, {E, constant(D.between(1, 4))});
  }
  case 5: {
    Op Kind = D.pick({Op::SMin, Op::UMin, Op::SMax});
    return binary(Kind, {E, count()});
  }
  case 6:
    return select({guard(E), E, index(0)});
  case 7: {
    Expr Bias = constant((Signed ? 127 : 255) - D.below(12));
    return binary(
        Op::Sub,
        {make({Op::Narrow, Type::Int, Signed, {binary(Op::Add, {E, Bias})}}),
         Bias});
  }
  case 8: {
    // A remainder, unless the second count differs from the first.
    Expr Divisor = count();
    Expr Quotient = binary(Signed ? Op::SDiv : Op::UDiv, {E, Divisor});
    Expr Factor = D.oneIn(4) ? count() : Divisor;
    return arithmetic(Op::Sub, {E, arithmetic(Op::Mul, {Quotient, Factor})});
  }
  case 9:
    return select({guard(count()), E, index(0)});
  case 10:
    return remainderByReciprocal(E);
  case 11: {
    Expr Low = binary(Op::And, {E, constant(D.pick({1, 3, 7}))});
    return arithmetic(
        Op::Sub,
        {arithmetic(Op::Mul, {E, constant(D.pick({-1, 1, 2, 3}))}), Low});
  }
  default:
    return binary(Op::SMin, {binary(Op::SMax, {E, constant(0)}),
                             arithmetic(Op::Sub, {count(), constant(1)})});
  }
}

Expr Expressions::index(unsigned Depth) {
  if (Depth == 0 || D.oneIn(3))
    return D.oneIn(10) ? constant(D.between(0, 5)) : D.pickRecent(In.Indices);
  Expr E = index(Depth - 1);
  if (Habits.Nonlinear && D.oneIn(2))
    return nonlinear(E);
  switch (D.below(8)) {
  case 0:
    return arithmetic(Op::Add, {E, constant(D.between(-2, 3))});
  case 1:
  case 2:
    return arithmetic(Op::Add, {E, Scalars[Shift]});
  case 3:
    return arithmetic(Op::Sub, {count(), E});
  case 4:
    return arithmetic(Op::Add, {E, index(0)});
  case 5:
    return arithmetic(Op::Mul, {E, D.oneIn(3) ? Scalars[Shift] : count()});
  default:
    return arithmetic(Op::Add, {arithmetic(Op::Mul, {index(0), count()}), E});
  }
}

Expr Expressions::longIndex() {
  Expr E = index();
  if (Habits.Wrapping && D.oneIn(2)) {
    // Each of these is E until its 32-bit part wraps.
    Op Extend = D.pick({Op::SExt, Op::ZExt});
    if (D.oneIn(3))
      return convert(
          Extend,
          convert(Op::Trunc, binary(Op::Add, {widen(E), Scalars[LongShift]})));
    return binary(Op::Sub,
                  {convert(Extend, binary(Op::Add, {E, Scalars[Brink]})),
                   convert(Extend, Scalars[Brink])});
  }
  if (D.oneIn(8))
    return arithmetic(Op::Add, {widen(E), Scalars[LongShift]});
  if (D.oneIn(10))
    return arithmetic(
        Op::Add,
        {arithmetic(Op::Mul, {widen(index(0)), widen(count())}), widen(E)});
  return widen(E);
}

Expr Expressions::guard(const Expr &Index) {
  Expr Limit = D.oneIn(8) ? countOfBlock() : count();
  CmpInst::Predicate Below =
      signedness(D.oneIn(4) ? CmpInst::ICMP_SLE : CmpInst::ICMP_SLT);
  if (Habits.Wrapping && D.oneIn(2))
    return compare(Below, {binary(Op::Add, {Index, Scalars[Brink]}),
                           binary(Op::Add, {Limit, Scalars[Brink]})});
  switch (D.below(10)) {
  case 0:
    return compare(CmpInst::getSwappedPredicate(Below), {Limit, Index});
  case 1:
    return compare(
        Below,
        {arithmetic(Op::Add, {Index, constant(D.between(-2, 3))}), Limit});
  case 2:
    return binary(Op::And, {compare(signedness(CmpInst::ICMP_SGT),
                                    {Index, constant(D.between(-1, 1))}),
                            compare(Below, {Index, Limit})});
  case 3:
    return compare(Below, {widen(Index), widen(Limit)});
  case 4: {
    // Only some of these limit the index by both of their operands.
    Op Kind = D.pick({Op::SMin, Op::UMin, Op::SMax});
    Expr Other = index(0);
    return D.oneIn(2) ? compare(Below, {Index, binary(Kind, {Limit, Other})})
                      : compare(Below, {binary(Kind, {Index, Other}), Limit});
  }
  default:
    return compare(Below, {Index, Limit});
  }
}

Expr Expressions::condition() {
  switch (D.below(8)) {
  case 0: {
    Op Kind = D.pick({Op::And, Op::Or});
    return binary(Kind, {guard(index(1)), guard(index(0))});
  }
  case 1:
  case 2: {
    CmpInst::Predicate Predicate =
        signedness(D.pick({CmpInst::ICMP_EQ, CmpInst::ICMP_NE,
                           CmpInst::ICMP_SGE, CmpInst::ICMP_SGT}));
    return compare(Predicate, {index(1), D.oneIn(3) ? index(0) : count()});
  }
  case 3:
    return guard(count());
  case 4:
    if (D.oneIn(2))
      return compare(
          D.pick({CmpInst::ICMP_EQ, CmpInst::ICMP_EQ, CmpInst::ICMP_NE}),
          {binary(Op::And, {special(D.pick({Op::ThreadIndex, Op::BlockIndex})),
                            constant(D.pick({1, 2, 3}))}),
           constant(D.pick({0, 0, 1}))});
    [[fallthrough]];
  default:
    return guard(index(1));
  }
}

std::optional<Pointer> Expressions::base(const Traits &Needs) {
  std::vector<Pointer> Fitting;
  copy_if(In.Pointers, std::back_inserter(Fitting),
          [&](const Pointer &P) { return P.Has.satisfy(Needs); });
  if (Fitting.empty())
    return std::nullopt;
  return D.oneIn(2) ? D.pickRecent(Fitting) : D.pick(Fitting);
}

Pointer Expressions::offset(const Pointer &Base, const Expr &Index,
                            unsigned Stride) {
  Pointer P = Base;
  P.Address = make({Op::Index,
                    Type::Pointer,
                    Stride,
                    {Base.Address, widen(Index)},
                    !D.oneIn(8)});
  P.Has.Alignment = MinAlign(P.Has.Alignment, Stride);
  return P;
}

Pointer Expressions::element(const Pointer &Base, unsigned Bytes) {
  if (Habits.Records && D.oneIn(2)) {
    unsigned Field = D.below(std::size(FieldOffsets));
    Pointer P = Base;
    P.Address = make(
        {Op::Field, Type::Pointer, Field, {Base.Address, longIndex()}, true});
    P.Has.Alignment =
        MinAlign(P.Has.Alignment, RecordBytes | FieldOffsets[Field]);
    return P;
  }
  if (D.oneIn(10)) {
    Expr Row = index(0);
    Pointer Start = offset(Base, Row, Bytes * D.between(2, 5));
    return offset(Start, index(0), Bytes);
  }
  unsigned Stride = Habits.Misaligned && D.oneIn(2) ? D.between(1, 7) : Bytes;
  return offset(Base, longIndex(), Stride);
}

} // namespace ptxguard::exec::random
