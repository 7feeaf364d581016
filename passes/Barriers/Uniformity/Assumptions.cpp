//===- Assumptions.cpp - What a kernel states of its launch ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Uniformity/Assumptions.h"
#include "NVPTX/SpecialRegisters.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::barriers;

static constexpr unsigned MaxTerms = 16;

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

SmallVector<Comparison, 2> barriers::assumedComparisons(const Instruction &I) {
  if (!isa<AssumeInst>(I))
    return {};

  SmallVector<Comparison, 2> All;
  SmallVector<const Value *, 4> Terms{I.getOperand(0)};
  for (unsigned Next = 0; Next < Terms.size() && Next < MaxTerms; ++Next) {
    const Value *Term = Terms[Next], *A = nullptr, *B = nullptr;
    if (auto *Phi = dyn_cast<PHINode>(Term))
      addConjuncts(*Phi, Terms);
    else if (match(Term, m_LogicalAnd(m_Value(A), m_Value(B))))
      Terms.append({A, B});

    bool IsNegated = match(Term, m_Not(m_Value(A)));
    auto *Compare = dyn_cast<ICmpInst>(IsNegated ? A : Term);
    if (!Compare)
      continue;
    CmpInst::Predicate Predicate =
        IsNegated ? Compare->getInversePredicate() : Compare->getPredicate();
    for (unsigned Side : {0, 1}) {
      if (Predicate == CmpInst::ICMP_EQ || ICmpInst::isLT(Predicate) ||
          ICmpInst::isLE(Predicate))
        All.push_back({Predicate, Compare->getOperand(Side),
                       Compare->getOperand(1 - Side)});
      Predicate = CmpInst::getSwappedPredicate(Predicate);
    }
  }
  return All;
}

namespace {
/// The factors of a product. Bits 0 to 2 stand for the axes of a block, and
/// bits 3 to 5 for those of the grid.
struct Product {
  static constexpr unsigned Axes = 3;

  unsigned Coordinates = 0, Extents = 0;
  bool HasOthers = false;

  explicit Product(const Value *V) { multiplyBy(V, 4); }

  void multiplyBy(const Value *V, unsigned Depth) {
    V = stripCasts(V);
    const Value *A = nullptr, *B = nullptr;
    if (Depth && match(V, m_Mul(m_Value(A), m_Value(B)))) {
      multiplyBy(A, Depth - 1);
      return multiplyBy(B, Depth - 1);
    }
    auto [Name, Axis] = specialRegister(*V).split('.');
    unsigned &Factors = Name.consume_front("n") ? Extents : Coordinates;
    size_t Bit = StringRef("xyz").find(Axis);
    if (Axis.size() != 1 || Bit >= Axes || (Name != "tid" && Name != "ctaid")) {
      HasOthers = true;
      return;
    }
    Bit += Name == "ctaid" ? Axes : 0;
    HasOthers |= Factors >> Bit & 1;
    Factors |= 1 << Bit;
  }
};
} // namespace

LaunchFacts::LaunchFacts(const Function &F) {
  auto Add = [&](const Value *Size, const Value *Extent, bool IsMultiple) {
    if (Product P(Extent); !P.Coordinates && !P.HasOthers)
      Facts.push_back({stripCasts(Size), P.Extents, IsMultiple});
  };
  for (const Instruction &I : instructions(F))
    for (auto [Predicate, Left, Right] : assumedComparisons(I)) {
      const Value *Size = nullptr, *Extent = nullptr;
      Add(Right, Left, /*IsMultiple=*/false);
      if (Predicate != CmpInst::ICMP_EQ)
        continue;
      Add(Right, Left, /*IsMultiple=*/true);
      if (match(Right, m_Zero()) &&
          match(Left, m_IRem(m_Value(Size), m_Value(Extent))))
        Add(Size, Extent, /*IsMultiple=*/true);
    }
}

std::optional<SmallVector<const Value *, 2>>
LaunchFacts::remainingTerms(const ICmpInst &Compare) const {
  if (Facts.empty() || Compare.isEquality())
    return std::nullopt;
  // Of `Index < Size`, or its opposite.
  bool IsSwapped = ICmpInst::isGT(Compare.getPredicate()) ||
                   ICmpInst::isLE(Compare.getPredicate());
  const Value *Size = stripCasts(Compare.getOperand(!IsSwapped));
  Sum Index(Compare.getOperand(IsSwapped));
  auto Terms = concat<const Value *>(Index.Terms, Index.Steps);

  std::optional<SmallVector<const Value *, 2>> Fewest;
  for (const Fact &Known : Facts) {
    uint64_t Stated = 0, Tested = 0;
    if (!isSameComputation(Known.Size, Size) &&
        (Known.IsMultiple || !match(Known.Size, m_ConstantInt(Stated)) ||
         !match(Size, m_ConstantInt(Tested)) || Tested < Stated))
      continue;
    // A multiple of a product is one of each factor.
    for (unsigned Extent = Known.Extent; Extent;
         Extent = (Extent - 1) & Known.Extent) {
      // The coordinates count through the extent, and the rest are multiples.
      SmallVector<const Value *, 2> Rest;
      unsigned Counted = 0;
      bool Fits = all_of(Terms, [&](const Value *Term) {
        Product P(Term);
        if ((P.Extents & Extent) == Extent) {
          Rest.push_back(Term);
          return Known.IsMultiple;
        }
        bool Counts = !P.HasOthers && has_single_bit(P.Coordinates) &&
                      !(P.Coordinates & (Counted | P.Extents)) &&
                      !((P.Coordinates | P.Extents) & ~Extent);
        Counted |= P.Coordinates;
        return Counts;
      });
      if (Fits && Counted && (!Fewest || Rest.size() + 1 < Fewest->size())) {
        Fewest = std::move(Rest);
        Fewest->push_back(Size);
      }
    }
  }
  return Fewest;
}
