//===- Shuffles.cpp - Which lanes a shuffle brings together ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A warp is often used as several groups of 2 to 16 lanes. The width of a
// shuffle says so, or else its distances do:
//
//   for (int gap = 4; gap; gap /= 2)       // stays within eight lanes
//     sum += __shfl_xor_sync(~0u, sum, gap);
//
//===----------------------------------------------------------------------===//

#include "Barriers/Uniformity/ThreadTable.h"
#include "Barriers/Uniformity/Uniformity.h"
#include "NVPTX/SpecialRegisters.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;
using namespace ptxguard::barriers::varies;

using Counters = SmallDenseMap<const Value *, KnownValue, 4>;

static KnownValue valueGiven(const Value *V, const Counters &Known,
                             unsigned Depth = 6) {
  if (auto *Constant = dyn_cast<ConstantInt>(V))
    return Constant->getValue();
  if (specialRegister(*V) == "warpsize")
    return APInt(V->getType()->getIntegerBitWidth(), WarpSize);
  auto *I = dyn_cast<Instruction>(V);
  if (!I || isa<PHINode>(I) || !Depth)
    return Known.lookup(V);
  return evaluate(*I, [&](const Value *Operand) {
    return valueGiven(Operand, Known, Depth - 1);
  });
}

/// The bits that are set in any distance of \p Op, if constants decide them.
static std::optional<uint64_t> distancesOf(const SyncOp &Op,
                                           const ControlFlow &Flow) {
  if (!Op.Lane)
    return std::nullopt;
  if (KnownValue Fixed = valueGiven(Op.Lane, Counters()))
    return Fixed->getLimitedValue();
  const Loop *Stages = Flow.Loops.getLoopFor(Op.Call->getParent());
  // Each stage may shuffle several values in a loop of its own.
  while (Stages && Stages->isLoopInvariant(Op.Lane))
    Stages = Stages->getParentLoop();
  BasicBlock *From = nullptr, *Latch = nullptr;
  BasicBlock *Test = Stages ? Stages->getExitingBlock() : nullptr;
  if (!Test || !branchCondition(*Test) ||
      !Stages->getIncomingAndBackEdge(From, Latch))
    return std::nullopt;

  bool TestsFirst = !Flow.Dominators.dominates(Op.Call->getParent(), Test);
  uint64_t Bits = 0;
  Counters Known;
  for (unsigned Stage = 0; Stage <= WarpSize; ++Stage, From = Latch) {
    Counters Next;
    for (const PHINode &Phi : Stages->getHeader()->phis())
      Next[&Phi] = valueGiven(Phi.getIncomingValueForBlock(From), Known);
    Known = std::move(Next);
    KnownValue Condition = valueGiven(branchCondition(*Test), Known);
    if (!Condition)
      break;
    bool Ends =
        !Stages->contains(successorFor(*Test, Condition->getLimitedValue()));
    if (Ends && TestsFirst)
      return Bits;
    KnownValue Distance = valueGiven(Op.Lane, Known);
    if (!Distance)
      break;
    Bits |= Distance->getLimitedValue();
    if (Ends)
      return Bits;
  }
  return std::nullopt;
}

Variation barriers::segmentBits(const SyncOp &Shuffle) {
  KnownValue Clamp =
      Shuffle.Clamp ? valueGiven(Shuffle.Clamp, Counters()) : std::nullopt;
  // Bits 8 to 12 of the clamp are the lane bits that select a segment.
  return Clamp ? Clamp->getLimitedValue() >> 8 & ByLane : Never;
}

Variation barriers::crossedBits(const SyncOp &Shuffle,
                                const ControlFlow &Flow) {
  uint64_t Bits = ByLane;
  if (Shuffle.Mode != SyncOp::FromLane)
    Bits &= distancesOf(Shuffle, Flow).value_or(ByLane);
  if (Shuffle.Mode != SyncOp::Butterfly)
    Bits = NextPowerOf2(Bits) - 1;
  return Bits & ~segmentBits(Shuffle);
}

/// Whether \p I may be putting together a value that was shuffled in pieces.
static bool movesBits(const Instruction &I) {
  return isa<CastInst, ExtractValueInst, InsertValueInst, ExtractElementInst,
             InsertElementInst>(I) ||
         I.isShift() || (I.isBitwiseLogicOp() && I.getType()->isIntegerTy(64));
}

DenseMap<const Instruction *, Variation>
barriers::findButterflySteps(Function &F, const ControlFlow &Flow) {
  DenseMap<const Instruction *, Variation> Steps;
  for (Instruction &I : instructions(F))
    for (const SyncOp &Op : describeSyncOps(I)) {
      if (Op.Kind != SyncOp::Shuffle || Op.Mode != SyncOp::Butterfly)
        continue;
      // A loop over the distances carries the total round in a phi.
      const Loop *Stages = Flow.Loops.getLoopFor(I.getParent());
      if (Stages && (!Op.Lane || Stages->isLoopInvariant(Op.Lane)))
        Stages = nullptr;
      Variation Bits = crossedBits(Op, Flow);
      SmallVector<const Instruction *> Pending{&I};
      while (!Pending.empty())
        for (const User *U : Pending.pop_back_val()->users()) {
          auto *Next = cast<Instruction>(U);
          bool IsNew = Bits & ~Steps[Next];
          Steps[Next] |= Bits;
          if (IsNew && (Stages ? Stages->contains(Next) : movesBits(*Next)))
            Pending.push_back(Next);
        }
    }
  return Steps;
}
