//===- IntegerAddresses.cpp - Pointers that pass through integers ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Inline PTX takes shared addresses as 32-bit integers, programs align pointers
// by masking, and Numba indexes strided arrays by integer arithmetic.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Origins.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/Target.h"
#include "Support/Compat.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;

/// Whether \p V is the usual inline PTX that turns a pointer into a shared
/// address: `cvta.to.shared.u64 t, $1; cvt.u32.u64 $0, t;`.
static bool isSharedConversion(Value *V) {
  auto *Call = dyn_cast<CallInst>(V);
  if (!Call || !Call->isInlineAsm() || Call->arg_size() != 1 ||
      !Call->getArgOperand(0)->getType()->isPointerTy())
    return false;
  auto Statements = inlinePTXOf(*Call);
  return !Statements.empty() && Statements[0].has("shared") &&
         all_of(Statements, [](const PTXStatement &S) {
           return S.Opcode == "cvta" || S.Opcode == "cvt";
         });
}

/// Whether \p V could be a way back to an object other than the one it moves.
static bool mentionsPointer(Value *V) {
  constexpr size_t MaxParts = 64;
  SmallSetVector<Value *, 16> Parts;
  Parts.insert(V);
  for (size_t Next = 0; Next < std::min(Parts.size(), MaxParts); ++Next) {
    auto *Op = dyn_cast<Operator>(Parts[Next]);
    if (!Op)
      continue;
    if (isa<PtrToIntOperator, compat::PtrToAddrOperator>(Op) ||
        isSharedConversion(Op))
      return true;
    if (Instruction::isBinaryOp(Op->getOpcode()) ||
        Instruction::isCast(Op->getOpcode()) ||
        isa<PHINode, SelectInst, FreezeInst>(Op))
      Parts.insert_range(Op->operand_values());
  }
  return false;
}

namespace {
class Search {
public:
  /// \p IsNarrow: the path so far keeps only the low half of the pointer.
  std::optional<Derivation> derive(Value *V, bool IsNarrow) {
    if (!V->getType()->isIntegerTy(32) && !V->getType()->isIntegerTy(64))
      return std::nullopt;
    IsNarrow |= V->getType()->isIntegerTy(32);
    if (isSharedConversion(V))
      return Derivation{Derivation::Cast, cast<CallInst>(V)->getArgOperand(0)};

    Value *A = nullptr, *B = nullptr;
    if (match(V, m_PtrToInt(m_Value(A)))) {
      if (IsNarrow && A->getType()->getPointerAddressSpace() <=
                          NVPTXAS::ADDRESS_SPACE_GLOBAL)
        return std::nullopt;
      return Derivation{Derivation::Cast, A};
    }
    auto From = [&](Derivation::KindType Kind, Value *Source) {
      return carries(Source, IsNarrow) ? std::optional(Derivation{Kind, Source})
                                       : std::nullopt;
    };
    if (match(V, m_CombineOr(m_Trunc(m_Value(A)), m_ZExt(m_Value(A)))) ||
        match(V, m_Freeze(m_Value(A))))
      return From(Derivation::Cast, A);
    if (match(V, m_AddLike(m_Value(A), m_Value(B))) ||
        (IsNarrow && match(V, m_Xor(m_Value(A), m_Value(B))))) {
      if (!mentionsPointer(B))
        if (std::optional<Derivation> Left = From(Derivation::Difference, A))
          return Left;
      return mentionsPointer(A) ? std::nullopt
                                : From(Derivation::Difference, B);
    }
    if ((match(V, m_Sub(m_Value(A), m_Value(B))) && !mentionsPointer(B)) ||
        match(V, m_And(m_Value(A), m_NegatedPower2())))
      return From(Derivation::Difference, A);
    if (isa<PHINode, SelectInst>(V) && allCarry(V, IsNarrow))
      return Derivation{Derivation::Choice};
    return std::nullopt;
  }

private:
  bool carries(Value *V, bool IsNarrow) {
    return Open.contains(V) || (++Steps < 256 && derive(V, IsNarrow));
  }

  bool allCarry(Value *Choice, bool IsNarrow) {
    // Around a loop, a phi carries a pointer if its other inputs do.
    Open.insert(Choice);
    bool All = all_of(Origins::alternatives(Choice),
                      [&](Value *V) { return carries(V, IsNarrow); });
    Open.erase(Choice);
    return All;
  }

  SmallPtrSet<Value *, 4> Open;
  unsigned Steps = 0;
};
} // namespace

std::optional<Derivation> ptxguard::deriveInteger(Value *V) {
  return Search().derive(V, /*IsNarrow=*/false);
}
