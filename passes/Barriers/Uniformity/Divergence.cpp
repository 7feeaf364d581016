//===- Divergence.cpp - Operations that threads reach unevenly ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Uniformity/Divergence.h"
#include "NVPTX/Target.h"
#include "llvm/ADT/SetOperations.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"
#include <deque>
#include <set>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;
using namespace ptxguard::barriers::varies;

static constexpr uint32_t FullMask = ~0U;

void barriers::forEachContext(FlatModule &Flat,
                              function_ref<void(const CallContext &)> Visit) {
  constexpr size_t MaxContexts = 4;
  std::deque<std::pair<Function *, SmallVector<Variation>>> Pending;
  DenseMap<Function *, std::set<SmallVector<Variation>>> Seen;
  auto Enqueue = [&](Function *F, const SmallVector<Variation> &Arguments) {
    if (Seen[F].size() < MaxContexts && Seen[F].insert(Arguments).second)
      Pending.emplace_back(F, Arguments);
  };
  for (Function *Entry : Flat.entries())
    Enqueue(Entry, SmallVector<Variation>(Entry->arg_size()));
  for (; !Pending.empty(); Pending.pop_front()) {
    Function &F = *Pending.front().first;
    Flat.finish(F);
    ControlFlow Flow(F);
    BlockShape Shape = BlockShape::of(F);
    Uniformity Values(F, Flow, Shape, Pending.front().second);
    Visit({F, Flat, Flow, Shape, Values});
    for (Instruction &I : instructions(F))
      if (Function *Callee = Flat.syncingCallee(I))
        Enqueue(Callee, map_to_vector(cast<CallBase>(I).args(),
                                      [&](Value *V) { return Values.of(V); }));
  }
}

DivergenceCheck::DivergenceCheck(const CallContext &Context)
    : CallContext(Context), Threads(Flow, Shape),
      LibraryMasks(Flow, Shape, /*AssumeFullRow=*/true) {
  for (Instruction &I : instructions(F)) {
    for (const SyncOp &Op : describeCollectiveOps(I))
      Ops[I.getParent()].push_back(Op);
    if (auto Init = describeMBarrierInit(I); Init.second)
      MBarriers.push_back(Init);
    Function *Callee = Flat.syncingCallee(I);
    if (!Callee)
      continue;
    // A call that was not inlined stands for the barriers inside it.
    HasHiddenOps = true;
    if (Flat.hasBlockBarrier(*Callee))
      Ops[I.getParent()].push_back({SyncOp::BlockBarrier, cast<CallBase>(&I)});
  }
}

bool DivergenceCheck::isLibrary(const Instruction &I) const {
  std::optional<CallLevel> Innermost = Flat.innermostLevel(I);
  return Innermost && Innermost->isLibrary();
}

bool DivergenceCheck::isInLibrary(const SyncOp &Op) const {
  return any_of(Flat.chainOf(*Op.Call), [](const CallLevel &Level) {
    return isLibraryFunction(*Level.Site->getFunction());
  });
}

bool DivergenceCheck::waitsForBlock(const SyncOp &Op) const {
  if (Op.Kind != SyncOp::CountedBarrier)
    return !Op.isWarpOp() && Op.Kind != SyncOp::Matrix;
  if (!Op.ThreadCount)
    return false;
  std::optional<int64_t> Count = Values.formOf(Op.ThreadCount).asConstant();
  return Count ? *Count >= Shape.MaxThreads
               : !Shape.HasRows && specialRegister(*Op.ThreadCount) == "ntid.x";
}

Variation DivergenceCheck::scopeOf(const SyncOp &Op) const {
  if (Op.Kind == SyncOp::GridSync)
    return InGrid;
  if (Op.Kind == SyncOp::ClusterBarrier)
    return InCluster;
  return waitsForBlock(Op) ? InBlock : ByLane;
}

/// Whether a library chooses at run time between \p Op and something else, as
/// `thread_group::sync` does by the kind of group. It is trusted to choose
/// well.
bool DivergenceCheck::libraryMaySkip(const SyncOp &Op) const {
  auto HasBarrier = [&](const BasicBlock *Block) {
    return any_of(Ops.lookup(Block), [](const SyncOp &Other) {
      return Other.Kind == SyncOp::BlockBarrier;
    });
  };
  // A choice between two algorithms that both wait for the block is no choice.
  auto WaitsEitherWay = [&](const BasicBlock *Branch) {
    return Op.Kind == SyncOp::BlockBarrier &&
           all_of(successors(Branch), [&](const BasicBlock *Side) {
             return Flow.sideHas(Branch, Side, HasBarrier);
           });
  };
  SmallSetVector<const BasicBlock *, 8> Blocks;
  Blocks.insert(Op.Call->getParent());
  for (size_t Next = 0; Next < Blocks.size(); ++Next)
    for (const BasicBlock *Branch : Flow.controllers(Blocks[Next])) {
      if (!isLibrary(*Branch->getTerminator()))
        continue;
      if (!Flow.leavesLoopAround(Branch, Blocks[Next]) &&
          !WaitsEitherWay(Branch))
        return true;
      Blocks.insert(Branch);
    }
  return false;
}

/// Whether \p Mask names all of an aligned group of 2, 4, 8, 16 or 32 lanes.
static bool isTile(uint32_t Mask) {
  unsigned Size = popcount(Mask);
  return isShiftedMask_32(Mask) && isPowerOf2_32(Size) &&
         countr_zero(Mask) % Size == 0;
}

/// Collects the arrays and registers through which \p Condition differs between
/// lanes; null stands for the thread index. Returns false if there is more to
/// it.
static bool collectInputs(const Value *Condition, const Uniformity &Values,
                          SmallPtrSetImpl<const Value *> &Inputs) {
  SmallSetVector<const Value *, 8> Terms;
  Terms.insert(Condition);
  for (size_t Next = 0; Next < Terms.size(); ++Next) {
    const Value *Term = Terms[Next];
    if (!(Values.of(Term) & ByLane))
      continue;
    if (auto *Load = dyn_cast<LoadInst>(Term))
      Inputs.insert(getUnderlyingObject(Load->getPointerOperand()));
    else if (!specialRegister(*Term).empty())
      Inputs.insert(nullptr);
    else if (isa<BinaryOperator, CastInst, CmpInst, SelectInst>(Term))
      Terms.insert_range(cast<Instruction>(Term)->operand_values());
    else
      return false;
  }
  return true;
}

/// Whether \p Mask was taken before \p Branch, and takes no account of it.
bool DivergenceCheck::predatesBranch(Instruction &Mask,
                                     BasicBlock &Branch) const {
  if (!Flow.Dominators.dominates(&Mask, Branch.getTerminator()))
    return false;
  if (specialRegister(Mask) == "activemask")
    return true;
  SmallVector<SyncOp, 1> Votes = describeSyncOps(Mask);
  SmallPtrSet<const Value *, 4> Asked, Tested;
  // A test of the index alone may well be a test of the lane's bit in the mask.
  return !Votes.empty() && Votes[0].Ballot &&
         collectInputs(Votes[0].Ballot, Values, Asked) &&
         collectInputs(branchCondition(Branch), Values, Tested) &&
         !Tested.contains(nullptr) && !set_intersects(Asked, Tested);
}

/// Whether \p Branch parts a lane that reaches \p Op from one in its mask.
bool DivergenceCheck::splitsMask(BasicBlock &Branch, const SyncOp &Op) {
  BasicBlock *Block = Op.Call->getParent();
  ArrayRef<uint64_t> Masks =
      (isInLibrary(Op) ? LibraryMasks : Threads).valuesOf(Op.Mask);
  if (Op.isWarpOp() && Masks.empty()) {
    auto *Mask = dyn_cast_if_present<Instruction>(Op.Mask);
    return Mask && Flow.Dominators.properlyDominates(&Branch, Block) &&
           predatesBranch(*Mask, Branch);
  }
  ArrayRef<uint64_t> Conditions = Threads.valuesOf(branchCondition(Branch));
  Variation Varies = Values.ofBranch(&Branch);
  ThreadTable::ThreadSet AtBranch = Threads.mayReach(&Branch);
  ThreadTable::ThreadSet Reaching = AtBranch & Threads.mayReach(Block);
  // The ways may join again, as those of `lane == 1 || lane == 2` do.
  auto Arrives = [&](unsigned Thread) {
    return Threads.leads(Thread, &Branch, Block);
  };

  for (unsigned Thread = 0; Thread < Shape.MaxWidth; ++Thread) {
    if (!Reaching[Thread])
      continue;
    uint32_t Mask = Op.isWarpOp() ? Masks[Thread] : FullMask;
    if (Conditions.empty())
      return isTile(Mask) && Varies & (popcount(Mask) - 1);
    unsigned First = alignDown(Thread, WarpSize);
    for (unsigned Other = First;
         Other < std::min(First + WarpSize, Shape.MaxWidth); ++Other)
      if (Mask >> (Other - First) & 1 && AtBranch[Other] &&
          Conditions[Other] != Conditions[Thread] &&
          successorFor(Branch, Conditions[Other]) !=
              successorFor(Branch, Conditions[Thread]) &&
          !(Arrives(Thread) && Arrives(Other)))
        return true;
  }
  return false;
}

/// A counted barrier takes whole warps, from whichever branch.
bool DivergenceCheck::splitsWarp(BasicBlock &Branch, const SyncOp &Op) {
  // `threadIdx.x < producers` divides a block at a bound chosen to suit.
  auto *Compare = dyn_cast<ICmpInst>(branchCondition(Branch));
  if (Compare && Threads.valuesOf(Compare).empty() &&
      all_of(Compare->operands(), [&](Value *V) {
        return !Threads.valuesOf(V).empty() || !(Values.of(V) & InBlock);
      }))
    return false;
  return splitsMask(Branch, Op);
}

static bool mayBeSame(const Value *A, const Value *B) {
  auto *First = dyn_cast_if_present<ConstantInt>(A);
  auto *Second = dyn_cast_if_present<ConstantInt>(B);
  return !First || !Second ||
         APInt::isSameValue(First->getValue(), Second->getValue());
}

/// Since sm_70, threads can meet at different instructions of one kind. CUDA
/// C++ allows that for warp operations, and PTX for its own barriers.
bool DivergenceCheck::meetsElsewhere(BasicBlock &Branch,
                                     const SyncOp &Op) const {
  auto IsPartner = [&](const SyncOp &Other) {
    return Other.Kind == Op.Kind && Other.Mode == Op.Mode &&
           mayBeSame(Other.Mask, Op.Mask) &&
           mayBeSame(Other.BarrierId, Op.BarrierId);
  };

  if (!Op.isWarpOp()) {
    auto *Id = dyn_cast_if_present<ConstantInt>(Op.BarrierId);
    bool IsPlain = Op.Kind == SyncOp::BlockBarrier && Id && Id->isZero();
    bool IsSyncThreads = IsPlain && Op.Aligned && !Op.Call->isInlineAsm();
    bool IsGroupSync =
        Op.Kind == SyncOp::GridSync || (IsPlain && isInLibrary(Op));
    bool PartsLanes = Values.ofBranch(&Branch) & ByLane;
    if (IsSyncThreads || IsGroupSync || (Op.Aligned && PartsLanes))
      return false;
    // Specialised warps take their parts in any arrangement of branches.
    if (Op.BarrierId && !IsPlain && !PartsLanes)
      return any_of(make_second_range(Ops), [&](ArrayRef<SyncOp> InBlock) {
        return any_of(InBlock, [&](const SyncOp &Other) {
          return Other.Call != Op.Call && IsPartner(Other);
        });
      });
  }
  return all_of(successors(&Branch), [&](BasicBlock *Side) {
    return Flow.sideHas(&Branch, Side, [&](const BasicBlock *Block) {
      return any_of(Ops.lookup(Block), IsPartner);
    });
  });
}

/// The variable in which \p Address lies, and how far in; null if unknown.
static std::pair<const Value *, int64_t> placeOf(const Value *Address,
                                                 const DataLayout &Layout) {
  while (Address && Instruction::isCast(Operator::getOpcode(Address)))
    Address = cast<Operator>(Address)->getOperand(0);
  if (!Address || !Address->getType()->isPointerTy())
    return {};
  int64_t Offset = 0;
  auto *Variable = dyn_cast<GlobalVariable>(
      GetPointerBaseWithConstantOffset(Address, Offset, Layout));
  return {Variable, Offset};
}

/// Whether \p V is blockDim.x, or a product of it and the other extents.
static bool isBlockSize(const Value *V) {
  if (isa<CastInst>(V) || Operator::getOpcode(V) == Instruction::Mul)
    return all_of(cast<User>(V)->operand_values(), isBlockSize);
  return specialRegister(*V).starts_with("ntid");
}

/// Whether the `mbarrier` of \p Op counts threads that \p Branch keeps from it.
bool DivergenceCheck::leavesArrivalShort(BasicBlock &Branch, const SyncOp &Op) {
  auto PlaceOf = [&](const Value *V) { return placeOf(V, F.getDataLayout()); };
  auto Place = PlaceOf(Op.BarrierId);
  if (!Place.first || HasHiddenOps || !Op.ThreadCount ||
      Values.formOf(Op.ThreadCount).asConstant() != 1)
    return false;

  // The others may arrive, or drop out, anywhere off this operation's path.
  BasicBlock *Block = Op.Call->getParent();
  auto MayMakeUp = [&](const SyncOp &Other) {
    BasicBlock *At = Other.Call->getParent();
    auto Target = PlaceOf(Other.BarrierId);
    auto HoldsBoth = [&](BasicBlock *Side) {
      return Side->getSinglePredecessor() &&
             Flow.Dominators.dominates(Side, At) &&
             Flow.Dominators.dominates(Side, Block);
    };
    return Other.Kind == SyncOp::Arrival && Other.Call != Op.Call &&
           (!Target.first || Target == Place) &&
           (Other.Predicated || Values.ofControl(At) & InBlock) &&
           !(Other.ThreadCount && any_of(successors(&Branch), HoldsBoth));
  };
  for (ArrayRef<SyncOp> Others : make_second_range(Ops))
    if (any_of(Others, MayMakeUp))
      return false;

  auto Counts = make_filter_range(
      MBarriers, [&](auto Init) { return PlaceOf(Init.first) == Place; });
  return !Counts.empty() && all_of(make_second_range(Counts), [&](Value *N) {
    std::optional<int64_t> Count = Values.formOf(N).asConstant();
    if (!Count)
      return isBlockSize(N) && (Values.ofBranch(&Branch) & ByIndex ||
                                specialRegister(*N).empty());
    // A block has too few warps for that many to be their leaders.
    return *Count >= Shape.MaxThreads ||
           (*Count > MaxBlockThreads / WarpSize && *Count % WarpSize == 0 &&
            Values.ofBranch(&Branch) & ByLane &&
            Threads.valuesOf(branchCondition(Branch)).empty());
  });
}

bool DivergenceCheck::meetsOthers(BasicBlock &Branch, BasicBlock &Side) const {
  return Flow.sideHas(&Branch, &Side, [&](const BasicBlock *Block) {
    return Ops.contains(Block);
  });
}

/// Whether the threads on one side of \p Branch end without meeting others.
bool DivergenceCheck::leadsToExit(BasicBlock &Branch) const {
  if (!isKernel(F))
    return false;
  SmallPtrSet<const BasicBlock *, 4> Seen;
  for (const BasicBlock *After = Flow.meetingPoint(&Branch); After;
       After = After->getSingleSuccessor())
    if (!Seen.insert(After).second || branchCondition(*After) ||
        any_of(*After, std::mem_fn(&Instruction::mayHaveSideEffects)))
      return false;
  return any_of(successors(&Branch),
                [&](BasicBlock *Side) { return !meetsOthers(Branch, *Side); });
}

/// Whether \p Branch is that of an `if` round \p Block, and not of an early
/// return. The two differ only in the order of their blocks, which is that of
/// the source until variables have become registers.
bool DivergenceCheck::encloses(BasicBlock &Branch, BasicBlock &Block) const {
  std::optional<CallLevel> Origin =
      Flat.innermostLevel(*Branch.getTerminator());
  if (!Origin || !isa<BranchInst>(Origin->Site) ||
      none_of(Origin->Site->getFunction()->front(), [](const Instruction &I) {
        return isa<AllocaInst>(I) && isAllocaPromotable(cast<AllocaInst>(&I));
      }))
    return false;
  for (BasicBlock &Next : make_range(Branch.getIterator(), F.end())) {
    if (is_contained(successors(&Branch), &Next) && !meetsOthers(Branch, Next))
      return false;
    if (&Next == &Block)
      return true;
  }
  return false;
}

/// Whether the lane \p Source has the same \p Bits as the lane that computes
/// it, as `lane ^ 1` and `lane / 8 * 8 + k` have those of a group of 8. A term
/// that the group agrees on is trusted to stay within it.
bool DivergenceCheck::keepsBits(const Value &Source, Variation Bits) {
  if (ArrayRef<uint64_t> Lanes = Threads.valuesOf(&Source); !Lanes.empty())
    return none_of(enumerate(Lanes), [&](auto Lane) {
      return (Lane.index() ^ Lane.value()) & Bits;
    });
  return !((Values.formOf(&Source) - IndexForm::index(Bits)).indexBits() &
           Bits);
}

/// Whether \p Op may need the value of a lane that exited at \p Branch. A bound
/// on the index cuts off the last lanes, which a broadcast from lane 0 and a
/// shift upwards never read.
bool DivergenceCheck::mayReadExited(BasicBlock &Branch, const SyncOp &Op) {
  if (Op.Kind != SyncOp::Shuffle)
    return false;
  // Groups of lanes may leave together, and shuffle among themselves. A width
  // that is chosen at run time is trusted to be theirs.
  Variation Parts = Values.ofBranch(&Branch) & crossedBits(Op, Flow);
  if (!Parts || (Op.Clamp && !Values.formOf(Op.Clamp).asConstant()))
    return false;
  if (Op.Mode == SyncOp::FromLane && Op.Lane && keepsBits(*Op.Lane, Parts))
    return false;
  bool ReadsEarlierLanes =
      Op.Mode == SyncOp::Up || (Op.Mode == SyncOp::FromLane && Op.Lane &&
                                Values.formOf(Op.Lane).asConstant() == 0);
  auto *Bound = dyn_cast<ICmpInst>(branchCondition(Branch));
  return !ReadsEarlierLanes || !Bound || Bound->isEquality() ||
         none_of(Bound->operands(),
                 [&](Value *V) { return Values.formOf(V).indexBits(); });
}

/// Whether \p Branch, which varies, keeps from \p Op a thread that it needs.
bool DivergenceCheck::parts(BasicBlock &Branch, const SyncOp &Op) {
  if (Op.Kind == SyncOp::Arrival)
    return leavesArrivalShort(Branch, Op);
  if (Op.Kind == SyncOp::Matrix)
    return splitsMask(Branch, Op);
  if (Op.isWarpOp() ? !splitsMask(Branch, Op)
                    : !waitsForBlock(Op) && !splitsWarp(Branch, Op))
    return false;
  return !meetsElsewhere(Branch, Op);
}

SyncVerdict DivergenceCheck::check(const SyncOp &Op) {
  BasicBlock *Block = Op.Call->getParent();
  Variation Scope = scopeOf(Op);
  Variation Control = Values.ofControl(Block);
  if (Op.Predicated)
    return {Op, Scope, "inline PTX predicates it, so it is not checked"};
  if (!(Control & Scope))
    return {Op, Scope, "all that it waits for reach it together"};
  if (Op.isWarpOp() && Control & ByConvergence)
    return {Op, Scope, "code that asks which lanes are present is trusted"};
  // libcu++ asks in which memory a barrier lies before it arrives.
  if (Op.Kind != SyncOp::Arrival && libraryMaySkip(Op))
    return {Op, Scope, "a library chooses whether it runs, and is trusted"};

  // The innermost branch is blamed, but an exit only if nothing else is.
  constexpr size_t MaxExitsPassed = 16;
  size_t ExitsPassed = 0;
  std::optional<Divergence> Found;
  SmallSetVector<BasicBlock *, 8> Branches(from_range, Flow.controllers(Block));
  for (size_t Next = 0; Next < Branches.size() && ExitsPassed < MaxExitsPassed;
       ++Next) {
    BasicBlock &Branch = *Branches[Next];
    if (Values.ofControl(&Branch) & Scope)
      Branches.insert_range(Flow.controllers(&Branch));
    Variation Varies = Values.ofBranch(&Branch) & Scope;
    if (!Varies || isLibrary(*Branch.getTerminator()) || !parts(Branch, Op))
      continue;

    // These two need even the threads that have exited.
    bool Exits = Op.Kind != SyncOp::Arrival && Op.Kind != SyncOp::Matrix &&
                 leadsToExit(Branch);
    bool EndsLoop = Flow.leavesLoopAround(&Branch, Block);
    Warning Id = Warning::DivergentBarrier;
    if (Op.isWarpOp() || Op.Kind == SyncOp::Matrix)
      Id = Warning::DivergentWarpOp;
    else if (!(Varies & InBlock))
      Id = Warning::UnevenGridSync;
    else if (Exits && !EndsLoop && !encloses(Branch, *Block))
      Id = Warning::ExitBeforeBarrier;

    // A warp does not wait for lanes that have exited.
    bool IsHarmless = Exits && Scope == ByLane && !mayReadExited(Branch, Op);
    bool IsFinal = !IsHarmless && Id != Warning::ExitBeforeBarrier;
    if (IsFinal || (!IsHarmless && !Found))
      Found = {Id, Op, Branch.getTerminator(), EndsLoop,
               Values.explain(branchCondition(Branch),
                              Varies & InBlock ? Varies & InBlock : Varies)};
    if (IsFinal)
      break;
    ++ExitsPassed;
  }
  return {Op, Scope, "no branch of the user's leaves a thread waiting", Found};
}

SmallVector<SyncVerdict, 0> DivergenceCheck::checkOperations() {
  SmallVector<SyncVerdict, 0> All;
  for (const auto &InBlock : make_second_range(Ops))
    for (const SyncOp &Op : InBlock)
      All.push_back(check(Op));
  return All;
}

SmallVector<Shortfall, 0> DivergenceCheck::findShortfalls() {
  if (!isKernel(F) || HasHiddenOps || Shape.HasRows)
    return {};
  SmallVector<SyncOp> Barriers;
  for (const auto &InBlock : make_second_range(Ops))
    copy_if(InBlock, std::back_inserter(Barriers), [](const SyncOp &Op) {
      return Op.Kind == SyncOp::BlockBarrier ||
             Op.Kind == SyncOp::CountedBarrier;
    });

  SmallVector<Shortfall, 0> All;
  DenseMap<const Value *, uint64_t> Arrivals;
  for (const SyncOp &Op : Barriers) {
    auto *Count = dyn_cast_if_present<ConstantInt>(Op.ThreadCount);
    auto *Id = dyn_cast_if_present<ConstantInt>(Op.BarrierId);
    if (!Count || !Id || Op.Predicated)
      continue;
    auto [Known, IsNew] = Arrivals.try_emplace(Id);
    if (IsNew) {
      ThreadTable::ThreadSet Reaching;
      for (const SyncOp &Other : Barriers)
        if (mayBeSame(Other.BarrierId, Id))
          Reaching |= Threads.mayReach(Other.Call->getParent());
      // A warp counts in full if any of its lanes arrives.
      for (; Reaching.any(); Reaching >>= WarpSize)
        if ((Reaching & ThreadTable::ThreadSet(FullMask)).any())
          Known->second += WarpSize;
    }
    if (Known->second && Known->second < Count->getLimitedValue())
      All.push_back({Op, Count->getLimitedValue(), Known->second});
  }
  return All;
}

SmallVector<Outsider, 0> DivergenceCheck::findOutsiders() {
  SmallVector<Outsider, 0> All;
  std::optional<DenseMap<const BasicBlock *, ThreadTable::ThreadSet>> Reaching;
  for (const auto &[Block, InBlock] : Ops)
    for (const SyncOp &Op : InBlock) {
      // Where rows are shorter than a warp, a branch on the row picks lanes.
      if (!isKernel(F) || !Op.Mask || Op.Predicated ||
          Values.formOf(Op.Mask).asConstant() == -1 ||
          Values.ofControl(Block) & (ByRow | ByConvergence) || isInLibrary(Op))
        continue;
      if (!Reaching)
        Reaching = Threads.findWitnesses(F, Values);
      ThreadTable::ThreadSet Here = (*Reaching)[Block];
      // 0xffff is right for a block of 16, unless the kernel tells of more.
      bool MayBeNarrow = Shape.MaxWidth == MaxBlockThreads &&
                         (~Here & ThreadTable::ThreadSet(FullMask)).none();
      for (auto [Thread, Mask] : enumerate(Threads.valuesOf(Op.Mask))) {
        unsigned Lane = Thread % WarpSize;
        if (!Here[Thread] || Mask >> Lane & 1)
          continue;
        if (!MayBeNarrow || !isMask_32(Mask) || !isTile(Mask))
          All.push_back({Op, Lane, uint32_t(Mask)});
        break;
      }
    }
  return All;
}
