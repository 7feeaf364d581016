//===- NarrowIndex.cpp - A 32-bit index that a loop steps -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/NarrowIndex.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::bounds;

std::optional<NarrowIndex> bounds::findNarrowIndex(Value *Offset, const Loop &L,
                                                   ScalarEvolution &SE) {
  auto IsInvariant = [&](Value *V) {
    return SE.isLoopInvariant(SE.getSCEV(V), &L);
  };
  Value *Moving = Offset, *Index = nullptr;
  int64_t Scale = 1;
  while (!match(Moving, m_SExtLike(m_Value(Index)))) {
    Value *A = nullptr, *B = nullptr;
    const APInt *C = nullptr;
    if (match(Moving, m_AddLike(m_Value(A), m_Value(B))))
      Moving = IsInvariant(A) ? B : A;
    else if (match(Moving, m_Mul(m_Value(Moving), m_APInt(C))) && C->isIntN(16))
      Scale *= C->getSExtValue();
    else
      return std::nullopt;
    if (!isUInt<16>(Scale))
      return std::nullopt;
  }

  const auto *Walk = dyn_cast<SCEVAddRecExpr>(SE.getSCEV(Index));
  if (!Index->getType()->isIntegerTy(32) || !Walk || Walk->getLoop() != &L ||
      !Walk->isAffine())
    return std::nullopt;
  Type *Wide = Offset->getType();
  const SCEV *Base = SE.getMinusSCEV(
      SE.getSCEV(Offset),
      SE.getMulExpr(SE.getConstant(Wide, Scale), SE.getSCEV(Moving)));
  if (!SE.isLoopInvariant(Base, &L))
    return std::nullopt;
  return NarrowIndex{Base, SE.getSignExtendExpr(Walk->getStart(), Wide),
                     SE.getSignExtendExpr(Walk->getStepRecurrence(SE), Wide),
                     Scale};
}

const SCEV *NarrowIndex::firstOffset(ScalarEvolution &SE) const {
  return SE.getAddExpr(
      Base, SE.getMulExpr(SE.getConstant(Base->getType(), Scale), First));
}

const SCEV *NarrowIndex::offsetStep(ScalarEvolution &SE) const {
  return SE.getMulExpr(SE.getConstant(Base->getType(), Scale), Step);
}

std::optional<NarrowIndex> bounds::interleave(ArrayRef<NarrowIndex> Copies,
                                              ScalarEvolution &SE) {
  NarrowIndex Whole = Copies.front();
  Type *Int = Type::getInt32Ty(SE.getContext());
  auto Distance = [&](const NarrowIndex &Copy) {
    return SE.getMinusSCEV(SE.getTruncateExpr(Copy.First, Int),
                           SE.getTruncateExpr(Whole.First, Int));
  };
  const SCEV *Step = Distance(Copies[1]);
  auto Steps = [&](size_t Count) {
    return SE.getMulExpr(SE.getConstant(Int, Count), Step);
  };
  for (auto [Position, Copy] : enumerate(Copies))
    if (Copy.Base != Whole.Base || Copy.Scale != Whole.Scale ||
        Distance(Copy) != Steps(Position) ||
        SE.getTruncateExpr(Copy.Step, Int) != Steps(Copies.size()))
      return std::nullopt;
  Whole.Step = SE.getSignExtendExpr(Step, Whole.Step->getType());
  return Whole;
}
