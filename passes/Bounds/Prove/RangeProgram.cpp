//===- RangeProgram.cpp - Building the steps of a footprint program -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Prove/RangeProgram.h"

using namespace ptxguard;
using namespace ptxguard::bounds;
using ABI::Op;

RangeProgram::RangeProgram() { intern({Op::Any, 0, 0, 0, 0, 0}, Range::any()); }

static bool isFromHost(const ABI::Step &S) {
  return S.isInput() || S.Operation == Op::Loaded;
}

RangeProgram::BoundedEnds RangeProgram::endsOf(const ABI::Step &S) const {
  if (!S.hasOperands())
    return {isFromHost(S), isFromHost(S)};
  BoundedEnds A = Ends[S.A], B = Ends[S.B];
  bool BothBounded = isBounded(S.A) && isBounded(S.B);
  switch (S.Operation) {
  case Op::Add:
  case Op::Join:
    return {A.Low && B.Low, A.High && B.High};
  case Op::Meet:
    return {A.Low || B.Low, A.High || B.High};
  case Op::Min:
    return {A.Low && B.Low, A.High || B.High};
  case Op::Max:
    return {A.Low || B.Low, A.High && B.High};
  case Op::AtMost:
    return {false, A.High};
  case Op::AtLeast:
    return {A.Low, false};
  case Op::ShiftRight:
    return A;
  case Op::Remainder:
    return {A.Low && isBounded(S.B), isBounded(S.B)};
  case Op::And: {
    auto IsMask = [&](StepId Id) {
      return isBounded(Id) && Widest[Id].High >= 0;
    };
    bool ByMask = IsMask(S.A) || IsMask(S.B);
    return {BothBounded || ByMask, BothBounded || ByMask};
  }
  case Op::IfSigned:
  case Op::IfUnsigned:
    return {A.Low && isBounded(S.B), A.High && isBounded(S.B)};
  default:
    return {BothBounded, BothBounded};
  }
}

StepId RangeProgram::intern(ABI::Step New, Range Result) {
  std::tuple Key(New.Operation, New.Bits, New.Parameter, New.A, New.B,
                 New.Immediate);
  if (auto Found = Known.find(Key); Found != Known.end())
    return Found->second;
  if (Steps.size() > UINT16_MAX)
    return Any;
  // An end this small is no mere limit of a 32-bit type.
  constexpr int64_t Small = 1 << 28;
  BoundedEnds Structural = endsOf(New);
  Ends.push_back({Structural.Low || Result.Low > -Small,
                  Structural.High || Result.High < Small});
  HasInput.push_back(isFromHost(New) || (New.hasOperands() &&
                                         (HasInput[New.A] || HasInput[New.B])));
  int Load = New.Operation == Op::Loaded ? int(New.Immediate) : NoLoad;
  if (New.hasOperands())
    for (int Each : {Loads[New.A], Loads[New.B]})
      if (Each != NoLoad)
        Load = Load == NoLoad || Load == Each ? Each : SeveralLoads;
  Loads.push_back(Load);
  Steps.push_back(New);
  Widest.push_back(Result);
  return Known[Key] = Steps.size() - 1;
}

StepId RangeProgram::constant(int64_t Value) {
  return intern({Op::Constant, 0, 0, 0, 0, Value}, Range::of(Value));
}

StepId RangeProgram::argument(ArgumentField Field, unsigned Bits) {
  return intern({Op::Argument, uint8_t(Bits), uint16_t(Field.Parameter), 0, 0,
                 Field.Offset},
                Range::ofSigned(Bits));
}

StepId RangeProgram::loaded(unsigned Number, unsigned Bits) {
  // What is simplified by the widest range has to hold outside the window too.
  return intern({Op::Loaded, uint8_t(Bits), 0, 0, 0, Number},
                Range::ofSigned(Bits));
}

static constexpr int64_t LargestShape[] = {
    INT32_MAX, UINT16_MAX, UINT16_MAX, 1024, 1024, 64, INT32_MAX};

StepId RangeProgram::shape(ABI::ShapeField Field) {
  return intern({Op::Shape, 0, 0, 0, 0, int64_t(Field)},
                Range::between(Field != ABI::ShapeField::SharedBytes,
                               LargestShape[unsigned(Field)]));
}

StepId RangeProgram::index(ABI::ShapeField Extent) {
  return intern({Op::Index, 0, 0, 0, 0, int64_t(Extent)},
                Range::between(0, LargestShape[unsigned(Extent)] - 1));
}

StepId RangeProgram::unary(Op Operation, StepId A, unsigned Bits) {
  return binary(Operation, A, A, Bits);
}

StepId RangeProgram::binary(Op Operation, StepId A, StepId B, unsigned Bits) {
  assert(A < Steps.size() && B < Steps.size() && "operands come first");
  bool WantsSigned = Operation == Op::Signed || Operation == Op::IfSigned;
  bool WantsUnsigned = Operation == Op::Unsigned || Operation == Op::IfUnsigned;
  if ((WantsSigned && Widest[B].fitsIn(Range::ofSigned(Bits))) ||
      (WantsUnsigned && Widest[B].fitsIn(Range::ofUnsigned(Bits))))
    return A;
  if (Operation == Op::Meet && (A == Any || B == Any || A == B))
    return A == Any ? B : A;

  ABI::Step New{Operation, uint8_t(Bits), 0, A, B, 0};
  Range Result = evaluate(New, Widest.data());
  if (Steps[A].Operation == Op::Constant &&
      Steps[B].Operation == Op::Constant && Result.Stride == 0)
    return constant(Result.Low);
  bool StaysUnknown =
      A == Any && (Operation == Op::Add || Operation == Op::AtMost ||
                   Operation == Op::AtLeast || Operation == Op::IfSigned ||
                   Operation == Op::IfUnsigned);
  return StaysUnknown ? Any : intern(New, Result);
}

StepId RangeProgram::add(StepId A, int64_t Value) {
  return Value ? binary(Op::Add, A, constant(Value)) : A;
}

StepId RangeProgram::scale(StepId A, int64_t Factor) {
  if (Factor == 1)
    return A;
  StepId Product = binary(Op::Multiply, A, constant(Factor));
  if (Product != Any) {
    // Unlike a product in general, this keeps one end without the other.
    Ends[Product].Low |= Factor > 0 ? hasLow(A) : hasHigh(A);
    Ends[Product].High |= Factor > 0 ? hasHigh(A) : hasLow(A);
  }
  return Product;
}

StepId RangeProgram::between(StepId Low, StepId High) {
  return binary(Op::Meet, unary(Op::AtLeast, Low), unary(Op::AtMost, High));
}

void RangeProgram::assumeBounded(StepId Id) {
  if (Id != Any)
    Ends[Id] = {true, true};
}
