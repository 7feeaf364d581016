//===- Alignment.cpp - Which addresses the hardware refuses ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVPTX/Alignment.h"
#include "NVPTX/InlinePTX.h"
#include "Support/Compat.h"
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

/// Visits the accesses like \p First that start within \p Bytes of it, with
/// their distance.
static void
forEachNeighbour(Instruction &First, uint64_t Bytes,
                 function_ref<void(Instruction &, uint64_t)> Visit) {
  const DataLayout &DL = First.getDataLayout();
  auto Split = [&](Instruction &I) {
    Value *Address = getLoadStorePointerOperand(&I);
    APInt Offset(DL.getIndexTypeSizeInBits(Address->getType()), 0);
    Value *Base = Address->stripAndAccumulateConstantOffsets(
        DL, Offset, /*AllowNonInbounds=*/true);
    return std::pair(Base, uint64_t(Offset.getSExtValue()));
  };
  std::pair<Value *, uint64_t> Start = Split(First);
  auto Scan = [&](auto Next, auto End) {
    constexpr unsigned Window = 64;
    for (unsigned Seen = 0; ++Next != End && Seen < Window; ++Seen)
      if (Next->getOpcode() == First.getOpcode() && canBeFused(*Next))
        if (auto [Base, Offset] = Split(*Next);
            Base == Start.first && Offset - Start.second < Bytes)
          Visit(*Next, Offset - Start.second);
  };
  Scan(First.getIterator(), First.getParent()->end());
  Scan(First.getReverseIterator(), First.getParent()->rend());
}

/// How many bytes from its start \p First and its neighbours are fused over.
static uint64_t fusedBytes(Instruction &First) {
  uint32_t Reached = 0;
  auto Add = [&](Instruction &I, uint64_t Distance) {
    uint64_t Bytes = I.getDataLayout().getTypeStoreSize(getLoadStoreType(&I));
    Reached |= maskTrailingOnes<uint32_t>(std::min(Bytes, WidestAccess))
               << Distance;
  };
  Add(First, 0);
  forEachNeighbour(First, WidestAccess, Add);
  // The back end loads a gap too. ptxas splits that again, unless it is one
  // word of four.
  if (compat::FusesLoadsAcrossGaps && isa<LoadInst>(First) &&
      is_contained({0xf0ffU, 0xff0fU}, Reached & 0xffff))
    return WidestAccess;
  return countr_one(Reached);
}

Align ptxguard::requiredAlignment(const Access &A) {
  Align Promised = promisedAlignment(A);
  Instruction &I = *A.instruction();
  if (!isa<LoadInst, StoreInst>(I) || Promised <= A.Size.Bytes)
    return Promised;
  // Unoptimised code is not fused, but is to get the same verdict.
  uint64_t Bytes = canBeFused(I) ? fusedBytes(I) : A.Size.Bytes;
  // A load is widened, as from three floats to four.
  return std::min(Promised,
                  widestWithin(isa<LoadInst>(I) ? bit_ceil(Bytes) : Bytes));
}

SmallVector<Instruction *, 3> ptxguard::fusedWith(const Access &A) {
  SmallVector<Instruction *, 3> Found;
  if (Align Width = requiredAlignment(A);
      Width > A.Size.Bytes && canBeFused(*A.instruction()))
    forEachNeighbour(*A.instruction(), Width.value(),
                     [&](Instruction &I, uint64_t Distance) {
                       if (Distance)
                         Found.push_back(&I);
                     });
  return Found;
}
