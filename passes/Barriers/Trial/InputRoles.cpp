//===- InputRoles.cpp - Telling strides from sizes ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A trial has to make up the integer arguments. Strides need no guess: one that
// reaches only addresses gets a value unrelated to all others, so two addresses
// are equal only if they are for any strides. The layout, the order of the axes
// and the unit, bytes or elements, then do not matter.
//
//===----------------------------------------------------------------------===//

#include "Barriers/Trial/Trial.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::barriers;

using ValueSet = SetVector<const Value *>;

/// Adds what the slice computes from \p Set, by the steps that pass \p Follows.
template <typename FilterT>
static ValueSet spread(ValueSet Set, const AddressSlice &Slice,
                       FilterT Follows) {
  for (size_t Next = 0; Next < Set.size(); ++Next)
    for (const User *U : Set[Next]->users())
      if (auto *I = cast<Instruction>(U);
          Slice.Needed.contains(I) && !I->mayReadOrWriteMemory() &&
          !I->getType()->isFPOrFPVectorTy() && Follows(*I))
        Set.insert(I);
  return Set;
}

namespace {
class RoleFinder {
public:
  RoleFinder(const AddressSlice &Slice, const ControlFlow &Flow);

  ValueSet derivedFrom(const ValueSet &Sources) const {
    return spread(Sources, Slice, [](const Instruction &) { return true; });
  }
  bool isStride(const ValueSet &Input, const ValueSet &Derived) const;
  AddressSlice::Role roleOfSize(const ValueSet &Derived) const;

private:
  const AddressSlice &Slice;
  const ControlFlow &Flow;
  /// The values that differ between blocks, and between any threads.
  ValueSet ByBlock, Varying;
};
} // namespace

RoleFinder::RoleFinder(const AddressSlice &Slice, const ControlFlow &Flow)
    : Slice(Slice), Flow(Flow) {
  for (const Instruction &I : instructions(*Slice.Kernel)) {
    if (axisOfRegister(I, "ctaid"))
      ByBlock.insert(&I);
    if (axisOfRegister(I, "ctaid") || axisOfRegister(I, "tid"))
      Varying.insert(&I);
  }
  ByBlock = derivedFrom(ByBlock);
  Varying = derivedFrom(Varying);
}

bool RoleFinder::isStride(const ValueSet &Input,
                          const ValueSet &Derived) const {
  auto Multiplies = [&](const Instruction &I) {
    return match(&I, m_Mul(m_Unless(m_Constant()), m_Unless(m_Constant()))) ||
           (isa<PHINode>(I) && Flow.Loops.isLoopHeader(I.getParent()));
  };
  ValueSet Unmultiplied = spread(Input, Slice, std::not_fn(Multiplies));
  bool IsMultiplier = false;
  for (const Value *V : Derived) {
    auto *I = dyn_cast<Instruction>(V);
    if (!I || Input.contains(I))
      continue;
    IsMultiplier |= Multiplies(*I) && any_of(I->operands(), [&](Value *Factor) {
                      return Derived.contains(Factor) &&
                             (isa<PHINode>(I) || !Varying.contains(Factor));
                    });
    const Value *A = nullptr, *B = nullptr;
    // The n of `n - 1 - x` is a length, even if it is a pitch too.
    if (match(I, m_Sub(m_Value(A), m_Value(B))) && Unmultiplied.contains(A) &&
        Varying.contains(B) && !Derived.contains(B))
      return false;
    // A pitch in bytes may be turned into one in elements.
    bool Rescales = match(I, m_CombineOr(m_IDiv(m_Value(A), m_Constant()),
                                         m_Shr(m_Value(A), m_Constant()))) &&
                    !Varying.contains(A);
    if (!Rescales &&
        !isa<CastInst, FreezeInst, GetElementPtrInst, PHINode, SelectInst>(I) &&
        !match(I, m_Shl(m_Value(), m_Constant())) &&
        !is_contained({Instruction::Add, Instruction::Sub, Instruction::Mul},
                      I->getOpcode()))
      return false;
  }
  return IsMultiplier;
}

AddressSlice::Role RoleFinder::roleOfSize(const ValueSet &Derived) const {
  AddressSlice::Role Role = AddressSlice::LocalSize;
  for (const Value *Size : Derived) {
    if (ByBlock.contains(Size))
      continue;
    for (const User *U : Size->users()) {
      if (!Derived.contains(U) ||
          isa<GetElementPtrInst, PHINode, SelectInst>(U) ||
          match(U, m_IRem(m_Value(), m_Specific(Size))))
        continue;
      if (match(U, m_IDiv(m_Value(), m_Specific(Size))) && ByBlock.contains(U))
        return AddressSlice::RowLength;
      // A sum is an offset from the block's own part, unless it is how a
      // negative index counts from the end.
      bool IsOffset = match(U, m_Add(m_Value(), m_Value())) ||
                      match(U, m_Sub(m_Value(), m_Specific(Size)));
      if (any_of(U->operands(), [&](const Value *Other) {
            const Value *Negated = nullptr;
            return IsOffset
                       ? match(Other, m_Sub(m_Value(), m_Value(Negated))) &&
                             ByBlock.contains(Negated)
                       : ByBlock.contains(Other);
          }))
        Role = AddressSlice::GridSize;
    }
  }
  return Role;
}

void barriers::assignRoles(AddressSlice &Slice, const ControlFlow &Flow) {
  // A field of a parameter may be loaded more than once.
  SmallVector<ValueSet> Inputs;
  for (auto [V, Number] : Slice.Inputs) {
    Inputs.resize(std::max<size_t>(Inputs.size(), Number + 1));
    Inputs[Number].insert(V);
  }

  RoleFinder Finder(Slice, Flow);
  for (const ValueSet &Input : Inputs) {
    AddressSlice::Role &Role = Slice.Roles.emplace_back(AddressSlice::Buffer);
    if (Input.front()->getType()->isPointerTy())
      continue;
    ValueSet Derived = Finder.derivedFrom(Input);
    if (Finder.isStride(Input, Derived)) {
      Role = AddressSlice::Stride;
      Slice.Strided.insert_range(Derived);
    } else {
      Role = Finder.roleOfSize(Derived);
    }
  }
}
