//===- Alignment.cpp - Which addresses the hardware refuses ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVPTX/Alignment.h"
#include "NVPTX/InlinePTX.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace ptxguard;

static constexpr uint64_t WidestAccess = 16;

static Align widestWithin(uint64_t Bytes) {
  return Align(std::clamp<uint64_t>(bit_floor(Bytes), 1, WidestAccess));
}

Align ptxguard::promisedAlignment(const Access &A) {
  Instruction &I = *A.instruction();
  if (isa<LoadInst, StoreInst>(I))
    return std::min(A.Alignment, Align(WidestAccess));
  // PTX asks for more of a matrix, but ptxas does with whole words.
  if (nvvmName(I).starts_with("wmma"))
    return std::min(A.Alignment, Align(4));
  if (!nvvmName(I).empty() || !inlinePTXText(I).empty())
    return A.Alignment;
  // The back end makes a loop over the bytes of any other copy or fill.
  constexpr uint64_t LoopsFrom = 128;
  return A.Size.isConstant() && A.Size.Bytes < LoopsFrom
             ? std::min(A.Alignment, widestWithin(A.Size.Bytes))
             : Align(1);
}

static bool canBeFused(const Instruction &I) {
  return !I.isVolatile() && !I.isAtomic() && isa<LoadInst, StoreInst>(I);
}

/// How many bytes from its start \p First and its neighbours reach without a
/// gap.
static uint64_t fusedBytes(Instruction &First) {
  const DataLayout &DL = First.getDataLayout();
  auto Split = [&](Instruction &I) {
    Value *Address = getLoadStorePointerOperand(&I);
    APInt Offset(DL.getIndexTypeSizeInBits(Address->getType()), 0);
    Value *Base = Address->stripAndAccumulateConstantOffsets(
        DL, Offset, /*AllowNonInbounds=*/true);
    return std::pair(Base, uint64_t(Offset.getSExtValue()));
  };
  auto [Base, Start] = Split(First);
  uint32_t Reached = 0;
  auto Scan = [&, Base = Base, Start = Start](auto Next, auto End) {
    constexpr unsigned Window = 64;
    for (unsigned Seen = 0; Next != End && Seen < Window; ++Next, ++Seen) {
      if (Next->getOpcode() != First.getOpcode() || !canBeFused(*Next))
        continue;
      uint64_t Bytes = DL.getTypeStoreSize(getLoadStoreType(&*Next));
      if (auto [Own, Offset] = Split(*Next);
          Own == Base && Offset - Start < WidestAccess)
        Reached |= maskTrailingOnes<uint32_t>(std::min(Bytes, WidestAccess))
                   << (Offset - Start);
    }
  };
  Scan(First.getIterator(), First.getParent()->end());
  Scan(First.getReverseIterator(), First.getParent()->rend());
  return countr_one(Reached);
}

Align ptxguard::requiredAlignment(const Access &A) {
  Align Promised = promisedAlignment(A);
  Instruction &I = *A.instruction();
  if (!isa<LoadInst, StoreInst>(I) || Promised <= A.Size.Bytes)
    return Promised;
  // Unoptimised code is not fused. A load is widened, as from three to four.
  uint64_t Bytes = canBeFused(I) && !I.getFunction()->hasOptNone()
                       ? fusedBytes(I)
                       : A.Size.Bytes;
  return std::min(Promised,
                  widestWithin(isa<LoadInst>(I) ? bit_ceil(Bytes) : Bytes));
}
