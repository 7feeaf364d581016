//===- Plan.cpp - The checks and the events of a twin ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each way in which threads can be ordered has to become an event, or there
// would be a false report. Where one cannot be read exactly, it becomes an
// event that orders more: a release and an acquire through an object that
// stands for all.
//
//===----------------------------------------------------------------------===//

#include "Analysis/CallTree.h"
#include "Analysis/SharedVariables.h"
#include "Analysis/Waits.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/SyncOps.h"
#include "NVPTX/Target.h"
#include "Races/Races.h"
#include "Support/Markers.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::races;

/// The operations on memory by which threads may signal, whether or not their
/// address is known.
static bool isSignal(const PTXStatement &S) {
  if (S.Opcode == "mbarrier")
    return !S.has("init") && !S.has("inval") && !S.has("pending");
  return S.Opcode == "atom" || S.Opcode == "atomic" || S.Opcode == "red" ||
         S.has("mbarrier") || S.has("mbarrier::complete_tx::bytes") ||
         (S.Opcode != "fence" && S.Opcode != "barrier" &&
          (S.has("relaxed") || S.has("acquire") || S.has("release")));
}

/// Whether \p Call is of a function whose body is not seen, and may do
/// anything.
static bool callsUnknown(const CallBase &Call) {
  const Function *Callee = namedCallee(Call);
  if (!Callee)
    return !Call.isInlineAsm();
  return Callee->isDeclaration() && !Callee->isIntrinsic() &&
         !isSystemCall(*Callee) && !Callee->getName().starts_with("__nv_") &&
         !Callee->getName().starts_with("__ptxguard") &&
         (Call.isConvergent() || !Call.doesNotAccessMemory());
}

static bool mayOrderThreads(Function &F) {
  return any_of(instructions(F), [](Instruction &I) {
    auto *Call = dyn_cast<CallBase>(&I);
    return I.isAtomic() || I.isVolatile() ||
           !describeCollectiveOps(I).empty() ||
           any_of(ptxOperationsOf(I),
                  [](const PTXStatement &S) {
                    return isSignal(S) || S.has("volatile") || S.has("async");
                  }) ||
           (Call && !Call->isIndirectCall() && callsUnknown(*Call));
  });
}

/// Whether the shared memory that \p A names may be another block's.
static bool isRemote(const Access &A) {
  StringRef Text = inlinePTXText(*A.instruction());
  return Text.contains("mapa") || Text.contains("multicast");
}

/// Whether \p I tries to wait for an mbarrier, and yields whether it could.
static bool yieldsSuccess(const Instruction &I) {
  SmallVector<PTXStatement, 2> All = ptxOperationsOf(I);
  if (!I.getType()->isIntegerTy() || All.empty() ||
      All[0].Opcode != "mbarrier" || !All[0].Guard.empty())
    return false;
  if (All.size() == 1)
    return I.getType()->isIntegerTy(1);
  return All.size() == 2 && All[1].Opcode == "selp" &&
         !All[0].Operands.empty() &&
         ArrayRef(All[1].Operands) ==
             ArrayRef<StringRef>{"$0", "1", "0", All[0].Operands[0]};
}

static uint64_t unitOf(const Access &A) {
  uint64_t Size = A.Lines > 1  ? A.LineBytes
                  : A.isBulk() ? 0
                               : A.Size.Bytes | A.Size.BytesPerCount;
  return MinAlign(A.Alignment.value(), Size);
}

namespace {
class Planner {
public:
  explicit Planner(Function &Twin)
      : Twin(Twin), Tree(&Twin), Ordering(Tree.reaching(mayOrderThreads)),
        Sharing(Tree.reaching(
            [](Function &F) { return !sharedVariablesOf(F).empty(); })) {
    for (const CallTree::Edge &E : Tree.callsIn(Twin))
      Callees[E.Call].push_back(E.Callee->F);
  }

  Plan run() {
    std::vector<ClassifiedAccess> Accesses = classifyAccesses(Twin);
    ArrayRef<ClassifiedAccess> Rest = Accesses;
    for (Instruction &I : instructions(Twin)) {
      ArrayRef<ClassifiedAccess> Own =
          Rest.take_while([&](const ClassifiedAccess &Each) {
            return Each.A.instruction() == &I;
          });
      Rest = Rest.drop_front(Own.size());
      if (!isInternal(I))
        visit(I, Own);
    }
    settleEvents();
    addVariables();
    P.Shadow.BlocksWait = widestWait(Twin) == Wait::ForAnyBlock;
    return std::move(P);
  }

private:
  void add(Event::KindType Kind, Instruction &I, Value *Operand = nullptr) {
    P.Events.push_back({Kind, &I, Operand});
  }

  Constant *number(uint32_t Value) const {
    return ConstantInt::get(Type::getInt32Ty(Twin.getContext()), Value);
  }

  void visit(Instruction &I, ArrayRef<ClassifiedAccess> Accesses) {
    size_t Before = P.Events.size();
    for (const SyncOp &Op : describeCollectiveOps(I))
      addCollective(Op);
    // Inline PTX may have its accesses on either side of that.
    bool Meets = P.Events.size() != Before;
    if (auto *Call = dyn_cast<CallBase>(&I); Call && !Meets)
      visitCall(*Call);
    addCopyGroups(I);
    addSignals(I, Accesses);
    if (isa<ReturnInst>(I) || exitsThread(I) == ThreadExit::Always)
      add(Event::Leave, I);

    if (isOptedOut(I))
      return;
    bool IsLeftOut = describeAccesses(I).HasUnknown &&
                     any_of(ptxOperationsOf(I), [](const PTXStatement &S) {
                       return any_of(S.Modifiers, [](StringRef M) {
                         return M.starts_with("shared");
                       });
                     });
    for (const ClassifiedAccess &Each : Accesses) {
      if (!Each.MayBeShared || Each.Is == Role::Unchecked ||
          (isa<LoadInst>(I) && I.use_empty()))
        continue;
      if (Meets || isRemote(Each.A) || P.Checks.size() == ABI::MaxRaceSites)
        IsLeftOut = true;
      else
        P.Checks.push_back(Each);
    }
    if (IsLeftOut)
      P.Unchecked.push_back(&I);
  }

  void addCollective(const SyncOp &Op) {
    Instruction &I = *Op.Call;
    if (Op.Kind == SyncOp::Arrival)
      return;
    if (Op.Kind == SyncOp::Matrix) {
      P.InStep = "it has warp matrix operations";
    } else if (Op.isWarpOp()) {
      add(Event::BeforeWarp, I,
          Op.Mask && Op.Mask->getType()->isIntegerTy(32) ? Op.Mask
                                                         : number(~0U));
      add(Event::AfterWarp, I);
    } else if (Op.Kind == SyncOp::ClusterBarrier) {
      // An order can then lead through another block's memory.
      HasOneObject = ExitsRelease = true;
      add(Event::Release, I);
      add(Event::Acquire, I);
    } else if (Op.Kind == SyncOp::CountedBarrier || Op.Predicated) {
      Counted.insert(Op.BarrierId);
      HasOneObject |= !Op.BarrierId;
      BarriersAreCounted |= Op.Kind != SyncOp::CountedBarrier;
      add(Event::Release, I, Op.BarrierId);
      if (!all_of(ptxOperationsOf(I),
                  [](const PTXStatement &S) { return S.has("arrive"); }))
        add(Event::Acquire, I, Op.BarrierId);
    } else {
      add(Event::Barrier, I, Op.BarrierId);
    }
  }

  void visitCall(CallBase &Call) {
    ArrayRef<Function *> Targets = Callees[&Call];
    bool IsUnknown = callsUnknown(Call) && Targets.empty();
    if (IsUnknown ||
        any_of(Targets, [&](Function *F) { return Ordering.contains(F); })) {
      HasOneObject = BarriersAreCounted = true;
      P.InStep =
          "it makes a call that may synchronise, and that cannot be inlined";
      waitForCopies(Call);
      add(Event::Release, Call);
      add(Event::Acquire, Call);
    }
    auto IsShared = [](Value *V) {
      return V->getType()->isPointerTy() &&
             getUnderlyingObject(V, /*MaxLookup=*/0)
                     ->getType()
                     ->getPointerAddressSpace() ==
                 NVPTXAS::ADDRESS_SPACE_SHARED;
    };
    if (((IsUnknown || !Targets.empty()) && any_of(Call.args(), IsShared)) ||
        any_of(Targets, [&](Function *F) { return Sharing.contains(F); }))
      P.Unchecked.push_back(&Call);
  }

  void addSignals(Instruction &I, ArrayRef<ClassifiedAccess> Accesses) {
    size_t Known = 0;
    for (const ClassifiedAccess &Each : Accesses) {
      std::optional<Access> Through;
      if (Each.MayBeShared && !isRemote(Each.A))
        Through = Each.A;
      if (Each.Releases)
        P.Events.push_back({Event::Release, &I, nullptr, Through});
      if (Each.Acquires)
        P.Events.push_back(
            {Event::Acquire, &I, nullptr, Through, yieldsSuccess(I)});
      Known += Each.Releases || Each.Acquires;
    }
    if (size_t(count_if(ptxOperationsOf(I), isSignal)) <= Known)
      return;
    add(Event::Release, I);
    if (!I.use_empty() ||
        any_of(ptxOperationsOf(I), std::mem_fn(&PTXStatement::branches))) {
      HasOneObject = true;
      add(Event::Acquire, I);
    }
  }

  void waitForCopies(Instruction &I) {
    add(Event::Commit, I);
    add(Event::Wait, I, number(0));
  }

  void addCopyGroups(Instruction &I) {
    for (const PTXStatement &S : ptxOperationsOf(I)) {
      if (S.Opcode != "cp" || S.has("bulk"))
        continue;
      auto &Call = cast<CallBase>(I);
      bool Commits = S.has("commit_group") || S.has("commit");
      std::optional<int64_t> Pending;
      if (S.has("wait_group") && S.Operands.size() == 1)
        Pending = inlinePTXConstant(Call, S.Operands[0]);
      else if (S.has("wait") && S.has("group"))
        Pending = cast<ConstantInt>(Call.getArgOperand(0))->getSExtValue();
      if (Commits && S.Guard.empty())
        add(Event::Commit, I);
      else if (Pending)
        add(Event::Wait, I, number(*Pending));
      else if (Commits || S.has("mbarrier") || S.has("wait_group") ||
               S.has("wait_all") || S.has("wait"))
        waitForCopies(I);
    }
  }

  /// What the events of the whole kernel mean for each.
  void settleEvents() {
    // Threads that count their barriers must all pass the same ones.
    for (const Event &E : P.Events)
      BarriersAreCounted |=
          E.Kind == Event::Barrier && any_of(Counted, [&](Value *Id) {
            return !isa_and_present<ConstantInt>(Id) ||
                   !isa_and_present<ConstantInt>(E.Operand) || Id == E.Operand;
          });
    for (const Event &E : P.Events)
      HasOneObject |=
          BarriersAreCounted && E.Kind == Event::Barrier && !E.Operand;
    bool Acquires = BarriersAreCounted || any_of(P.Events, [](const Event &E) {
                      return E.Kind == Event::Acquire;
                    });
    P.Shadow.HasAsyncCopies =
        any_of(P.Checks, [](const ClassifiedAccess &Each) {
          return Each.Flags & ABI::RaceAccess::Async;
        });

    for (Event E : std::exchange(P.Events, {})) {
      if (HasOneObject &&
          is_contained({Event::Release, Event::Acquire, Event::Barrier},
                       E.Kind))
        E = {E.Kind, E.At};
      if (E.Kind == Event::Barrier && BarriersAreCounted) {
        add(Event::Release, *E.At, E.Operand);
        E.Kind = Event::Acquire;
      }
      // A thread that has exited counts as present at such a barrier.
      if (E.Kind == Event::Leave && (BarriersAreCounted || ExitsRelease))
        add(Event::Release, *E.At);
      if (E.Kind == Event::Release ? Acquires
          : E.Kind == Event::Commit || E.Kind == Event::Wait
              ? P.Shadow.HasAsyncCopies
          : E.Kind == Event::BeforeWarp || E.Kind == Event::AfterWarp
              ? P.InStep.empty()
              : true)
        P.Events.push_back(E);
    }
  }

  void addVariables() {
    uint64_t Granule = 4;
    for (const ClassifiedAccess &Each : P.Checks) {
      Granule = std::min(Granule, unitOf(Each.A));
      P.Shadow.HasAtomics |= Each.Is == Role::Update;
    }
    P.Shadow.GranuleBits = Log2_64(Granule);

    SetVector<GlobalVariable *> All;
    for (Function *F : reverse(Tree.functions()))
      All.insert_range(sharedVariablesOf(*F));
    GlobalVariable *Dynamic = nullptr;
    for (GlobalVariable *Each : All) {
      if (Each->hasAttribute(IgnoredAttribute))
        continue;
      if (Each->isDeclaration()) {
        Dynamic = Dynamic ? Dynamic : Each;
        continue;
      }
      P.Variables.push_back(Each);
      P.Shadow.StaticBytes += alignTo(
          Twin.getDataLayout().getTypeAllocSize(Each->getValueType()), Granule);
    }
    if (Dynamic)
      P.Variables.push_back(Dynamic);
    P.Shadow.HasDynamic = Dynamic;
    P.Shadow.NumVariables = P.Variables.size();
  }

  Function &Twin;
  CallTree Tree;
  DenseSet<const Function *> Ordering, Sharing;
  DenseMap<CallBase *, SmallVector<Function *, 1>> Callees;
  Plan P;
  /// The numbers of the barriers that have a count of threads.
  SmallPtrSet<Value *, 4> Counted;
  /// The barriers of the whole block are treated like those.
  bool BarriersAreCounted = false;
  bool HasOneObject = false, ExitsRelease = false;
};
} // namespace

Plan races::planChecks(Function &Twin) { return Planner(Twin).run(); }
