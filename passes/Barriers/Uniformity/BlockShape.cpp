//===- BlockShape.cpp - What a kernel says of its blocks ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Uniformity/BlockShape.h"
#include "Barriers/Uniformity/Assumptions.h"
#include "NVPTX/SpecialRegisters.h"
#include "NVPTX/Target.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::barriers;

static bool readsRegister(const Value *V, StringRef Name) {
  while (isa<CastInst>(V))
    V = cast<CastInst>(V)->getOperand(0);
  return specialRegister(*V) == Name;
}

/// Adds \p Scale times the multiples of threadIdx in \p V to \p Weights.
/// Returns false if there is more to it than the start of a block.
static bool addThreadWeights(const Value *V, uint64_t Scale,
                             std::array<uint64_t, 3> &Weights,
                             unsigned Depth = 8) {
  auto Add = [&](const Value *Term, uint64_t Factor) {
    return Depth && addThreadWeights(Term, Scale * Factor, Weights, Depth - 1);
  };
  const Value *A = nullptr, *B = nullptr;
  uint64_t N = 0;
  if (auto *Cast = dyn_cast<CastInst>(V))
    return Add(Cast->getOperand(0), 1);
  if (match(V, m_AddLike(m_Value(A), m_Value(B))))
    return Add(A, 1) && Add(B, 1);
  if (match(V, m_Shl(m_Value(A), m_ConstantInt(N))))
    return N < 32 && Add(A, uint64_t(1) << N);
  if (match(V, m_c_Mul(m_Value(A), m_ConstantInt(N))))
    return Add(A, N);
  // Planes lie a whole number of rows apart, however many that is.
  if (match(V, m_Mul(m_Value(A), m_Value(B))))
    return (readsRegister(A, "ntid.y") && readsRegister(B, "tid.z")) ||
           (readsRegister(B, "ntid.y") && readsRegister(A, "tid.z"));
  StringRef Register = specialRegister(*V);
  for (auto [Name, Weight] :
       zip(std::array{"tid.x", "tid.y", "tid.z"}, Weights))
    if (Register == Name) {
      Weight += Scale;
      return true;
    }
  return Register.starts_with("ctaid") && Scale % WarpSize == 0;
}

uint64_t barriers::rowLength(const Instruction &I) {
  std::array<uint64_t, 3> Weights{};
  if (!match(&I, m_AddLike(m_Value(), m_Value())) ||
      !addThreadWeights(&I, 1, Weights))
    return 0;
  auto [X, Y, Z] = Weights;
  return X == 1 && Y > 1 && Z % Y == 0 ? Y : 0;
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
    for (auto [Predicate, V, Bound] : assumedComparisons(I)) {
      uint64_t Width = 0;
      if (!match(Bound, m_ConstantInt(Width)))
        continue;
      Width -= ICmpInst::isLT(Predicate);
      for (auto [Name, IsAlone] :
           zip(std::array{"nctaid.x", "nctaid.y", "nctaid.z"}, Shape.IsAlone))
        IsAlone |= Width == 1 && readsRegister(V, Name);
      if (!readsRegister(V, "ntid.x"))
        continue;
      if (Predicate == CmpInst::ICMP_EQ)
        SetWidth(Width);
      else if (Width && Width < Shape.MaxWidth && !Shape.WidthIsExact)
        Shape.MaxWidth = Width;
    }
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
