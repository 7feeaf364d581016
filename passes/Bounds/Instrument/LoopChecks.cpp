//===- LoopChecks.cpp - Checks before a loop ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/LoopChecks.h"
#include "Support/Compat.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

/// Whether each iteration of \p L that starts also runs \p Block.
bool LoopChecks::runsInEachIteration(BasicBlock *Block, Loop &L) {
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

bool LoopChecks::isCheapBefore(const SCEV *S, const Loop &L) {
  // A division takes longer than many iterations of checks.
  auto IsDivision = [](const SCEV *Part) {
    const auto *Division = dyn_cast<SCEVUDivExpr>(Part);
    return Division && !isa<SCEVConstant>(Division->getRHS());
  };
  return !isa<SCEVCouldNotCompute>(S) && S->getExpressionSize() <= 64 &&
         SE.getTypeSizeInBits(S->getType()) <= 64 &&
         !SCEVExprContains(S, IsDivision) &&
         compat::makeExpander(SE).isSafeToExpandAt(
             S, L.getLoopPreheader()->getTerminator());
}

/// Sets how the offset of \p T moves through \p L, if that is simple.
bool LoopChecks::describeWalk(Check &T, const Loop &L) {
  const SCEV *Offset = SE.getSCEV(T.leader().Bounds.Offset), *First = nullptr,
             *Step = nullptr;
  const SCEV *Iterations = SE.getBackedgeTakenCount(&L);
  if (!isCheapBefore(Iterations, L))
    return false;
  std::optional<NarrowIndex> Index;
  if (SE.getUnsignedRangeMax(Iterations).isIntN(32))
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
  T.LaterIterations = SE.getNoopOrZeroExtend(Iterations, Offset->getType());
  T.Index = Index;
  return true;
}

BasicBlock *LoopChecks::hoist(Check &T) {
  const BoundedAccess &Leader = T.leader();
  const SCEV *Offset = SE.getSCEV(Leader.Bounds.Offset);
  BasicBlock *Block = Leader.A.instruction()->getParent();
  for (Loop *L = Loops.getLoopFor(Block); L && !T.Step;
       L = L->getParentLoop()) {
    if (!runsInEachIteration(Block, *L) ||
        !L->isLoopInvariant(Leader.Bounds.Size) ||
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
  for (size_t First = 0; First < B.Checks.size(); ++First) {
    const BoundedAccess &Leader = B.Checks[First].leader();
    auto IsCopy = [&](const Check &T) {
      const BoundedAccess &C = T.leader();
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
    for (const Check &T :
         make_filter_range(drop_begin(B.Checks, First), IsCopy))
      Copies.push_back(*T.Index);
    Check &T = B.Checks[First];
    std::optional<NarrowIndex> Whole =
        Copies.size() > 1 && IsCopy(T) ? interleave(Copies, SE) : std::nullopt;
    if (!Whole)
      continue;
    const SCEV *Count =
        SE.getConstant(T.LaterIterations->getType(), Copies.size());
    const SCEV *LaterIterations =
        SE.getAddExpr(SE.getMulExpr(T.LaterIterations, Count),
                      SE.getMinusSCEV(Count, SE.getOne(Count->getType())));
    if (!SE.getUnsignedRangeMax(LaterIterations).isIntN(32))
      continue;
    T.Index = Whole;
    T.Step = Whole->offsetStep(SE);
    T.LaterIterations = LaterIterations;
    T.Copies = Copies.size();
    B.Checks.erase(std::remove_if(&T + 1, B.Checks.end(), IsCopy),
                   B.Checks.end());
  }
}
