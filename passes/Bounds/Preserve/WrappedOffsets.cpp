//===- WrappedOffsets.cpp - Indices in a 32-bit address space -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Shared, local and constant addresses have 32 bits, and ptxas drops the upper
// half of the register that holds one. So with an unsigned `k`, `end[~k]` is
// `end[-k - 1]`, although the IR says that it lies 16 GiB away.
//
// That holds only while the back end knows the address space. It fails for the
// generic accesses of unoptimised code, and for an array that ptxguard moves to
// global memory. So the address is made to wrap, rather than just its check:
//
//   %i = zext i32 %k to i64                  %bytes = mul i32 %k, 4
//   %p = getelementptr i32, ptr %end, %i     %p = getelementptr i8, ptr %end,
//                                                               sext(%bytes)
//
// For a variable that waits until the proofs are made, which it would hinder. A
// local array cannot wait: the optimiser deletes the stores to elements that no
// index seems to reach.
//
// Signed and 64-bit indices mean what they say, and are left alone.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Preserve/Subscripts.h"
#include "Bounds/Verdicts.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::bounds;

bool bounds::isNarrowVariable(const Value &Root) {
  const auto *Variable = dyn_cast<GlobalVariable>(&Root);
  return Variable &&
         (Variable->getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED ||
          Variable->getAddressSpace() == NVPTXAS::ADDRESS_SPACE_CONST);
}

namespace {
/// Base + Constant + the sum of each index times its stride.
struct SplitAddress {
  Value *Base;
  APInt Constant = APInt(64, 0);
  SmallMapVector<Value *, APInt, 4> Indices = {};
};
} // namespace

static SplitAddress split(Value *Address, const DataLayout &DL) {
  SplitAddress Parts{Address};
  for (unsigned Depth = 0; Depth < 32; ++Depth) {
    auto *Op = dyn_cast<Operator>(Parts.Base);
    auto *GEP = dyn_cast_or_null<GEPOperator>(Op);
    if (GEP ? DL.getIndexTypeSizeInBits(GEP->getType()) != 64 ||
                  !GEP->collectOffset(DL, 64, Parts.Indices, Parts.Constant)
            : !isa_and_present<AddrSpaceCastOperator>(Op))
      break;
    Parts.Base = Op->getOperand(0);
  }
  return Parts;
}

static void setAddress(const Access &A, Value *Base,
                       ArrayRef<Value *> Offsets) {
  IRBuilder<> Builder(A.instruction());
  Value *Address = Builder.CreateAddrSpaceCast(Base, A.address()->getType());
  for (Value *Offset : Offsets)
    Address = Builder.CreatePtrAdd(Address, Offset);
  A.Address->set(Address);
}

using ObjectFilter = function_ref<bool(const Value &)>;

static bool wrapConstant(const Access &A, ObjectFilter Wraps) {
  if (!A.address()->getType()->isPointerTy())
    return false;
  Function &F = *A.instruction()->getFunction();
  SplitAddress Parts = split(A.address(), F.getDataLayout());
  if (!Parts.Indices.empty() || Parts.Constant.sle(UINT32_MAX) ||
      !Wraps(*Parts.Base))
    return false;
  APInt Wrapped = Parts.Constant.getLoBits(32);
  if (Wrapped.uge(Origins(F).classify(Parts.Base).Size))
    return false;
  setAddress(A, Parts.Base, ConstantInt::get(F.getContext(), Wrapped));
  return true;
}

bool bounds::wrapConstantOffset(const Access &A) {
  return wrapConstant(A, isNarrowVariable);
}

/// Whether some term of \p V is an unsigned 32-bit value that may have its top
/// bit set. Where the optimiser has widened one, a large constant is left.
static bool hasUnsignedTerm(Value *V, const DataLayout &DL,
                            unsigned Depth = 0) {
  if (auto *Constant = dyn_cast<ConstantInt>(V))
    return Constant->getValue().sgt(INT32_MAX);
  if (auto *Widened = dyn_cast<ZExtInst>(V))
    return Widened->getSrcTy()->isIntegerTy(32) && !Widened->hasNonNeg() &&
           !computeKnownBits(Widened->getOperand(0), DL).isNonNegative();
  auto *I = dyn_cast<Instruction>(V);
  if (!I || Depth == 5 || !I->getType()->isIntegerTy(64))
    return false;
  auto Has = [&](Value *Part) { return hasUnsignedTerm(Part, DL, Depth + 1); };
  if (isa<PHINode, SelectInst>(I))
    return I->getNumOperands() <= 3 && any_of(Origins::alternatives(I), Has);
  if (match(I, m_CombineOr(m_Mul(m_Value(), m_StrictlyPositive()),
                           m_Shl(m_Value(), m_ConstantInt()))))
    return Has(I->getOperand(0));
  // A widened value that is subtracted is not negative for that.
  if (I->getOpcode() == Instruction::Sub)
    return Has(I->getOperand(0));
  return is_contained({Instruction::Add, Instruction::Or, Instruction::Xor,
                       Instruction::And},
                      I->getOpcode()) &&
         any_of(I->operand_values(), Has);
}

/// Nothing lies before the start of an object, so an index from there has no
/// reason to wrap. This is the usual case, and keeps its simpler form.
static bool isLoneIndex(Value *V) {
  auto Index = m_ZExt(m_Value());
  return match(V, Index) || match(V, m_Mul(Index, m_ConstantInt())) ||
         match(V, m_Shl(Index, m_ConstantInt()));
}

static Value *emitWrapped(IRBuilderBase &Builder, const SplitAddress &Parts) {
  Value *Sum = nullptr;
  for (const auto &[Index, Stride] : Parts.Indices) {
    Value *Bytes = Builder.CreateMul(
        Builder.CreateSExtOrTrunc(Index, Builder.getInt32Ty()),
        Builder.getInt(Stride.trunc(32)));
    Sum = Sum ? Builder.CreateAdd(Sum, Bytes) : Bytes;
  }
  if (!Parts.Constant.isZero())
    Sum = Builder.CreateAdd(Sum, Builder.getInt(Parts.Constant.trunc(32)));
  return Builder.CreateSExt(Sum, Builder.getInt64Ty());
}

static void wrapAccess(const Access &A, ObjectFilter Wraps) {
  if (!A.address()->getType()->isPointerTy() || wrapConstant(A, Wraps))
    return;
  const DataLayout &DL = A.instruction()->getDataLayout();
  SplitAddress Parts = split(A.address(), DL);
  if (Parts.Indices.empty())
    return;
  // A base that moves could be far off, for a large index to bring it back.
  SmallVector<Value *, 2> Bases{Parts.Base};
  if (isa<PHINode, SelectInst>(Parts.Base))
    Bases = Origins::alternatives(Parts.Base);
  bool IsFromStart = Parts.Constant.isZero();
  for (Value *Each : Bases) {
    SplitAddress Base = split(Each, DL);
    if (!Wraps(*Base.Base) || !Base.Indices.empty() ||
        !Base.Constant.isSignedIntN(24))
      return;
    IsFromStart &= Base.Constant.isZero();
  }
  auto Indices = make_first_range(Parts.Indices);
  if (Parts.Constant.sle(INT32_MAX) &&
      none_of(Parts.Indices, [&](const auto &Index) {
        return Index.second.isStrictlyPositive() &&
               hasUnsignedTerm(Index.first, DL);
      }))
    return;
  if (IsFromStart && hasSingleElement(Indices) && isLoneIndex(*Indices.begin()))
    return;

  // Neighbouring accesses differ in a small constant, and share a check by it.
  APInt Outside(64, 0);
  if (Parts.Constant.isSignedIntN(24))
    std::swap(Outside, Parts.Constant);
  IRBuilder<> Builder(A.instruction());
  setAddress(A, Parts.Base,
             {emitWrapped(Builder, Parts), Builder.getInt(Outside)});
}

/// An offset that became constant may have cost the optimiser its access, so
/// such a witness stands.
static void wrapWitness(const Witness &W, const DataLayout &DL) {
  auto *Offset = dyn_cast<Instruction>(W.Offset->get());
  if (!Offset ||
      !is_contained({ABI::Space::Shared, ABI::Space::Constant},
                    W.Object.Where) ||
      !hasUnsignedTerm(Offset, DL) || isLoneIndex(Offset))
    return;
  IRBuilder<> Builder(cast<Instruction>(W.Offset->getUser()));
  W.Offset->set(Builder.CreateSExt(
      Builder.CreateTrunc(Offset, Builder.getInt32Ty()), Offset->getType()));
}

void bounds::wrapVariableIndices(Function &F) {
  for (Instruction &I : instructions(F))
    for (const Access &A : accessesToCheck(I).Known)
      if (!isWitness(I))
        wrapAccess(A, isNarrowVariable);
      else if (!isIndexWitness(I))
        wrapWitness(*readWitness(I), F.getDataLayout());
}

/// Whether \p Address is more than subscripts of arrays, which cannot be meant
/// as negative.
static bool hasPointerArithmetic(Value *Address) {
  auto *GEP = dyn_cast<GEPOperator>(Address);
  for (unsigned Depth = 0; GEP && Depth < 32; ++Depth) {
    if (GEP->hasIndices() && !match(GEP->getOperand(1), m_Zero()))
      return true;
    GEP = dyn_cast<GEPOperator>(GEP->getPointerOperand());
  }
  return false;
}

void bounds::wrapLocalIndices(Function &F) {
  for (Instruction &I : instructions(F))
    for (Access &A : accessesToCheck(I).Known) {
      A.Address = &beforeSubscripts(*A.Address);
      if (hasPointerArithmetic(A.address()))
        wrapAccess(A, [](const Value &Root) { return isa<AllocaInst>(Root); });
    }
}
