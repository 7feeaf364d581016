//===- Instrument.cpp - Putting the checks into one function --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/Instrument.h"
#include "Bounds/EnclosingWord.h"
#include "Bounds/Instrument/CheckPlan.h"
#include "Bounds/Instrument/EmittedCheck.h"
#include "Bounds/Instrument/Recovery.h"
#include "Bounds/Instrument/Skipping.h"
#include "Bounds/Instrument/WindowFlag.h"
#include "Bounds/Preserve/IndexWitness.h"
#include "Bounds/Printer.h"
#include "Bounds/Report/Remarks.h"
#include "Bounds/Verdicts.h"
#include "Kernel/SiteTable.h"
#include "NVPTX/Target.h"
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
  bool HasOddSize = A.hasAlignedSize() && !isAligned(A.Alignment, A.Size.Bytes);
  if (A.Size.isConstant() && !A.isConditional() && !HasOddSize &&
      A.Size.Bytes < Small && -Small < A.Displacement && A.Displacement < Small)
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
  if (A.Lanes < 32)
    Bytes = Builder.CreateSelect(
        Builder.CreateICmpULT(
            Builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_laneid, {}),
            Builder.getInt32(A.Lanes)),
        Bytes, Builder.getInt64(0));
  bool HasMoved = false;
  if (Loop *L = Loops.getLoopFor(A.instruction()->getParent()))
    L->makeLoopInvariant(Bytes, HasMoved);
  return Bytes;
}

/// Programs reach another block of the cluster by changing the bits above the
/// 24 of a shared address.
static Value *emitOffsetInBlock(const Access &A, Value *Offset) {
  if (!A.IsInCluster)
    return Offset;
  IRBuilder<> Builder(A.instruction());
  return Builder.CreateSExt(Builder.CreateTrunc(Offset, Builder.getIntNTy(24)),
                            Offset->getType());
}

/// Returns the address of \p A without its constant offset, which becomes a
/// part of the displacement. The optimiser hoists each such address out of its
/// loop, and the back end folds it into the access again, which it cannot for a
/// check.
static Value *takeDisplacement(Access &A) {
  const DataLayout &DL = A.instruction()->getDataLayout();
  Value *Address = addressOf(A);
  while (Origins::derive(Address).Kind == Derivation::Element &&
         isInt<24>(A.Displacement) && !A.IsInCluster) {
    auto *Element = cast<GEPOperator>(Address);
    APInt Added(DL.getIndexTypeSizeInBits(Element->getType()), 0);
    if (!Element->accumulateConstantOffset(DL, Added) ||
        !Added.isSignedIntN(24))
      break;
    A.Displacement += Added.getSExtValue();
    Address = Element->getPointerOperand();
  }
  return Address;
}

namespace {
using EC = EmittedCheck;
constexpr CheckPart ReportedParts[] = {&EC::Site, &EC::Object, &EC::FailsAt,
                                       &EC::Size, &EC::Bytes,  &EC::Phase};
// What each step of a confirmation reads.
constexpr CheckPart AskedParts[] = {&EC::Address, &EC::Offset, &EC::Size,
                                    &EC::MayBeStale};
constexpr CheckPart RepeatedParts[] = {
    &EC::Size,      &EC::MayBeStale,      &EC::Span,       &EC::Step,
    &EC::IndexFits, &EC::LaterIterations, &EC::WrapsAbove, &EC::IsAligned};
constexpr CheckPart FailedParts[] = {
    &EC::Site,      &EC::Object,    &EC::Offset,     &EC::Size,      &EC::Span,
    &EC::Bytes,     &EC::Step,      &EC::FirstIndex, &EC::IndexStep, &EC::Scale,
    &EC::BytesStep, &EC::IsAligned, &EC::OddStep,    &EC::Phase};

class CheckEmitter {
public:
  CheckEmitter(Function &F, FaultPolicy Policy, SiteTable &Sites,
               Value *TableVersion, SpillArea &Spills,
               const FunctionAnalyses &Analyses)
      : Policy(Policy), Sites(Sites), TableVersion(TableVersion),
        Spills(Spills), SE(Analyses.SE), Loops(Analyses.Loops),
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

  void emitBranch(const Batch &B, ArrayRef<EmittedCheck> Checks,
                  WindowFlag &InWindows, Skipper *Skips) {
    Value *Flag = Skips ? Skips->flagOf(B.Checks.front().leader().A) : nullptr;
    Instruction *Before =
        B.isWindowed() ? InWindows.emitDetour(*B.Before) : B.Before;
    // A frame of over a kilobyte makes the driver reserve more for all threads.
    constexpr size_t MaxSpilledWalks = 4;
    if (any_of(Checks, std::mem_fn(&EmittedCheck::Anchor)) &&
        B.Checks.front().First)
      for (; Checks.size() > MaxSpilledWalks;
           Checks = Checks.drop_front(MaxSpilledWalks))
        emitBranch(Before, Checks.take_front(MaxSpilledWalks));
    if (!B.IsDeferred)
      return emitBranch(Before, Checks, Flag);
    EmittedCheck E = Checks.front();
    DeferredCheck Later = defer(B, E.Passes, E.Offset);
    Builder.SetInsertPoint(Later.Before);
    E.Offset = Later.Offset;
    E.Passes = Builder.CreateAnd(Builder.CreateICmpULT(E.Offset, emitLimit(E)),
                                 E.IsAligned);
    emitBranch(Later.Before, E);
  }

private:
  /// With a \p Flag, a thread that fails sets that and goes on.
  void emitBranch(Instruction *Before, ArrayRef<EmittedCheck> Checks,
                  Value *Flag = nullptr) {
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
    EmittedCheck E = any_of(Checks, std::mem_fn(&EmittedCheck::Anchor))
                         ? emitConfirmation(to_vector(Checks), *Rest)
                         : chooseFirstFailure(Checks);
    Value *Arguments[] = {E.Site, E.Object, E.FailsAt,
                          E.Size, E.Bytes,  E.Phase};
    // A block that all checks shared would be where ptxas lets the lanes of a
    // warp meet again, and no longer after each loop.
    if (!Flag)
      return emitFault(Builder, Arguments, Policy.Kind, Lease);
    emitRecoveredFault(Builder, Arguments, Policy.Kind);
    Builder.CreateStore(Builder.getTrue(), Flag);
    Builder.CreateBr(Rest);
  }

  /// Repeats each check that has failed on the true bounds, and goes on to
  /// \p Rest if all pass. Otherwise it returns the first that fails again.
  ///
  /// They take turns at one call, since ptxas is slow to compile calls.
  EmittedCheck emitConfirmation(SmallVector<EmittedCheck, 2> Checks,
                                BasicBlock &Rest) {
    auto NewBlock = [&](StringRef Name) {
      return BasicBlock::Create(Rest.getContext(), Name, Rest.getParent());
    };
    BasicBlock *First = Builder.GetInsertBlock(), *Fault = NewBlock("fault");
    First->setName("confirm");
    for (EmittedCheck &E : Checks) {
      E.MayBeStale = Builder.getInt1(E.Anchor);
      E.Address = Builder.getInt64(0);
      if (E.Anchor)
        E.Address = Builder.CreateAdd(
            Builder.CreateBitOrPointerCast(E.Anchor, Builder.getInt64Ty()),
            Builder.CreateSub(E.Offset, E.AnchorOffset));
    }
    if (Checks.size() == 1) {
      EmittedCheck &E = Checks.front();
      std::tie(E.Offset, E.Size) =
          emitConfirm(Builder, TableVersion, E.Address, E.Offset, E.Size);
      Builder.CreateCondBr(emitFits(E, emitLimit(E)), &Rest, Fault);
      Builder.SetInsertPoint(Fault);
      return chooseFirstFailure(E);
    }

    Value *Failed = Builder.getInt32(0);
    for (auto [Index, E] : enumerate(Checks))
      Failed =
          Builder.CreateOr(Builder.CreateSelect(E.Passes, Builder.getInt32(0),
                                                Builder.getInt32(1 << Index)),
                           Failed);
    SpilledChecks Spilled(Builder, Spills, Checks,
                          to_vector_of<CheckPart>(concat<const CheckPart>(
                              AskedParts, RepeatedParts, FailedParts)));
    BasicBlock *Turn = NewBlock("confirm.one"), *Done = NewBlock("confirm.all");
    Builder.CreateBr(Turn);

    Builder.SetInsertPoint(Turn);
    PHINode *Pending = Builder.CreatePHI(Failed->getType(), 2, "pending");
    PHINode *Failing = Builder.CreatePHI(Failed->getType(), 2, "failing");
    Value *Index = Builder.CreateBinaryIntrinsic(Intrinsic::cttz, Pending,
                                                 Builder.getTrue());
    EmittedCheck E = Spilled.load(Index, AskedParts);
    // Unknown bounds come back at once.
    auto [Offset, Size] = emitConfirm(
        Builder, TableVersion, E.Address, E.Offset,
        Builder.CreateSelect(E.MayBeStale, E.Size,
                             Shadow::unknown(Rest.getContext()).Size));
    E = Spilled.load(Index, RepeatedParts);
    E.Offset = Offset;
    E.Size = Builder.CreateSelect(E.MayBeStale, Size, E.Size);
    Spilled.storeBounds(Index, E);
    Value *Bit = Builder.CreateShl(Builder.getInt32(1), Index);
    Value *Left = Builder.CreateXor(Pending, Bit);
    Value *Still = Builder.CreateSelect(
        emitFits(E, emitLimit(E)), Builder.CreateXor(Failing, Bit), Failing);
    for (auto [Phi, Next] : {std::pair(Pending, Left), {Failing, Still}}) {
      Phi->addIncoming(Failed, First);
      Phi->addIncoming(Next, Turn);
    }
    Builder.CreateCondBr(Builder.CreateIsNull(Left), Done, Turn);

    Builder.SetInsertPoint(Done);
    Builder.CreateCondBr(Builder.CreateIsNull(Still), &Rest, Fault);
    Builder.SetInsertPoint(Fault);
    if (!E.WalkBits)
      return chooseFirstFailure(
          Spilled.load(Builder.CreateBinaryIntrinsic(Intrinsic::cttz, Still,
                                                     Builder.getTrue()),
                       FailedParts));
    for (auto [Position, Each] : enumerate(Checks)) {
      Each = Spilled.load(Builder.getInt32(Position), FailedParts);
      Each.Passes =
          Builder.CreateIsNull(Builder.CreateAnd(Still, 1 << Position));
    }
    return chooseFirstFailure(Checks);
  }

  uint32_t addSites(const Check &T, ArrayRef<const BoundedAccess *> InOrder) {
    SmallVector<ABI::SiteRecord> All;
    for (Check::Member Each : T.Members) {
      ABI::SiteRecord &Site = All.emplace_back(
          describeSite(Sites, Each.Of->A, Policy.Kind >= Handler::Kernel));
      Site.Displacement = Each.Begin - T.Begin;
      if (T.Aligned) {
        Site.Alignment = Each.Of->Alignment.Needed.value();
        Site.Suspects = Each.Of->Alignment.Suspects;
      }
      if (Each.Of->Bytes)
        Site.Bytes = 0;
      if (Each.Of->Others && T.First && !T.FirstOthers)
        Site.Indexed.Rank = 0;
      Site.Recovers =
          Policy.Recovers == Recovery::AtOnce && canSkip(Each.Of->A);
      Site.CanStopAlone = Site.Recovers || Policy.CanStopAlone;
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
  Value *emitLaterIterations(const EmittedCheck &E, Value *Limit) {
    Value *Iterations = E.LaterIterations;
    // No object is large enough for so short a walk to wrap back into it.
    if (E.WalkBits <= 62)
      return Builder.CreateICmpULT(
          Builder.CreateAdd(E.Offset, Builder.CreateMul(Iterations, E.Step)),
          Limit);

    Value *IsDown = Builder.CreateIsNeg(E.Step);
    Value *Stride =
        Builder.CreateSelect(IsDown, Builder.CreateNeg(E.Step), E.Step);
    Value *Above = Builder.CreateAdd(Limit, Builder.CreateNot(E.Offset));
    Value *Room = Builder.CreateSelect(IsDown, E.Offset, Above);
    if (E.WalkBits <= 64)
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
    // In shared memory, 32 bits can be enough. What is negative is then above
    // any limit.
    Value *Index = nullptr;
    const APInt *Stride = nullptr;
    if (computeKnownBits(Limit, SE.getDataLayout()).countMaxActiveBits() > 31)
      return Builder.CreateICmpULT(Offset, Limit);
    if (match(Offset, m_SExt(m_Value(Index))) &&
        Index->getType()->isIntegerTy(32))
      return Builder.CreateICmpULT(
          Index, Builder.CreateTrunc(Limit, Index->getType()));
    if (!match(Offset, m_Mul(m_ZExtOrSExt(m_Value(Index)), m_APInt(Stride))) ||
        !Index->getType()->isIntegerTy(32) || !Stride->isIntN(16) ||
        Stride->isZero() || isa<Constant>(Limit))
      return Builder.CreateICmpULT(Offset, Limit);
    Value *Count = Builder.CreateUDiv(
        Builder.CreateAdd(Limit, Builder.getInt(*Stride - 1)),
        Builder.getInt(*Stride));
    return Builder.CreateICmpULT(Index,
                                 Builder.CreateTrunc(Count, Index->getType()));
  }

  /// Whether the index is still an `int` in the last iteration.
  Value *emitIndexFits(const EmittedCheck &E) {
    Value *Last = Builder.CreateAdd(
        E.FirstIndex, Builder.CreateMul(E.LaterIterations, E.IndexStep));
    Value *Wrapped = Builder.CreateSExt(
        Builder.CreateTrunc(Last, Builder.getInt32Ty()), Last->getType());
    return Builder.CreateICmpEQ(Wrapped, Last);
  }

  /// The first iteration in which a check before a loop fails, and the offset
  /// there.
  std::pair<Value *, Value *> emitFirstFailure(const EmittedCheck &E) {
    if (!E.WalkBits)
      return {Builder.getInt64(0), E.Offset};
    // In an empty object the first iteration fails. A choice after the call
    // would keep more registers alive across it.
    Value *First = E.Offset, *Size = E.Size;
    if (E.IsAligned != Builder.getTrue())
      Size = Builder.CreateSelect(E.IsAligned, Size, Builder.getInt64(0));
    bool MayStepOff = !match(E.OddStep, m_Zero());
    if (MayStepOff)
      First = Builder.CreateAdd(
          First,
          Builder.CreateSelect(E.IsAligned, Builder.getInt64(0), E.OddStep));
    auto [Iteration, Offset] =
        emitFirstBadIteration(Builder, {First, Size, E.Span, E.Step,
                                        E.FirstIndex, E.IndexStep, E.Scale});
    Iteration = Builder.CreateUDiv(Iteration, Builder.getInt64(E.Copies));
    if (MayStepOff)
      Iteration = Builder.CreateAdd(
          Iteration, Builder.CreateZExt(Builder.CreateICmpNE(First, E.Offset),
                                        Iteration->getType()));
    return {Iteration, Offset};
  }

  /// Whether an access that is not empty is good in all iterations.
  Value *emitFits(const EmittedCheck &E, Value *Limit) {
    Value *Fits = emitIsBelow(E.Offset, Limit);
    if (E.WalkBits)
      Fits = Builder.CreateAnd(Fits, emitLaterIterations(E, Limit));
    if (E.IndexFits != Builder.getTrue())
      Fits = Builder.CreateAnd(Fits, E.IndexFits);
    if (!match(E.WrapsAbove, m_AllOnes()))
      Fits =
          Builder.CreateOr(Fits, Builder.CreateICmpUGT(E.Size, E.WrapsAbove));
    return E.IsAligned == Builder.getTrue()
               ? Fits
               : Builder.CreateAnd(Fits, E.IsAligned);
  }

  /// Sets the parts of \p E that concern alignment.
  void emitAlignment(EmittedCheck &E, const Check &T) {
    AlignmentNeed Need = T.alignment();
    EmittedAlignment First = bounds::emitAlignment(
        Builder, Need, E.Offset, T.Aligned ? T.Aligned->Begin - T.Begin : 0);
    E.IsAligned = First.IsAligned;
    E.Phase = First.Phase;
    E.OddStep = Builder.getInt64(0);
    auto Require = [&](Value *Condition) {
      E.IsAligned = Builder.CreateAnd(E.IsAligned, Condition);
    };
    if (T.Aligned && T.leader().Bytes && T.leader().A.hasAlignedSize())
      Require(Builder.CreateIsNull(emitLowBits(Builder, E.Span, Need.Needed)));
    if (!T.Step || Need.OnlyPointer ||
        SE.getMinTrailingZeros(T.Step) >= Log2(Need.Needed))
      return;
    E.OddStep = Builder.CreateSelect(E.IsAligned, E.Step, E.OddStep);
    Require(Builder.CreateOr(
        Builder.CreateIsNull(emitLowBits(Builder, E.Step, Need.Needed)),
        Builder.CreateIsNull(E.LaterIterations)));
  }

  /// Sets the parts of \p E that come from \p Index.
  void emitIndex(EmittedCheck &E, const NarrowIndex &Index) {
    E.FirstIndex = expand(Index.First);
    if (!Index.IsSigned)
      E.FirstIndex =
          Builder.CreateAdd(E.FirstIndex, Builder.getInt64(INT32_MIN));
    E.IndexStep = expand(Index.Step);
    E.Scale = Builder.getInt32(Index.Scale);
    E.IndexFits = emitIndexFits(E);
    if (Index.IsSigned)
      return;
    Value *Stride = Builder.CreateBinaryIntrinsic(Intrinsic::abs, E.Step,
                                                  Builder.getFalse());
    Value *Jump =
        Builder.CreateSub(Builder.getInt64(Index.Scale << 32), Stride);
    E.WrapsAbove = Builder.CreateSelect(E.IndexFits, E.WrapsAbove, Jump);
  }

  EmittedCheck emitCheck(const Check &T, uint32_t Site) {
    const BoundedAccess &Leader = T.leader();
    Value *Zero = Builder.getInt64(0);
    EmittedCheck E{};
    E.Site = Builder.getInt32(Site);
    E.Object = Leader.Bounds.Object;
    E.Offset = T.First ? expand(T.First) : Leader.Bounds.Offset;
    if (T.Begin)
      E.Offset = Builder.CreateAdd(E.Offset, Builder.getInt64(T.Begin));
    if (T.IsNarrow)
      E.Offset = Builder.CreateSExt(
          Builder.CreateTrunc(E.Offset, Builder.getInt32Ty()), Zero->getType());
    E.Size = Leader.Bounds.Size;
    E.Span = Leader.Bytes ? Leader.Bytes : Builder.getInt64(T.End - T.Begin);
    E.Bytes = Leader.Bytes                ? Leader.Bytes
              : T.FirstOthers             ? expand(T.FirstOthers)
              : Leader.Others && !T.First ? Leader.Others
                                          : Zero;
    E.BytesStep = T.OthersStep ? expand(T.OthersStep) : Zero;
    E.Step = T.Step ? expand(T.Step) : Zero;
    E.LaterIterations = T.Step ? expand(T.LaterIterations) : Zero;
    E.FirstIndex = E.IndexStep = Zero;
    E.Scale = Builder.getInt32(0);
    E.IndexFits = Builder.getTrue();
    E.WrapsAbove = Builder.getInt64(UINT64_MAX);
    if (T.Index)
      emitIndex(E, *T.Index);
    E.Anchor = Leader.Bounds.Anchor;
    E.AnchorOffset = Leader.Bounds.AnchorOffset;
    if (T.Step)
      E.WalkBits = SE.getUnsignedRangeMax(T.LaterIterations).getActiveBits() +
                   SE.getSignedRange(T.Step).getMinSignedBits();
    E.Copies = T.Copies;
    emitAlignment(E, T);
    Value *Limit = emitLimit(E);
    for (Value *Part : {Limit, E.IsAligned}) {
      Loop *L = Loops.getLoopFor(Builder.GetInsertBlock());
      for (bool HasMoved = false; L && L->makeLoopInvariant(Part, HasMoved);)
        L = L->getParentLoop();
    }
    E.Passes = T.IsInBounds ? E.IsAligned : emitFits(E, Limit);
    if (Leader.Bytes)
      E.Passes =
          Builder.CreateLogicalOr(Builder.CreateIsNull(E.Span), E.Passes);
    return E;
  }

  /// The ReportedParts of the failed check that the program would have reached
  /// first.
  EmittedCheck chooseFirstFailure(ArrayRef<EmittedCheck> Checks) {
    bool HasIterations = any_of(Checks, std::mem_fn(&EmittedCheck::WalkBits));
    std::optional<EmittedCheck> Chosen;
    Value *ChosenIteration = nullptr;
    for (EmittedCheck E : reverse(Checks)) {
      Value *Iteration = nullptr, *IsLater = E.Passes;
      std::tie(Iteration, E.FailsAt) = emitFirstFailure(E);
      if (!match(E.OddStep, m_Zero()))
        E.Phase = emitMovedPhase(Builder, E.Phase,
                                 Builder.CreateSub(E.FailsAt, E.Offset));
      if (!match(E.BytesStep, m_Zero()))
        E.Bytes = Builder.CreateAdd(E.Bytes,
                                    Builder.CreateMul(Iteration, E.BytesStep));
      if (HasIterations && Checks.size() > 1) {
        Iteration = Builder.CreateSelect(E.Passes, Builder.getInt64(UINT64_MAX),
                                         Iteration);
        if (ChosenIteration) {
          IsLater = Builder.CreateICmpUGT(Iteration, ChosenIteration);
          Iteration = Builder.CreateSelect(IsLater, ChosenIteration, Iteration);
        }
        ChosenIteration = Iteration;
      }
      for (CheckPart Part : ReportedParts)
        if (Chosen && *Chosen.*Part != E.*Part)
          E.*Part = Builder.CreateSelect(IsLater, *Chosen.*Part, E.*Part);
      Chosen = E;
    }
    return *Chosen;
  }

  FaultPolicy Policy;
  SiteTable &Sites;
  Value *TableVersion;
  SpillArea &Spills;
  ScalarEvolution &SE;
  const LoopInfo &Loops;
  SCEVExpander Expander;
  IRBuilder<> Builder;
  Value *Lease;
};
} // namespace

/// Whether \p F may be handed the zero of another function's fault.
static bool sharesValues(Function &F) {
  return !isKernel(F) || any_of(instructions(F), [](Instruction &I) {
    auto *Call = dyn_cast<CallBase>(&I);
    return Call && !Call->isInlineAsm() && !isa<IntrinsicInst>(Call);
  });
}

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
  AlignmentNeeds Alignments(F, Shadows, Sites, Names);
  std::vector<BoundedAccess> Accesses;
  for (Access &A : Unsettled) {
    if (std::optional<Shadow> Axis = Shadows.ofIndex(*A.instruction())) {
      Accesses.push_back(
          {A, *Axis, nullptr, readIndexWitness(*A.instruction())->Others});
      continue;
    }
    Access Whole = A;
    Value *Base = takeDisplacement(A);
    std::optional<Shadow> S = Shadows.of(Base);
    if (!S)
      continue;
    AlignmentNeed Need = Alignments.of(Whole, Base);
    if (Need.Needed == 1 && verdictOf(*A.instruction()) == Verdict::InBounds)
      continue;
    S->Offset = emitOffsetInBlock(A, emitCheckedOffset(A, S->Offset));
    Accesses.push_back({A, *S, emitSize(A, Loops), nullptr, Need});
  }
  if (Print)
    Print->accesses(F, Accesses);
  WindowFlag InWindows(F, Shadows);
  SpillArea Spills;
  bool Skips = Policy.Recovers == Recovery::AtOnce;
  if (Accesses.empty() && !(Skips && sharesValues(F))) {
    InWindows.emitComparisons(DT);
    InWindows.finish();
    Shadows.finishProbes(Spills);
    return F.getInstructionCount() != SizeBefore;
  }

  Value *TableVersion =
      any_of(Accesses, [](const BoundedAccess &C) { return C.Bounds.Anchor; })
          ? Shadows.tableVersion()
          : nullptr;
  for (Loop *L : Loops.getLoopsInPreorder())
    if (!L->getLoopPreheader())
      InsertPreheaderForLoop(L, &DT, &Loops, nullptr, /*PreserveLCSSA=*/false);
  auto &SE = FAM.getResult<ScalarEvolutionAnalysis>(F);
  FunctionAnalyses Analyses{DT, Loops, SE, FAM.getResult<AAManager>(F)};
  if (Policy.Recovers == Recovery::AtEnd && canRecover(F, Accesses, Analyses)) {
    remarkOnRecovery(F, Accesses);
    InWindows.emitComparisons(DT);
    emitRecovery(F, Accesses, Analyses, Policy, Sites, TableVersion, Spills);
    InWindows.finish();
    Shadows.finishProbes(Spills);
    return true;
  }
  std::optional<Skipper> Skip;
  if (Skips) {
    Skip.emplace(F, Accesses, Analyses);
    remarkOnSkipping(F, Accesses);
  }
  std::vector<Batch> Batches =
      (Skips ? planSingleChecks : planChecks)(Accesses, Analyses);
  if (!F.hasOptNone() && !Skips)
    planDeferrals(Batches, Accesses, Analyses);
  remarkOnPlan(F, Accesses, Batches);
  if (Print)
    Print->plan(Accesses, Batches);

  // The analyses hold until the first block is split.
  CheckEmitter Emitter(F, Policy, Sites, TableVersion, Spills, Analyses);
  std::vector<SmallVector<EmittedCheck, 2>> Emitted;
  Emitted.reserve(Batches.size());
  for (const Batch &B : Batches)
    Emitted.push_back(Emitter.emitChecks(B));
  Emitter.finishChecks();
  InWindows.emitComparisons(DT);
  for (auto [B, Checks] : zip_equal(Batches, Emitted))
    Emitter.emitBranch(B, Checks, InWindows, Skip ? &*Skip : nullptr);
  InWindows.finish();
  Shadows.finishProbes(Spills);
  if (Skip)
    Skip->finish(Policy.CanStopAlone);
  return F.getInstructionCount() != SizeBefore;
}
