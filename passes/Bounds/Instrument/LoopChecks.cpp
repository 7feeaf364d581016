//===- LoopChecks.cpp - Checks before a loop ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Kernels index with `int`, so most offsets are `Base + Scale * sext(i)`. That
// is affine in a loop only while `i` does not overflow, which ScalarEvolution
// either cannot show or takes on trust from `nsw`. An overflow is a fault worth
// finding, so the check before the loop looks at the index as well.
//
// One that starts from `threadIdx` is unsigned, and may wrap. But it then jumps
// by almost 2^32, and so leaves any object that is shorter than that.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/CheckPlan.h"
#include "Support/Compat.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::bounds;

static std::optional<NarrowIndex> findNarrowIndex(Value *Offset, const Loop &L,
                                                  ScalarEvolution &SE) {
  auto IsInvariant = [&](Value *V) {
    return SE.isLoopInvariant(SE.getSCEV(V), &L);
  };
  Value *Moving = Offset, *Index = nullptr;
  int64_t Scale = 1;
  while (!match(Moving, m_ZExtOrSExt(m_Value(Index)))) {
    Value *A = nullptr, *B = nullptr;
    const APInt *C = nullptr;
    if (match(Moving, m_AddLike(m_Value(A), m_Value(B))))
      Moving = IsInvariant(A) ? B : A;
    else if (match(Moving, m_Mul(m_Value(Moving), m_APInt(C))) && C->isIntN(16))
      Scale *= C->getSExtValue();
    else
      return std::nullopt;
    if (!isUInt<16>(Scale))
      return std::nullopt;
  }

  const auto *Walk = dyn_cast<SCEVAddRecExpr>(SE.getSCEV(Index));
  if (!Index->getType()->isIntegerTy(32) || !Walk || Walk->getLoop() != &L ||
      !Walk->isAffine())
    return std::nullopt;
  Type *Wide = Offset->getType();
  const SCEV *Base = SE.getMinusSCEV(
      SE.getSCEV(Offset),
      SE.getMulExpr(SE.getConstant(Wide, Scale), SE.getSCEV(Moving)));
  if (!SE.isLoopInvariant(Base, &L))
    return std::nullopt;
  bool IsSigned = match(Moving, m_SExtLike(m_Value()));
  // ScalarEvolution has then shown that it does not wrap.
  if (!IsSigned && isa<SCEVAddRecExpr>(SE.getSCEV(Offset)))
    return std::nullopt;
  return NarrowIndex{Base,
                     IsSigned ? SE.getSignExtendExpr(Walk->getStart(), Wide)
                              : SE.getZeroExtendExpr(Walk->getStart(), Wide),
                     SE.getSignExtendExpr(Walk->getStepRecurrence(SE), Wide),
                     Scale, IsSigned};
}

static const SCEV *scaled(const NarrowIndex &Index, const SCEV *Count,
                          ScalarEvolution &SE) {
  return SE.getMulExpr(SE.getConstant(Index.Base->getType(), Index.Scale),
                       Count);
}

/// If the copies of an unrolled access take turns to make one walk, that walk.
static std::optional<NarrowIndex> interleave(ArrayRef<NarrowIndex> Copies,
                                             ScalarEvolution &SE) {
  NarrowIndex Whole = Copies.front();
  Type *Int = Type::getInt32Ty(SE.getContext());
  auto Distance = [&](const NarrowIndex &Copy) {
    return SE.getMinusSCEV(SE.getTruncateExpr(Copy.First, Int),
                           SE.getTruncateExpr(Whole.First, Int));
  };
  const SCEV *Step = Distance(Copies[1]);
  auto Steps = [&](size_t Count) {
    return SE.getMulExpr(SE.getConstant(Int, Count), Step);
  };
  for (auto [Position, Copy] : enumerate(Copies))
    if (Copy.Base != Whole.Base || Copy.Scale != Whole.Scale ||
        Copy.IsSigned != Whole.IsSigned || Distance(Copy) != Steps(Position) ||
        SE.getTruncateExpr(Copy.Step, Int) != Steps(Copies.size()))
      return std::nullopt;
  Whole.Step = SE.getSignExtendExpr(Step, Whole.Step->getType());
  return Whole;
}

bool bounds::runsInEachIteration(BasicBlock *Block, Loop &L,
                                 const DominatorTree &DT, LoopStops &StopsIn) {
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

static bool isCheapBefore(const SCEV *S, const Loop &L, ScalarEvolution &SE) {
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
static bool describeWalk(Check &T, const Loop &L, ScalarEvolution &SE) {
  const SCEV *Offset = SE.getSCEV(T.leader().Bounds.Offset), *First = nullptr,
             *Step = nullptr;
  const SCEV *Iterations = SE.getBackedgeTakenCount(&L);
  if (!isCheapBefore(Iterations, L, SE))
    return false;
  std::optional<NarrowIndex> Index;
  if (SE.getUnsignedRangeMax(Iterations).isIntN(32))
    Index = findNarrowIndex(T.leader().Bounds.Offset, L, SE);
  if (Index) {
    First = SE.getAddExpr(Index->Base, scaled(*Index, Index->First, SE));
    Step = scaled(*Index, Index->Step, SE);
  } else if (const auto *Walk = dyn_cast<SCEVAddRecExpr>(Offset);
             Walk && Walk->getLoop() == &L && Walk->isAffine()) {
    First = Walk->getStart();
    Step = Walk->getStepRecurrence(SE);
  }
  if (!First || !isCheapBefore(First, L, SE) || !isCheapBefore(Step, L, SE) ||
      (Index && !isCheapBefore(Index->First, L, SE)))
    return false;
  T.First = First;
  T.Step = Step;
  T.LaterIterations = SE.getNoopOrZeroExtend(Iterations, Offset->getType());
  T.Index = Index;
  return true;
}

/// Sets the other indices for a check that has moved to before \p L.
static void followOthers(Check &T, const Loop &L, ScalarEvolution &SE) {
  const SCEV *First = SE.getSCEV(T.leader().Others);
  const SCEV *Step = SE.getZero(First->getType());
  for (const auto *Walk = dyn_cast<SCEVAddRecExpr>(First);
       Walk && L.contains(Walk->getLoop());
       Walk = dyn_cast<SCEVAddRecExpr>(First)) {
    if (Walk->getLoop() == &L && T.Step)
      Step = Walk->getStepRecurrence(SE);
    First = Walk->getStart();
  }
  if (all_of(ArrayRef({First, Step}), [&](const SCEV *S) {
        return SE.isLoopInvariant(S, &L) && isCheapBefore(S, L, SE);
      })) {
    T.FirstOthers = First;
    T.OthersStep = Step;
  }
}

BasicBlock *bounds::hoistCheck(Check &T, const FunctionAnalyses &Analyses,
                               LoopStops &StopsIn) {
  ScalarEvolution &SE = Analyses.SE;
  const BoundedAccess &Leader = T.leader();
  const SCEV *Offset = SE.getSCEV(Leader.Bounds.Offset);
  BasicBlock *Block = Leader.A.instruction()->getParent();
  AlignmentNeed Need = T.alignment();
  const Loop *Left = nullptr;
  for (Loop *L = Analyses.Loops.getLoopFor(Block); L && !T.Step;
       L = L->getParentLoop()) {
    if (!runsInEachIteration(Block, *L, Analyses.DT, StopsIn) ||
        !L->isLoopInvariant(Leader.Bounds.Size) ||
        !L->isLoopInvariant(Leader.Bounds.Object) ||
        any_of(ArrayRef({Leader.Bytes, Need.Pointer, Need.PointerOffset}),
               [&](Value *V) { return V && !L->isLoopInvariant(V); }))
      break;
    if (SE.isLoopInvariant(Offset, L)) {
      if (!isCheapBefore(Offset, *L, SE))
        break;
      T.First = Offset;
    } else if (!describeWalk(T, *L, SE)) {
      break;
    }
    Block = L->getLoopPreheader();
    Left = L;
  }
  if (Left && Leader.Others)
    followOthers(T, *Left, SE);
  return T.First ? Block : nullptr;
}

void bounds::reroll(Batch &B, ScalarEvolution &SE) {
  for (size_t First = 0; First < B.Checks.size(); ++First) {
    const BoundedAccess &Leader = B.Checks[First].leader();
    bool IsAligned = B.Checks[First].Aligned.has_value(),
         IsInBounds = B.Checks[First].IsInBounds;
    auto IsCopy = [&](const Check &T) {
      const BoundedAccess &C = T.leader();
      return T.Index && T.Copies == 1 && T.Members.size() == 1 && !C.Bytes &&
             !C.Others && C.Bounds.Size == Leader.Bounds.Size &&
             C.Bounds.Object == Leader.Bounds.Object &&
             T.IsInBounds == IsInBounds &&
             (!T.Aligned || (IsAligned && C.Alignment == Leader.Alignment)) &&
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
    T.Step = scaled(*Whole, Whole->Step, SE);
    T.LaterIterations = LaterIterations;
    T.Copies = Copies.size();
    B.Checks.erase(std::remove_if(&T + 1, B.Checks.end(), IsCopy),
                   B.Checks.end());
  }
}
