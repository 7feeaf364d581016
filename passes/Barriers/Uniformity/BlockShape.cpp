//===- BlockShape.cpp - What a kernel says of its blocks ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Uniformity/BlockShape.h"
#include "NVPTX/SpecialRegisters.h"
#include "NVPTX/Target.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::barriers;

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

static bool readsRegister(const Value *V, StringRef Name) {
  while (isa<CastInst>(V))
    V = cast<CastInst>(V)->getOperand(0);
  return specialRegister(*V) == Name;
}

/// The N of `threadIdx.y * N + threadIdx.x`, or 0.
static uint64_t rowLength(const Instruction &I) {
  if (!match(&I, m_AddLike(m_Value(), m_Value())))
    return 0;
  for (unsigned Side : {0, 1}) {
    const Value *Row = nullptr;
    uint64_t N = 0;
    if (!readsRegister(I.getOperand(Side), "tid.x"))
      continue;
    const Value *Start = I.getOperand(1 - Side);
    if (match(Start, m_Shl(m_Value(Row), m_ConstantInt(N))) && N < 32)
      N = uint64_t(1) << N;
    else if (!match(Start, m_c_Mul(m_Value(Row), m_ConstantInt(N))))
      continue;
    if (readsRegister(Row, "tid.y"))
      return N;
  }
  return 0;
}

BlockShape BlockShape::of(const Function &F) {
  BlockShape Shape;
  SmallVector<unsigned, 3> Required = launchExtents(F, "nvvm.reqntid");
  Shape.MaxThreads = blockThreadLimit(F);
  Shape.MaxWidth = Shape.MaxThreads;
  auto SetWidth = [&](uint64_t Width) {
    if (Shape.WidthIsExact || !Width || Width > Shape.MaxWidth)
      return;
    Shape.MaxWidth = Width;
    Shape.WidthIsExact = true;
  };
  if (!Required.empty())
    SetWidth(Required.front());

  for (const Instruction &I : instructions(F)) {
    StringRef Register = specialRegister(I);
    Shape.HasRows |= Register == "tid.y" || Register == "tid.z";
    for (auto [V, Width] : assumedEqualities(I))
      if (readsRegister(V, "ntid.x"))
        SetWidth(Width);
    // Longer rows may be those of a padded array, and need no special care.
    if (uint64_t Length = rowLength(I);
        Length > 1 && Length < WarpSize && isPowerOf2_64(Length))
      SetWidth(Length);
  }
  if (Shape.WidthIsExact && Shape.MaxWidth == Shape.MaxThreads)
    Shape.HasRows = false;
  else if (!Shape.HasRows && Shape.WidthIsExact && Required.empty())
    Shape.MaxThreads = Shape.MaxWidth;
  assert(Shape.MaxWidth && Shape.MaxWidth <= Shape.MaxThreads &&
         Shape.MaxThreads <= MaxBlockThreads && "no block has this shape");
  return Shape;
}

Variation BlockShape::indexBits() const { return PowerOf2Ceil(MaxWidth) - 1; }
