//===- Terms.cpp - Indices and addresses as sums --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Uniformity/Terms.h"
#include "llvm/IR/Operator.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

bool barriers::isSameComputation(const Value *A, const Value *B,
                                 unsigned Depth) {
  if (A == B)
    return true;
  auto *First = dyn_cast<Instruction>(A), *Second = dyn_cast<Instruction>(B);
  return Depth && First && Second && First->isSameOperationAs(Second) &&
         !isa<PHINode, AllocaInst>(First) && !First->mayHaveSideEffects() &&
         all_of(zip(First->operands(), Second->operands()), [&](auto Pair) {
           return isSameComputation(std::get<0>(Pair), std::get<1>(Pair),
                                    Depth - 1);
         });
}

const Value *barriers::stripCasts(const Value *V) {
  while (isa<ZExtInst, SExtInst, TruncInst>(V))
    V = cast<CastInst>(V)->getOperand(0);
  return V;
}

/// If \p Phi is a counter, its start and the addition that advances it.
static std::pair<const Value *, const User *> asCounter(const PHINode &Phi) {
  for (unsigned Side = 0; Side < 2 && Phi.getNumIncomingValues() == 2; ++Side)
    if (auto *Next = dyn_cast<User>(Phi.getIncomingValue(Side));
        isa_and_present<AddOperator, GEPOperator>(Next) &&
        count(Next->operands(), &Phi) == 1)
      return {Phi.getIncomingValue(1 - Side), Next};
  return {};
}

Sum::Sum(const Value *V) {
  constexpr unsigned MaxSplits = 16;
  SmallVector<std::pair<const Value *, bool>, 4> Pending{{V, false}};
  for (unsigned Count = 0; !Pending.empty(); ++Count) {
    auto [Next, IsStep] = Pending.pop_back_val();
    const Value *Term = stripCasts(Next), *Start = nullptr;
    const User *Addition =
        isa<AddOperator, GEPOperator>(Term) ? cast<User>(Term) : nullptr;
    if (auto *Phi = dyn_cast<PHINode>(Term))
      std::tie(Start, Addition) = asCounter(*Phi);
    if (!Addition || Count >= MaxSplits) {
      IsStep ? Steps.push_back(Term) : Terms.push_back(Term);
      continue;
    }
    for (const Value *Part : Addition->operands())
      if (Start && Part == Term)
        Pending.emplace_back(Start, IsStep);
      else
        Pending.emplace_back(Part, IsStep || Start);
  }
}

std::optional<SmallVector<const Value *, 2>>
barriers::distinctTerms(const ICmpInst &Compare) {
  Sum Left(Compare.getOperand(0)), Right(Compare.getOperand(1));
  SmallVector<const Value *, 2> Rest;
  for (const Value *Term : Left.Terms) {
    const auto *Twin = find_if(Right.Terms, [&](const Value *Other) {
      return isSameComputation(Term, Other);
    });
    if (Twin == Right.Terms.end())
      Rest.push_back(Term);
    else
      Right.Terms.erase(Twin);
  }
  if (Rest.size() == Left.Terms.size())
    return std::nullopt;
  append_range(Rest,
               concat<const Value *>(Right.Terms, Left.Steps, Right.Steps));
  return Rest;
}
