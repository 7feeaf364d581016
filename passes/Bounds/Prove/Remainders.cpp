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

StepId IndexRanges::remainderRange(const Remainder &R, const Fact *Known) {
  auto Read = [&](Value *V) {
    return R.IsSigned ? signedRange({V, false}, Known)
                      : unsignedRange(V, Known);
  };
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
  Value *X = nullptr, *Y = nullptr;
  Instruction *Rest = nullptr;
  if (Q.getInt() ||
      !match(Q.getPointer(), m_Sub(m_Value(X), m_Instruction(Rest))) ||
      !match(Rest, m_IRem(m_Specific(X), m_Value(Y))) || Nesting > 64)
    return std::nullopt;
  SaveAndRestore Deeper(Nesting, Nesting + 1);
  auto Read = [&](Value *V) {
    return Rest->getOpcode() == Instruction::SRem
               ? signedRange({V, false}, Known)
               : unsignedRange(V, Known);
  };
  StepId Divisor = Read(Y);
  StepId Quotient = Program.binary(Op::Divide, Read(X), Divisor);
  return Program.unary(
      Op::Signed, Program.binary(Op::Multiply, Quotient, Divisor), widthOf(Q));
}
