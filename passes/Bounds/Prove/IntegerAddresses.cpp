//===- IntegerAddresses.cpp - Addresses that are kept as integers ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// In `*(int *)(base + 4 * i)` the pointer is born where it is used. Looked up
// there, one that has left its buffer is in no allocation, or in the wrong one.
// So the sum is split, and `base` becomes a root like any other:
//
//   %sum = add i64 %base, %offset      %root = inttoptr i64 %base to ptr
//   %p = inttoptr i64 %sum to ptr      %p = getelementptr i8, ptr %root,
//   %offset
//
// The offset is always the sum less the base, so the address stays the same
// whichever term is taken for the base.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Origins.h"
#include "Bounds/Prove/Prove.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;

namespace {
/// A term of a sum, and whether it is subtracted.
using Term = std::pair<Value *, bool>;
using TermList = SmallVector<Term, 2>;

/// Finds the terms of a sum that could be an address. The others are offsets:
/// products, and what fits 32 bits.
class BaseSearch {
public:
  explicit BaseSearch(const DataLayout &DL) : DL(DL) {}

  TermList candidatesIn(Value *V) {
    Value *A = nullptr, *B = nullptr;
    if (Open.contains(V) || ++Steps > 64 || matchRounding(V))
      return fitsHalf(V) ? TermList() : TermList{{V, false}};
    bool IsSub = match(V, m_Sub(m_Value(A), m_Value(B)));
    if (IsSub || match(V, m_AddLike(m_Value(A), m_Value(B)))) {
      TermList All = candidatesIn(A);
      for (auto [Each, IsSubtracted] : candidatesIn(B))
        All.emplace_back(Each, IsSubtracted != IsSub);
      return All;
    }
    if (fitsHalf(V))
      return {};
    if (bool IsShift = match(V, m_Shl(m_Value(A), m_Value(B)));
        IsShift || match(V, m_Mul(m_Value(A), m_Value(B)))) {
      auto IsLarge = [&](Value *Factor) {
        auto *C = dyn_cast<ConstantInt>(Factor);
        return C ? C->getValue().abs().uge(4096)
                 : !candidatesIn(Factor).empty();
      };
      uint64_t Bits = 0;
      MayBeScaledAddress |=
          IsLarge(A) ||
          (IsShift ? !match(B, m_ConstantInt(Bits)) || Bits >= 12 : IsLarge(B));
      return {};
    }
    if (isa<PHINode, SelectInst>(V))
      return candidatesInChoice(V);
    return {{V, false}};
  }

  /// One of the products could be an address, as in `(page << 12) + offset`.
  bool MayBeScaledAddress = false;

private:
  bool fitsHalf(Value *V) const {
    return ComputeMaxSignificantBits(V, DL) <= 33;
  }

  /// The candidates that all alternatives have, or else the choice itself.
  TermList candidatesInChoice(Value *Choice) {
    TermList Itself{{Choice, false}};
    std::optional<TermList> Common;
    Open.insert(Choice);
    for (Value *Alternative : Origins::alternatives(Choice))
      if (TermList Each = candidatesIn(Alternative); Each != Itself)
        Common = !Common || Common == Each ? Each : Itself;
    Open.erase(Choice);
    return Common.value_or(Itself);
  }

  const DataLayout &DL;
  SmallPtrSet<Value *, 4> Open;
  unsigned Steps = 0;
};
} // namespace

/// Of `a + b + offset`, nothing says which is the address. `a + b` is in the
/// same object as the whole sum if it lies between that and both; otherwise the
/// whole sum stands for itself.
static Value *emitPartialSum(IRBuilderBase &Builder, ArrayRef<Term> Parts,
                             Value *Whole) {
  Value *Sum = Builder.getInt64(0);
  for (auto [Part, IsSubtracted] : Parts)
    Sum = Builder.CreateBinOp(
        IsSubtracted ? Instruction::Sub : Instruction::Add, Sum, Part);
  Value *IsBetween = Builder.CreateICmpULE(Sum, Whole);
  for (auto [Part, IsSubtracted] : Parts)
    IsBetween = Builder.CreateAnd(IsBetween, Builder.CreateICmpULE(Part, Sum));
  return Builder.CreateSelect(IsBetween, Sum, Whole);
}

/// Whether \p Sum has terms besides its \p Candidates.
static bool hasOffset(Value *Sum, ArrayRef<Term> Candidates) {
  Value *A = nullptr, *B = nullptr;
  if (is_contained(make_first_range(Candidates), Sum))
    return false;
  return !match(Sum, m_CombineOr(m_AddLike(m_Value(A), m_Value(B)),
                                 m_Sub(m_Value(A), m_Value(B)))) ||
         hasOffset(A, Candidates) || hasOffset(B, Candidates);
}

/// Returns the pointer that replaces \p Cast, or null.
static Value *splitSum(IntToPtrInst &Cast, Origins &Sources,
                       const DominatorTree &DT) {
  std::optional<Rounding> Rounded = matchRounding(Cast.getOperand(0));
  Value *Sum = Rounded ? Rounded->From : Cast.getOperand(0);
  BaseSearch Search(Cast.getDataLayout());
  TermList Candidates = Search.candidatesIn(Sum);
  if (all_of(make_second_range(Candidates), [](bool Is) { return Is; }) ||
      !hasOffset(Sum, Candidates) ||
      any_of(make_first_range(Candidates), [&](Value *V) {
        return isa<Constant>(V) || !DT.dominates(V, &Cast);
      }))
    return nullptr;

  IRBuilder<> Builder(&Cast);
  Value *Base = Candidates.size() == 1
                    ? Candidates.front().first
                    : emitPartialSum(Builder, Candidates, Sum);
  Value *Pointer =
      Builder.CreatePtrAdd(Builder.CreateIntToPtr(Base, Cast.getType()),
                           Builder.CreateSub(Sum, Base));
  // The host would call an argument that is really an offset a host pointer.
  if (Search.MayBeScaledAddress && Sources.argumentField(Base))
    Pointer = Builder.CreateSelect(
        Builder.CreateICmpUGT(Base, Builder.getInt64(UINT32_MAX)), Pointer,
        Builder.CreateIntToPtr(Sum, Cast.getType()));
  if (Rounded)
    Pointer = Builder.CreateIntrinsic(
        Intrinsic::ptrmask, {Cast.getType(), Sum->getType()},
        {Pointer, Builder.getInt64(~Rounded->ClearedBits)});
  return Pointer;
}

bool bounds::splitIntegerAddresses(Function &F, FunctionAnalysisManager &FAM) {
  SmallVector<IntToPtrInst *> Casts;
  for (Instruction &I : instructions(F))
    if (auto *Cast = dyn_cast<IntToPtrInst>(&I);
        Cast && Cast->getSrcTy()->isIntegerTy(64) &&
        Cast->getAddressSpace() <= NVPTXAS::ADDRESS_SPACE_GLOBAL &&
        !mentionsPointer(Cast->getOperand(0)))
      Casts.push_back(Cast);

  Origins Sources(F);
  bool HasChanged = false;
  for (IntToPtrInst *Cast : Casts)
    if (Value *Pointer =
            splitSum(*Cast, Sources, FAM.getResult<DominatorTreeAnalysis>(F))) {
      Cast->replaceAllUsesWith(Pointer);
      Cast->eraseFromParent();
      HasChanged = true;
    }
  return HasChanged;
}
