//===- Assumptions.cpp - What assertions say about values -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Uniformity/BlockShape.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;

/// If \p Phi ends `a && b` as clang emits it, adds a and b to \p Terms.
static void addConjuncts(const PHINode &Phi,
                         SmallVectorImpl<const Value *> &Terms) {
  auto IsOpen = [](Value *V) { return !match(V, m_Zero()); };
  if (count_if(Phi.incoming_values(), IsOpen) != 1)
    return;
  for (auto [From, V] : zip(Phi.blocks(), Phi.incoming_values())) {
    auto *Branch = dyn_cast<BranchInst>(From->getTerminator());
    if (IsOpen(V))
      Terms.push_back(V);
    else if (Branch && Branch->isConditional() &&
             Branch->getSuccessor(1) == Phi.getParent())
      Terms.push_back(Branch->getCondition());
  }
}

SmallVector<std::pair<const Value *, uint64_t>, 1>
barriers::assumedEqualities(const Instruction &I) {
  if (!isa<AssumeInst>(I))
    return {};

  constexpr unsigned MaxTerms = 16;
  SmallVector<std::pair<const Value *, uint64_t>, 1> Equalities;
  SmallVector<const Value *, 4> Terms{I.getOperand(0)};
  for (unsigned Next = 0; Next < Terms.size() && Next < MaxTerms; ++Next) {
    const Value *Term = Terms[Next], *A = nullptr, *B = nullptr;
    uint64_t Constant = 0;
    auto Compares = [&](CmpInst::Predicate Predicate) {
      return m_SpecificICmp(Predicate, m_Value(A), m_ConstantInt(Constant));
    };
    if (auto *Phi = dyn_cast<PHINode>(Term))
      addConjuncts(*Phi, Terms);
    else if (match(Term, m_LogicalAnd(m_Value(A), m_Value(B))))
      Terms.append({A, B});
    else if (match(Term, Compares(CmpInst::ICMP_EQ)) ||
             match(Term, m_Not(Compares(CmpInst::ICMP_NE))))
      Equalities.emplace_back(A, Constant);
  }
  return Equalities;
}
