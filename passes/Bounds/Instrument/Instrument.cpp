//===- Instrument.cpp - Putting the checks into one function --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/Instrument.h"
#include "Bounds/Instrument/CheckPlan.h"
#include "Bounds/Printer.h"
#include "Bounds/Report/Remarks.h"
#include "Bounds/Report/SiteTable.h"
#include "Bounds/Verdicts.h"
#include "Support/Compat.h"
#include "Support/Markers.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::bounds;

static Value *emitSize(const Access &A, const LoopInfo &Loops) {
  constexpr int64_t Small = 1 << 28;
  if (A.Size.isConstant() && !A.Guard && A.Size.Bytes < Small &&
      -Small < A.Displacement && A.Displacement < Small)
    return nullptr;
  IRBuilder<> Builder(A.instruction());
  Value *Bytes = Builder.getInt64(A.Size.Bytes);
  if (A.Size.Count) {
    Value *Count =
        Builder.CreateZExtOrTrunc(A.Size.Count, Builder.getInt64Ty());
    Bytes = Builder.CreateAdd(
        Builder.CreateMul(Count, Builder.getInt64(A.Size.BytesPerCount)),
        Bytes);
  }
  if (A.Guard)
    Bytes = Builder.CreateSelect(Builder.CreateIsNotNull(A.Guard), Bytes,
                                 Builder.getInt64(0));
  bool HasMoved = false;
  if (Loop *L = Loops.getLoopFor(A.instruction()->getParent()))
    L->makeLoopInvariant(Bytes, HasMoved);
  return Bytes;
}

namespace {
/// A check, in values.
struct EmittedCheck {
  Value *Passes, *Site, *Object, *Offset, *Size, *Span;
  /// Null unless the offset moves through a loop.
  Value *Step;
  /// The parts of a NarrowIndex, or 0.
  Value *FirstIndex, *IndexStep;
  unsigned Scale = 0, Copies = 1;
  bool HasFixedSize = true;
};

class CheckEmitter {
public:
  CheckEmitter(Function &F, FaultPolicy Policy, SiteTable &Sites,
               ScalarEvolution &SE)
      : Policy(Policy), Sites(Sites), SE(SE),
        Expander(compat::makeExpander(SE)), Builder(F.getContext()),
        Lease(Policy.CanStopAlone ? findMarkedLease(F) : nullptr) {}

  SmallVector<EmittedCheck, 2> emitChecks(const Batch &B) {
    for (Instruction *I : B.Moved)
      I->moveBefore(B.Before->getIterator());
    SmallVector<const BoundedAccess *> InOrder;
    for (const Check &T : B.Checks)
      for (Check::Member Each : T.Members)
        InOrder.push_back(Each.Of);
    // The accesses lie in one array, in the order of the program.
    sort(InOrder);
    Builder.SetInsertPoint(B.Before);
    SmallVector<EmittedCheck, 2> Emitted;
    for (const Check &T : B.Checks)
      Emitted.push_back(emitCheck(T, addSites(T, InOrder)));
    return Emitted;
  }

  void finishChecks() { Expander.clear(); }

  void emitBranch(const Batch &B, ArrayRef<EmittedCheck> Checks) {
    if (!B.IsDeferred)
      return emitBranch(B.Before, Checks);
    EmittedCheck E = Checks.front();
    DeferredCheck Later = defer(B, E.Passes, E.Offset);
    Builder.SetInsertPoint(Later.Before);
    E.Offset = Later.Offset;
    E.Passes = Builder.CreateICmpULT(E.Offset, emitLimit(E));
    emitBranch(Later.Before, E);
  }

private:
  void emitBranch(Instruction *Before, ArrayRef<EmittedCheck> Checks) {
    BasicBlock *Head = Before->getParent();
    LLVMContext &C = Head->getContext();
    Builder.SetInsertPoint(Before);
    Value *AllPass = Builder.CreateAnd(
        to_vector(map_range(Checks, std::mem_fn(&EmittedCheck::Passes))));
    // Splitting moves what comes first, so that a long block takes linear time.
    BasicBlock *Rest = Head;
    Head = Rest->splitBasicBlockBefore(Before);
    BasicBlock *Failed = BasicBlock::Create(C, "fault", Head->getParent());
    Head->getTerminator()->eraseFromParent();
    Builder.SetInsertPoint(Head);
    Builder.CreateCondBr(AllPass, Rest, Failed,
                         MDBuilder(C).createLikelyBranchWeights());
    Builder.SetInsertPoint(Failed);
    // A block that all checks shared would be where ptxas lets the lanes of a
    // warp meet again, and no longer after each loop.
    emitFault(Builder, chooseFirstFailure(Checks), Policy.Kind, Lease);
  }

  uint32_t addSites(const Check &T, ArrayRef<const BoundedAccess *> InOrder) {
    SmallVector<ABI::SiteRecord> All;
    for (Check::Member Each : T.Members) {
      ABI::SiteRecord &Site = All.emplace_back(
          Sites.describe(Each.Of->A, Policy.Kind >= Handler::Kernel));
      Site.Displacement = Each.Begin - T.Begin;
      Site.Bytes = Each.Of->Bytes ? 0 : Each.Of->A.Size.Bytes;
      Site.CanStopAlone = Policy.CanStopAlone;
      assert(Each.Begin >= T.Begin && "a check starts at its lowest member");
      Site.Rank = std::min<size_t>(
          lower_bound(InOrder, Each.Of) - InOrder.begin(), UINT8_MAX);
    }
    return Sites.addSites(All);
  }

  Value *expand(const SCEV *S) {
    return Expander.expandCodeFor(S, Builder.getInt64Ty(),
                                  Builder.GetInsertPoint());
  }

  /// Whether the iterations after the first stay within \p Limit offsets, given
  /// that the first does.
  Value *emitLaterIterations(const Check &T, const EmittedCheck &E,
                             Value *Limit) {
    Value *Iterations = expand(T.LaterIterations);
    unsigned Bits = SE.getUnsignedRangeMax(T.LaterIterations).getActiveBits() +
                    SE.getSignedRange(T.Step).getMinSignedBits();
    // No object is large enough for so short a walk to wrap back into it.
    if (Bits <= 62)
      return Builder.CreateICmpULT(
          Builder.CreateAdd(E.Offset, Builder.CreateMul(Iterations, E.Step)),
          Limit);

    Value *IsDown = Builder.CreateIsNeg(E.Step);
    Value *Stride =
        Builder.CreateSelect(IsDown, Builder.CreateNeg(E.Step), E.Step);
    Value *Above = Builder.CreateAdd(Limit, Builder.CreateNot(E.Offset));
    Value *Room = Builder.CreateSelect(IsDown, E.Offset, Above);
    if (Bits <= 64)
      return Builder.CreateICmpULE(Builder.CreateMul(Iterations, Stride), Room);
    Value *Product = Builder.CreateBinaryIntrinsic(
        Intrinsic::umul_with_overflow, Iterations, Stride);
    Value *Fits =
        Builder.CreateICmpULE(Builder.CreateExtractValue(Product, 0), Room);
    return Builder.CreateAnd(
        Fits, Builder.CreateNot(Builder.CreateExtractValue(Product, 1)));
  }

  /// The number of offsets at which the span fits.
  Value *emitLimit(const EmittedCheck &E) {
    return Builder.CreateBinaryIntrinsic(
        Intrinsic::usub_sat, E.Size,
        Builder.CreateSub(E.Span, Builder.getInt64(1)));
  }

  Value *emitIsBelow(Value *Offset, Value *Limit) {
    // An index into dynamic shared memory can be compared in 32 bits. If it is
    // negative it is then above any count.
    Value *Index = nullptr;
    const APInt *Stride = nullptr;
    if (!match(Offset, m_Mul(m_ZExtOrSExt(m_Value(Index)), m_APInt(Stride))) ||
        !Index->getType()->isIntegerTy(32) || Stride->ult(2) ||
        !Stride->isIntN(16) || isa<Constant>(Limit) ||
        computeKnownBits(Limit, SE.getDataLayout()).countMaxActiveBits() > 32)
      return Builder.CreateICmpULT(Offset, Limit);
    Value *Count = Builder.CreateUDiv(
        Builder.CreateAdd(Limit, Builder.getInt(*Stride - 1)),
        Builder.getInt(*Stride));
    return Builder.CreateICmpULT(Index,
                                 Builder.CreateTrunc(Count, Index->getType()));
  }

  /// Whether the index is still an `int` in the last iteration.
  Value *emitIndexFits(const Check &T, const EmittedCheck &E) {
    Value *Last = Builder.CreateAdd(
        E.FirstIndex,
        Builder.CreateMul(expand(T.LaterIterations), E.IndexStep));
    Value *Wrapped = Builder.CreateSExt(
        Builder.CreateTrunc(Last, Builder.getInt32Ty()), Last->getType());
    return Builder.CreateICmpEQ(Wrapped, Last);
  }

  /// The first iteration in which a check before a loop fails, and the offset
  /// there.
  std::pair<Value *, Value *> emitFirstFailure(const EmittedCheck &E) {
    if (!E.Step)
      return {Builder.getInt64(0), E.Offset};
    auto [Iteration, Offset] = emitFirstBadIteration(
        Builder, {E.Offset, E.Size, E.Span, E.Step, E.FirstIndex, E.IndexStep,
                  Builder.getInt32(E.Scale)});
    return {Builder.CreateUDiv(Iteration, Builder.getInt64(E.Copies)), Offset};
  }

  EmittedCheck emitCheck(const Check &T, uint32_t Site) {
    const BoundedAccess &Leader = T.leader();
    Value *Offset = T.First ? expand(T.First) : Leader.Bounds.Offset;
    if (T.Begin)
      Offset = Builder.CreateAdd(Offset, Builder.getInt64(T.Begin));
    EmittedCheck E{nullptr,
                   Builder.getInt32(Site),
                   Leader.Bounds.Object,
                   Offset,
                   Leader.Bounds.Size,
                   Leader.Bytes ? Leader.Bytes
                                : Builder.getInt64(T.End - T.Begin),
                   T.Step ? expand(T.Step) : nullptr,
                   Builder.getInt64(0),
                   Builder.getInt64(0)};
    Value *Limit = emitLimit(E);
    E.Passes = emitIsBelow(E.Offset, Limit);
    if (E.Step)
      E.Passes = Builder.CreateAnd(E.Passes, emitLaterIterations(T, E, Limit));
    if (T.Index) {
      E.FirstIndex = expand(T.Index->First);
      E.IndexStep = expand(T.Index->Step);
      E.Copies = T.Copies;
      E.Scale = T.Index->Scale;
      E.Passes = Builder.CreateAnd(E.Passes, emitIndexFits(T, E));
    }
    E.HasFixedSize = !Leader.Bytes;
    if (Leader.Bytes)
      E.Passes =
          Builder.CreateLogicalOr(Builder.CreateIsNull(E.Span), E.Passes);
    return E;
  }

  /// The arguments of the fault that the program would have reached first.
  SmallVector<Value *, 5> chooseFirstFailure(ArrayRef<EmittedCheck> Checks) {
    bool HasIterations =
        any_of(Checks, [](const EmittedCheck &E) { return E.Step; });
    SmallVector<Value *, 5> Chosen;
    Value *ChosenIteration = nullptr;
    for (const EmittedCheck &E : reverse(Checks)) {
      auto [Iteration, Offset] = emitFirstFailure(E);
      // The site has the size of the access, unless that varies.
      Value *Bytes = E.HasFixedSize ? Builder.getInt64(0) : E.Span;
      SmallVector<Value *, 5> These{E.Site, E.Object, Offset, E.Size, Bytes};
      Value *IsLater = E.Passes;
      if (HasIterations && Checks.size() > 1) {
        Iteration = Builder.CreateSelect(E.Passes, Builder.getInt64(UINT64_MAX),
                                         Iteration);
        if (ChosenIteration) {
          IsLater = Builder.CreateICmpUGT(Iteration, ChosenIteration);
          Iteration = Builder.CreateSelect(IsLater, ChosenIteration, Iteration);
        }
        ChosenIteration = Iteration;
      }
      for (auto [Old, New] : zip_first(Chosen, These))
        if (Old != New)
          New = Builder.CreateSelect(IsLater, Old, New);
      Chosen = These;
    }
    return Chosen;
  }

  FaultPolicy Policy;
  SiteTable &Sites;
  ScalarEvolution &SE;
  SCEVExpander Expander;
  IRBuilder<> Builder;
  Value *Lease;
};
} // namespace

bool bounds::instrument(Function &F, const BoundsSupply &Supply,
                        FaultPolicy Policy, SiteTable &Sites, LocalNames &Names,
                        FunctionAnalysisManager &FAM, Printer *Print) {
  assert((Policy.Kind != Handler::Warpgroup || !Policy.CanStopAlone) &&
         "such kernels wait, and that handler cannot exit");
  SmallVector<Access> Unsettled;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    for (Instruction &I : *Block)
      append_range(Unsettled, accessesToCheck(I).Known);

  remarkOnVerdicts(F);
  size_t SizeBefore = F.getInstructionCount();
  auto &DT = FAM.getResult<DominatorTreeAnalysis>(F);
  auto &Loops = FAM.getResult<LoopAnalysis>(F);
  ShadowBounds Shadows(F, Supply, DT, Sites, Names);
  Shadows.supplyCalls();
  std::vector<BoundedAccess> Accesses;
  for (const Access &A : Unsettled)
    if (std::optional<Shadow> S = Shadows.of(addressOf(A)))
      Accesses.push_back({A, *S, emitSize(A, Loops)});
  if (Print)
    Print->accesses(F, Accesses);
  if (Accesses.empty())
    return F.getInstructionCount() != SizeBefore;

  for (Loop *L : Loops.getLoopsInPreorder())
    if (!L->getLoopPreheader())
      InsertPreheaderForLoop(L, &DT, &Loops, nullptr, /*PreserveLCSSA=*/false);
  auto &SE = FAM.getResult<ScalarEvolutionAnalysis>(F);
  FunctionAnalyses Analyses{DT, Loops, SE, FAM.getResult<AAManager>(F)};
  std::vector<Batch> Batches = planChecks(Accesses, Analyses);
  if (!F.hasOptNone())
    planDeferrals(Batches, Accesses, Analyses);
  remarkOnPlan(F, Accesses, Batches);
  if (Print)
    Print->plan(Accesses, Batches);

  // The analyses hold until the first block is split.
  CheckEmitter Emitter(F, Policy, Sites, SE);
  std::vector<SmallVector<EmittedCheck, 2>> Emitted;
  Emitted.reserve(Batches.size());
  for (const Batch &B : Batches)
    Emitted.push_back(Emitter.emitChecks(B));
  Emitter.finishChecks();
  for (auto [B, Checks] : zip_equal(Batches, Emitted))
    Emitter.emitBranch(B, Checks);
  return true;
}
