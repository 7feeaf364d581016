//===- CheckPlan.cpp - Where to check what --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/CheckPlan.h"
#include "Bounds/Preserve/IndexWitness.h"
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

namespace {
class Planner {
public:
  explicit Planner(const FunctionAnalyses &Analyses)
      : Analyses(Analyses), SE(Analyses.SE) {}

  /// Plans accesses that all run if the first does.
  void planSegment(ArrayRef<BoundedAccess> Accesses) {
    SmallVector<Check, 8> Checks = group(Accesses), InPlace;
    for (Check &T : Checks)
      if (!isAlwaysTrue(T) && !isImplied(T) && !hoist(T))
        InPlace.push_back(T);
    schedule(InPlace);
    for (const Check &T : Checks)
      if (!T.leader().Bytes)
        Passed[T.leader().Bounds.Size].push_back(
            {offsetOf(T.leader()), T.Begin, T.End, blockOf(T)});
  }

  std::vector<Batch> Batches;

private:
  /// How far back to look for a check to share, which keeps the time linear.
  static constexpr size_t Window = 32;
  /// The offsets of a batch are all in registers at its branch.
  static constexpr size_t MaxBatch = 8;

  struct PassedCheck {
    const SCEV *Offset;
    int64_t Begin, End;
    BasicBlock *Block;
  };

  const SCEV *offsetOf(const BoundedAccess &C) {
    return SE.getSCEV(C.Bounds.Offset);
  }

  static BasicBlock *blockOf(const Check &T) {
    return T.leader().A.instruction()->getParent();
  }

  std::optional<int64_t> distance(const SCEV *To, const SCEV *From) {
    std::optional<APInt> Difference = SE.computeConstantDifference(To, From);
    if (!Difference || !Difference->isSignedIntN(28))
      return std::nullopt;
    return Difference->getSExtValue();
  }

  SmallVector<Check, 8> group(ArrayRef<BoundedAccess> Accesses) {
    SmallVector<Check, 8> Checks;
    for (const BoundedAccess &C : Accesses) {
      int64_t Begin = C.A.Displacement, Bytes = C.Bytes ? 0 : C.A.Size.Bytes;
      auto Join = [&](Check &T) {
        const BoundedAccess &Leader = T.leader();
        if (C.Bytes || Leader.Bytes || C.Bounds.Size != Leader.Bounds.Size ||
            C.Bounds.Object != Leader.Bounds.Object ||
            C.Others != Leader.Others)
          return false;
        std::optional<int64_t> Apart = distance(offsetOf(C), offsetOf(Leader));
        if (!Apart)
          return false;
        T.Members.push_back({&C, Begin + *Apart});
        T.Begin = std::min(T.Begin, Begin + *Apart);
        T.End = std::max(T.End, Begin + *Apart + Bytes);
        return true;
      };
      if (none_of(MutableArrayRef(Checks).take_back(Window), Join))
        Checks.push_back({{{&C, Begin}}, Begin, Begin + Bytes});
    }
    return Checks;
  }

  bool isAlwaysTrue(const Check &T) {
    auto *Size = dyn_cast<ConstantInt>(T.leader().Bounds.Size);
    if (!Size || T.leader().Bytes)
      return false;
    ConstantRange Firsts = SE.getSignedRange(offsetOf(T.leader()))
                               .add(APInt(64, T.Begin, /*isSigned=*/true));
    return ABI::Bounds{Firsts.getUnsignedMax().getZExtValue(),
                       Size->getZExtValue()}
        .holds(T.End - T.Begin);
  }

  bool isImplied(const Check &T) {
    return !T.leader().Bytes &&
           any_of(ArrayRef(Passed[T.leader().Bounds.Size]).take_back(Window),
                  [&](const PassedCheck &P) {
                    std::optional<int64_t> Apart =
                        distance(offsetOf(T.leader()), P.Offset);
                    return Apart && P.Begin <= T.Begin + *Apart &&
                           T.End + *Apart <= P.End &&
                           Analyses.DT.dominates(P.Block, blockOf(T));
                  });
  }

  bool hoist(Check T) {
    BasicBlock *Block = hoistCheck(T, Analyses, StopsIn);
    if (!Block)
      return false;
    auto [Open, IsNew] = BeforeLoop.try_emplace(Block);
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
    if (!Load.isSimple() || Unchecked.contains(&Load))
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
    SmallSetVector<Instruction *, 16> Plan;
    for (Value *Needed : {Leader.Bounds.Offset, Leader.Bounds.Size,
                          Leader.Bounds.Object, Leader.Bytes, Leader.Others,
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
  LoopStops StopsIn;
  /// By the size that they checked against.
  DenseMap<Value *, SmallVector<PassedCheck, 4>> Passed;
  DenseMap<BasicBlock *, size_t> BeforeLoop;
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
