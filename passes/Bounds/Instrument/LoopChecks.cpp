//===- LoopChecks.cpp - Tests before a loop -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/LoopChecks.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

/// Whether each trip of \p L that starts also runs \p Block.
bool LoopTests::runsInEachTrip(BasicBlock *Block, Loop &L) {
  auto [Known, IsNew] = StopsIn.try_emplace(&L);
  if (IsNew)
    Known->second = mayStopIn(L);
  SmallVector<BasicBlock *> Ends;
  L.getExitingBlocks(Ends);
  L.getLoopLatches(Ends);
  return !Known->second && L.getLoopPreheader() &&
         all_of(Ends,
                [&](BasicBlock *End) { return DT.dominates(Block, End); });
}

bool LoopTests::isCheapBefore(const SCEV *S, const Loop &L) {
  // A division takes longer than many trips of checks.
  auto IsDivision = [](const SCEV *Part) {
    const auto *Division = dyn_cast<SCEVUDivExpr>(Part);
    return Division && !isa<SCEVConstant>(Division->getRHS());
  };
  return !isa<SCEVCouldNotCompute>(S) && S->getExpressionSize() <= 64 &&
         SE.getTypeSizeInBits(S->getType()) <= 64 &&
         !SCEVExprContains(S, IsDivision) &&
         SCEVExpander(SE, "").isSafeToExpandAt(
             S, L.getLoopPreheader()->getTerminator());
}

/// Sets how the offset of \p T moves through \p L, if that is simple.
bool LoopTests::describeWalk(Test &T, const Loop &L) {
  const SCEV *Offset = SE.getSCEV(T.leader().Bounds.Offset), *First = nullptr,
             *Step = nullptr;
  const SCEV *Trips = SE.getBackedgeTakenCount(&L);
  if (!isCheapBefore(Trips, L))
    return false;
  std::optional<NarrowIndex> Index;
  if (SE.getUnsignedRangeMax(Trips).isIntN(32))
    Index = findNarrowIndex(T.leader().Bounds.Offset, L, SE);
  if (Index) {
    First = Index->firstOffset(SE);
    Step = Index->offsetStep(SE);
  } else if (const auto *Walk = dyn_cast<SCEVAddRecExpr>(Offset);
             Walk && Walk->getLoop() == &L && Walk->isAffine()) {
    First = Walk->getStart();
    Step = Walk->getStepRecurrence(SE);
  }
  if (!First || !isCheapBefore(First, L) || !isCheapBefore(Step, L) ||
      (Index && !isCheapBefore(Index->First, L)))
    return false;
  T.First = First;
  T.Step = Step;
  T.LaterTrips = SE.getNoopOrZeroExtend(Trips, Offset->getType());
  T.Index = Index;
  return true;
}

BasicBlock *LoopTests::hoist(Test &T) {
  const Check &Leader = T.leader();
  const SCEV *Offset = SE.getSCEV(Leader.Bounds.Offset);
  BasicBlock *Block = Leader.A.instruction()->getParent();
  for (Loop *L = Loops.getLoopFor(Block); L && !T.Step;
       L = L->getParentLoop()) {
    if (!runsInEachTrip(Block, *L) || !L->isLoopInvariant(Leader.Bounds.Size) ||
        !L->isLoopInvariant(Leader.Bounds.Object) ||
        (Leader.Bytes && !L->isLoopInvariant(Leader.Bytes)))
      break;
    if (SE.isLoopInvariant(Offset, L)) {
      if (!isCheapBefore(Offset, *L))
        break;
      T.First = Offset;
    } else if (!describeWalk(T, *L)) {
      break;
    }
    Block = L->getLoopPreheader();
  }
  return T.First ? Block : nullptr;
}

void bounds::reroll(Batch &B, ScalarEvolution &SE) {
  for (size_t First = 0; First < B.Tests.size(); ++First) {
    const Check &Leader = B.Tests[First].leader();
    auto IsCopy = [&](const Test &T) {
      const Check &C = T.leader();
      return T.Index && T.Copies == 1 && T.Members.size() == 1 && !C.Bytes &&
             C.Bounds.Size == Leader.Bounds.Size &&
             C.Bounds.Object == Leader.Bounds.Object &&
             C.A.Kind == Leader.A.Kind &&
             C.A.Size.Bytes == Leader.A.Size.Bytes &&
             C.A.Displacement == Leader.A.Displacement &&
             C.A.instruction()->getDebugLoc().isSameSourceLocation(
                 Leader.A.instruction()->getDebugLoc());
    };
    SmallVector<NarrowIndex, 8> Copies;
    for (const Test &T : make_filter_range(drop_begin(B.Tests, First), IsCopy))
      Copies.push_back(*T.Index);
    Test &T = B.Tests[First];
    std::optional<NarrowIndex> Whole =
        Copies.size() > 1 && IsCopy(T) ? interleave(Copies, SE) : std::nullopt;
    if (!Whole)
      continue;
    const SCEV *Count = SE.getConstant(T.LaterTrips->getType(), Copies.size());
    const SCEV *LaterTrips =
        SE.getAddExpr(SE.getMulExpr(T.LaterTrips, Count),
                      SE.getMinusSCEV(Count, SE.getOne(Count->getType())));
    if (!SE.getUnsignedRangeMax(LaterTrips).isIntN(32))
      continue;
    T.Index = Whole;
    T.Step = Whole->offsetStep(SE);
    T.LaterTrips = LaterTrips;
    T.Copies = Copies.size();
    B.Tests.erase(std::remove_if(&T + 1, B.Tests.end(), IsCopy), B.Tests.end());
  }
}
