//===- OffsetForms.cpp - An offset as a base and a constant ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/OffsetForms.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"

using namespace llvm;
using namespace ptxguard::bounds;

ConstantRange OffsetForms::rangeOf(OffsetForm Form) {
  return SE.getSignedRange(Form.Base).add(
      APInt(64, Form.Constant, /*isSigned=*/true));
}

OffsetForm OffsetForms::splitOperation(const SCEV *S) {
  Type *Wide = Type::getInt64Ty(SE.getContext());
  SmallVector<const SCEV *, 8> Terms;
  uint64_t Constant = 0;
  auto Add = [&](OffsetForm Part, int64_t Factor) {
    Constant += uint64_t(Part.Constant) * Factor;
    for (const SCEV *Term : isa<SCEVAddExpr>(Part.Base) ? Part.Base->operands()
                                                        : ArrayRef(Part.Base))
      Terms.push_back(
          SE.getMulExpr(SE.getConstant(Wide, Factor, /*isSigned=*/true), Term));
  };

  if (const auto *Number = dyn_cast<SCEVConstant>(S))
    return {SE.getZero(Wide), Number->getAPInt().getSExtValue()};
  if (isa<SCEVAddExpr>(S)) {
    for (const SCEV *Part : S->operands())
      Add(split(Part), 1);
  } else if (isa<SCEVMulExpr>(S) && S->operands().size() == 2 &&
             isa<SCEVConstant>(S->operands()[0])) {
    Add(split(S->operands()[1]),
        cast<SCEVConstant>(S->operands()[0])->getAPInt().getSExtValue());
  } else if (const auto *Walk = dyn_cast<SCEVAddRecExpr>(S);
             Walk && Walk->isAffine() && !Walk->getStart()->isZero()) {
    Add(split(Walk->getStart()), 1);
    Add(split(SE.getAddRecExpr(SE.getZero(S->getType()),
                               Walk->getStepRecurrence(SE), Walk->getLoop(),
                               SCEV::FlagAnyWrap)),
        1);
  } else if (isa<SCEVZeroExtendExpr, SCEVSignExtendExpr>(S)) {
    const SCEV *Narrow = S->operands()[0];
    OffsetForm Inner = split(Narrow);
    ConstantRange Values = rangeOf(Inner);
    if ((isa<SCEVZeroExtendExpr>(S) ? Values.getActiveBits()
                                    : Values.getMinSignedBits()) <=
        SE.getTypeSizeInBits(Narrow->getType()))
      return Inner;
  }
  if (Terms.empty())
    return {SE.getNoopOrSignExtend(S, Wide), 0};
  return {SE.getAddExpr(Terms), int64_t(Constant)};
}

OffsetForm OffsetForms::split(const SCEV *S) {
  if (auto Found = Known.find(S); Found != Known.end())
    return Found->second;
  // This bounds the depth of the recursion.
  constexpr unsigned MaxSize = 256;
  OffsetForm Form = S->getExpressionSize() <= MaxSize
                        ? splitOperation(S)
                        : OffsetForm{SE.getNoopOrSignExtend(
                                         S, Type::getInt64Ty(SE.getContext())),
                                     0};
  return Known[S] = Form;
}

OffsetForm OffsetForms::of(Value *Offset) {
  const SCEV *Whole = SE.getSCEV(Offset);
  OffsetForm Form = split(Whole);
  return isInt<28>(Form.Constant) ? Form : OffsetForm{Whole, 0};
}
