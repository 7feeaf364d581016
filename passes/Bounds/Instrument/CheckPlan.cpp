//===- CheckPlan.cpp - Where to check what --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/CheckPlan.h"
#include "Bounds/Instrument/OffsetForms.h"
#include "Bounds/Preserve/IndexWitness.h"
#include "Bounds/Verdicts.h"
#include "Bounds/Windows.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/SyncOps.h"
#include "NVPTX/Target.h"
#include "Support/Markers.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

bool bounds::mayStop(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call || Call->willReturn())
    return false;
  if (Call->isInlineAsm())
    return any_of(inlinePTXOf(I), std::mem_fn(&PTXStatement::mayStop));
  return !isa<IntrinsicInst>(Call) || Call->doesNotReturn();
}

bool bounds::mayStopIn(const Loop &L) {
  return any_of(L.blocks(),
                [](BasicBlock *Block) { return any_of(*Block, mayStop); });
}

/// Threads that fail on either side of a barrier should fail in that order.
static bool endsSegment(Instruction &I) { return mayStop(I) || isBarrier(I); }

static bool isSharedVariable(const Value *Pointer) {
  const auto *Variable = dyn_cast<GlobalVariable>(getUnderlyingObject(Pointer));
  return Variable &&
         Variable->getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED;
}

const Argument *bounds::kernelParameterOf(const Value *Pointer) {
  const auto *Parameter = dyn_cast<Argument>(getUnderlyingObject(Pointer));
  return Parameter && isKernel(*Parameter->getParent()) ? Parameter : nullptr;
}

Check Check::of(const BoundedAccess &C) {
  int64_t Begin = C.A.Displacement, Bytes = C.Bytes ? 0 : C.A.Size.Bytes;
  Check T{{{&C, Begin}}, Begin, Begin + Bytes};
  if (C.Alignment.Needed > 1)
    T.Aligned = T.Members.front();
  T.IsInBounds = verdictOf(*C.A.instruction()) == Verdict::InBounds;
  return T;
}

bool Check::isWindowed() const {
  return all_of(Members, [](Member Each) {
    return bounds::isWindowed(*Each.Of->A.instruction());
  });
}

namespace {
class Planner {
public:
  explicit Planner(const FunctionAnalyses &Analyses)
      : Analyses(Analyses), SE(Analyses.SE), Forms(SE) {}

  /// Plans accesses that all run if the first does.
  void planSegment(ArrayRef<BoundedAccess> Accesses) {
    SmallVector<Check, 8> InPlace;
    for (Check &T : group(Accesses)) {
      T.IsInBounds |= isAlwaysTrue(T) || isImplied(T);
      if (Instruction *Earlier = T.Aligned ? whatAligns(T) : nullptr) {
        T.Aligned.reset();
        for (Check::Member Each : T.Members)
          AlignedBy[Each.Of->A.instruction()] = Earlier;
      }
      if (T.IsInBounds && !T.Aligned)
        continue;
      T.IsNarrow = rangeOf(T).getMinSignedBits() <= 32;
      bool IsHoisted = hoist(T);
      if (!IsHoisted)
        InPlace.push_back(T);
      // A guard may keep the access, and so its check, from happening.
      if (T.Aligned && !T.leader().Bytes) {
        auto [Key, Constant] = alignedBy(T);
        PassedAlignments[Key].push_back({T.Aligned->Of->Alignment.Needed,
                                         Constant, T.leader().A.instruction(),
                                         IsHoisted});
      }
      auto [Base, Constant] = Forms.of(T.leader().Bounds.Offset);
      if (!T.leader().Bytes)
        Passed[{Base, T.leader().Bounds.Size}].push_back(
            {Constant + T.Begin, Constant + T.End, blockOf(T)});
    }
    schedule(InPlace);
  }

  void planAlone(const BoundedAccess &C) {
    Check T = Check::of(C);
    T.IsInBounds |= isAlwaysTrue(T);
    if (!T.IsInBounds || T.Aligned)
      Batches.push_back({C.A.instruction(), {}, {T}});
  }

  std::vector<Batch> Batches;

private:
  /// How far back to look for a check to share, which keeps the time linear.
  static constexpr size_t Window = 32;
  /// The offsets of a batch are all in registers at its branch.
  static constexpr size_t MaxBatch = 8;

  /// Bytes [Begin, End) from a base are in bounds once Block has run.
  struct PassedCheck {
    int64_t Begin, End;
    BasicBlock *Block;
  };

  /// A pointer plus a base, if any, and Constant is aligned at the access At.
  struct PassedAlignment {
    Align Needed;
    int64_t Constant;
    Instruction *At;
    bool IsHoisted;
  };
  using AlignmentKey = std::tuple<Value *, Value *, const SCEV *>;

  static BasicBlock *blockOf(const Check &T) {
    return T.leader().A.instruction()->getParent();
  }

  /// Adds to \p T the access of \p Alone, whose offset lies \p Distance
  /// further. Fails unless one check of alignment will do for both.
  static bool join(Check &T, const Check &Alone, int64_t Distance) {
    Check::Member New{&Alone.leader(), Alone.Begin + Distance};
    if (Alone.Aligned) {
      const AlignmentNeed &Own = New.Of->Alignment;
      const AlignmentNeed *Held =
          T.Aligned ? &T.Aligned->Of->Alignment : nullptr;
      if (Held && (Own.Pointer != Held->Pointer ||
                   Own.PointerOffset != Held->PointerOffset ||
                   !isAligned(std::min(Own.Needed, Held->Needed),
                              New.Begin - T.Aligned->Begin)))
        return false;
      if (!Held || Own.Needed > Held->Needed)
        T.Aligned = New;
    }
    T.Members.push_back(New);
    T.Begin = std::min(T.Begin, New.Begin);
    T.End = std::max(T.End, Alone.End + Distance);
    T.IsInBounds &= Alone.IsInBounds;
    return true;
  }

  SmallVector<Check, 8> group(ArrayRef<BoundedAccess> Accesses) {
    SmallVector<Check, 8> Checks;
    DenseMap<std::tuple<const SCEV *, Value *, Value *, Value *>, size_t>
        ByBase;
    for (const BoundedAccess &C : Accesses) {
      Check Alone = Check::of(C);
      OffsetForm Own = Forms.of(C.Bounds.Offset);
      size_t Index = Checks.size();
      if (!C.Bytes)
        Index =
            ByBase
                .try_emplace(
                    {Own.Base, C.Bounds.Size, C.Bounds.Object, C.Others}, Index)
                .first->second;
      if (Index == Checks.size() ||
          !join(Checks[Index], Alone,
                Own.Constant -
                    Forms.of(Checks[Index].leader().Bounds.Offset).Constant))
        Checks.push_back(Alone);
    }
    return Checks;
  }

  /// Where \p T can start.
  ConstantRange rangeOf(const Check &T) {
    Value *Offset = T.leader().Bounds.Offset;
    return Forms.rangeOf(Forms.of(Offset))
        .intersectWith(SE.getSignedRange(SE.getSCEV(Offset)))
        .add(APInt(64, T.Begin, /*isSigned=*/true));
  }

  bool isAlwaysTrue(const Check &T) {
    auto *Size = dyn_cast<ConstantInt>(T.leader().Bounds.Size);
    return Size && !T.leader().Bytes &&
           ABI::Bounds{rangeOf(T).getUnsignedMax().getZExtValue(),
                       Size->getZExtValue()}
               .holds(T.End - T.Begin);
  }

  /// An object has no holes, so two checks cover all that lies between them.
  bool isImplied(const Check &T) {
    if (T.leader().Bytes)
      return false;
    auto [Base, Constant] = Forms.of(T.leader().Bounds.Offset);
    bool HasBelow = false, HasAbove = false;
    for (const PassedCheck &P :
         ArrayRef(Passed[{Base, T.leader().Bounds.Size}]).take_back(Window))
      if (Analyses.DT.dominates(P.Block, blockOf(T))) {
        HasBelow |= P.Begin <= Constant + T.Begin;
        HasAbove |= Constant + T.End <= P.End;
      }
    return HasBelow && HasAbove;
  }

  std::pair<AlignmentKey, int64_t> alignedBy(const Check &T) {
    const AlignmentNeed &Need = T.Aligned->Of->Alignment;
    if (Need.OnlyPointer)
      return {{Need.Pointer, nullptr, nullptr}, 0};
    auto [Base, Constant] = Forms.of(T.leader().Bounds.Offset);
    return {{Need.Pointer, Need.PointerOffset, Base},
            Constant + T.Aligned->Begin};
  }

  /// An earlier access whose check of alignment covers \p T, if any.
  Instruction *whatAligns(const Check &T) {
    auto [Key, Constant] = alignedBy(T);
    Align Needed = T.Aligned->Of->Alignment.Needed;
    BasicBlock *Block = blockOf(T);
    // A check in a loop of one block may be deferred.
    bool MayDefer = is_contained(successors(Block), Block);
    if (T.leader().Bytes && T.leader().A.hasAlignedSize())
      return nullptr;
    for (const PassedAlignment &P :
         ArrayRef(PassedAlignments[Key]).take_back(Window))
      if (P.Needed >= Needed && isAligned(Needed, Constant - P.Constant) &&
          (P.IsHoisted || P.At->getParent() != Block || !MayDefer) &&
          Analyses.DT.dominates(P.At->getParent(), Block))
        return P.At;
    return nullptr;
  }

  bool hoist(Check T) {
    BasicBlock *Block = hoistCheck(T, Analyses, StopsIn);
    if (!Block)
      return false;
    auto [Open, IsNew] = BeforeLoop.try_emplace({Block, T.isWindowed()});
    if (IsNew || Batches[Open->second].Checks.size() == 2 * MaxBatch) {
      Open->second = Batches.size();
      Batches.push_back({Block->getTerminator(), {}, {}});
    }
    Batches[Open->second].Checks.push_back(T);
    return true;
  }

  /// Whether \p I orders nothing, and leaves alone what \p Load reads.
  bool writesElsewhere(Instruction &I, LoadInst &Load) {
    auto *Store = dyn_cast<StoreInst>(&I);
    auto *Update = dyn_cast<AtomicRMWInst>(&I);
    if (!(Store && Store->isSimple()) &&
        !(Update && !Update->isVolatile() &&
          Update->getOrdering() == AtomicOrdering::Monotonic))
      return false;
    MemoryLocation Written = MemoryLocation::get(&I);
    // A kernel's parameter cannot point into shared memory.
    return Analyses.AA.isNoAlias(Written, MemoryLocation::get(&Load)) ||
           (isSharedVariable(Written.Ptr) &&
            kernelParameterOf(Load.getPointerOperand()));
  }

  /// Whether a later load may need the check of \p I and not use its result.
  /// Unrolling replaces one that moves with a loop by the index itself.
  bool mayRelyOn(Instruction &I) {
    return isIndexWitness(I) && Unchecked.contains(&I) &&
           SE.containsAddRecurrence(SE.getSCEV(&I));
  }

  bool canMoveLoad(LoadInst &Load, Instruction &Before) {
    if (!Load.isSimple() || Unchecked.contains(&Load) ||
        Unchecked.contains(AlignedBy.lookup(&Load)))
      return false;
    unsigned Distance = 0;
    return all_of(make_range(Before.getIterator(), Load.getIterator()),
                  [&](Instruction &I) {
                    if (++Distance > 256 || mayRelyOn(I))
                      return false;
                    return !I.mayWriteToMemory() || isWitness(I) ||
                           isAccessMarker(I) || writesElsewhere(I, Load);
                  });
  }

  /// Adds to \p Plan what must move for \p V to be known at \p Before.
  bool planMove(Value *V, Instruction &Before,
                SmallSetVector<Instruction *, 16> &Plan, unsigned Depth = 0) {
    auto *I = dyn_cast<Instruction>(V);
    if (!I || I->getParent() != Before.getParent() || I->comesBefore(&Before) ||
        AlreadyMoved.contains(I) || Plan.contains(I))
      return true;
    if (I == &Before || Depth > 16)
      return false;
    auto *Load = dyn_cast<LoadInst>(I);
    if (Load ? !canMoveLoad(*Load, Before)
        : isIndexWitness(*I)
            ? Unchecked.contains(I)
            : I->mayReadOrWriteMemory() || !isSafeToSpeculativelyExecute(I))
      return false;
    if (!all_of(I->operands(), [&](Value *Part) {
          return planMove(Part, Before, Plan, Depth + 1);
        }))
      return false;
    Plan.insert(I);
    return true;
  }

  bool joinBatch(const Check &T, Batch &B) {
    const BoundedAccess &Leader = T.leader();
    if (T.isWindowed() != B.isWindowed())
      return false;
    SmallSetVector<Instruction *, 16> Plan;
    AlignmentNeed Need = T.alignment();
    for (Value *Needed :
         {Need.Pointer, Need.PointerOffset, Leader.Bounds.Offset,
          Leader.Bounds.Size, Leader.Bounds.Object, Leader.Bytes, Leader.Others,
          Leader.Bounds.Anchor, Leader.Bounds.AnchorOffset})
      if (Needed && !planMove(Needed, *B.Before, Plan))
        return false;
    append_range(B.Moved, Plan);
    AlreadyMoved.insert_range(Plan);
    B.Checks.push_back(T);
    return true;
  }

  void schedule(ArrayRef<Check> Checks) {
    for (const Check &T : Checks)
      for (Check::Member Each : T.Members)
        Unchecked.insert(Each.Of->A.instruction());
    BitVector IsPlaced(Checks.size());
    for (size_t First = 0; First < Checks.size(); ++First) {
      if (IsPlaced[First])
        continue;
      Batch B{Checks[First].leader().A.instruction(), {}, {Checks[First]}};
      for (size_t Next = First + 1;
           Next < std::min(Checks.size(), First + Window) &&
           B.Checks.size() < MaxBatch;
           ++Next)
        if (!IsPlaced[Next] && joinBatch(Checks[Next], B))
          IsPlaced.set(Next);
      for (const Check &T : B.Checks)
        for (Check::Member Each : T.Members)
          Unchecked.erase(Each.Of->A.instruction());
      Batches.push_back(std::move(B));
    }
  }

  const FunctionAnalyses &Analyses;
  ScalarEvolution &SE;
  OffsetForms Forms;
  LoopStops StopsIn;
  /// By their base, and the size that they checked against.
  DenseMap<std::pair<const SCEV *, Value *>, SmallVector<PassedCheck, 2>>
      Passed;
  DenseMap<AlignmentKey, SmallVector<PassedAlignment, 1>> PassedAlignments;
  DenseMap<PointerIntPair<BasicBlock *, 1, bool>, size_t> BeforeLoop;
  /// The accesses that rely on the check of alignment of another.
  DenseMap<Instruction *, Instruction *> AlignedBy;
  SmallPtrSet<Instruction *, 16> Unchecked, AlreadyMoved;
};
} // namespace

std::vector<Batch> bounds::planChecks(ArrayRef<BoundedAccess> Accesses,
                                      const FunctionAnalyses &Analyses) {
  Planner Plan(Analyses);
  while (!Accesses.empty()) {
    size_t Length = 1;
    for (; Length < Accesses.size(); ++Length) {
      Instruction *Last = Accesses[Length - 1].A.instruction();
      Instruction *Next = Accesses[Length].A.instruction();
      if (Last->getParent() != Next->getParent() ||
          any_of(make_range(Last->getIterator(), Next->getIterator()),
                 endsSegment))
        break;
    }
    Plan.planSegment(Accesses.take_front(Length));
    Accesses = Accesses.drop_front(Length);
  }
  for (Batch &B : Plan.Batches) {
    reroll(B, Analyses.SE);
    // The first check that fails is reported, and an index says more.
    std::stable_partition(B.Checks.begin(), B.Checks.end(), [](const Check &T) {
      return isIndexWitness(*T.leader().A.instruction());
    });
  }
  return std::move(Plan.Batches);
}

std::vector<Batch> bounds::planSingleChecks(ArrayRef<BoundedAccess> Accesses,
                                            const FunctionAnalyses &Analyses) {
  Planner Plan(Analyses);
  for (const BoundedAccess &C : Accesses)
    Plan.planAlone(C);
  return std::move(Plan.Batches);
}
