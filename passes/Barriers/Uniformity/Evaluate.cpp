//===- Evaluate.cpp - Integer instructions on given operands --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Uniformity/ThreadTable.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

static KnownValue binary(unsigned Opcode, const APInt &A, const APInt &B) {
  if (Instruction::isIntDivRem(Opcode) && B.isZero())
    return std::nullopt;
  switch (Opcode) {
  case Instruction::Add:
    return A + B;
  case Instruction::Sub:
    return A - B;
  case Instruction::Mul:
    return A * B;
  case Instruction::UDiv:
    return A.udiv(B);
  case Instruction::SDiv:
    return A.sdiv(B);
  case Instruction::URem:
    return A.urem(B);
  case Instruction::SRem:
    return A.srem(B);
  case Instruction::Shl:
    return A.shl(B);
  case Instruction::LShr:
    return A.lshr(B);
  case Instruction::AShr:
    return A.ashr(B);
  case Instruction::And:
    return A & B;
  case Instruction::Or:
    return A | B;
  case Instruction::Xor:
    return A ^ B;
  default:
    return std::nullopt;
  }
}

KnownValue barriers::evaluate(const Instruction &I,
                              function_ref<KnownValue(const Value *)> ValueOf) {
  if (!I.getType()->isIntegerTy())
    return std::nullopt;
  auto Operand = [&](unsigned Index) -> KnownValue {
    const Value *V = I.getOperand(Index);
    auto *Constant = dyn_cast<ConstantInt>(V);
    return Constant ? Constant->getValue() : ValueOf(V);
  };

  if (isa<SelectInst>(I)) {
    KnownValue Condition = Operand(0);
    return Condition ? Operand(Condition->isZero() ? 2 : 1) : std::nullopt;
  }
  if (isa<CastInst, FreezeInst>(I)) {
    KnownValue A = Operand(0);
    unsigned Bits = I.getType()->getIntegerBitWidth();
    if (!A)
      return std::nullopt;
    return isa<SExtInst>(I) ? A->sext(Bits) : A->zextOrTrunc(Bits);
  }

  auto *Extreme = dyn_cast<MinMaxIntrinsic>(&I);
  if (!Extreme && !isa<BinaryOperator, ICmpInst>(I))
    return std::nullopt;
  KnownValue A = Operand(0), B = Operand(1);
  if (!A || !B)
    return std::nullopt;
  if (Extreme)
    return ICmpInst::compare(*A, *B, Extreme->getPredicate()) ? A : B;
  if (auto *Compare = dyn_cast<ICmpInst>(&I))
    return APInt(1, ICmpInst::compare(*A, *B, Compare->getPredicate()));
  return binary(I.getOpcode(), *A, *B);
}
