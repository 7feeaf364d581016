//===- Plan.cpp - Which objects of a kernel move, and where to ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Locals/Plan.h"
#include "Analysis/Waits.h"
#include "Locals/Selection.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/MemoryAccess.h"
#include "NVPTX/Target.h"
#include "NVPTX/Warpgroups.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::locals;

/// A warp of it takes 256 GiB. Also keeps counts of pages far from overflowing.
static constexpr uint64_t MaxObjectBytes = uint64_t(1) << 33;

/// Unoptimised code has an alloca for each scalar. Those are no arrays.
static bool isCandidate(const LocalObject &Object) {
  return Object.Bytes &&
         (Object.Asked == Request::Pool || Object.Alloca->isArrayAllocation() ||
          Object.Alloca->getAllocatedType()->isAggregateType());
}

/// The slot protocol has 64-bit addresses and sleeps, which sm_70 introduced.
static bool supportsPool(const Function &Kernel) {
  return !isBeforeVolta(Kernel) &&
         Kernel.getParent()->getTargetTriple().isArch64Bit();
}

/// ptxas spends many more registers on global accesses than on local ones,
/// which could leave too few for a block that could be launched before.
/// In relocatable code it applies a limit only to internal callees, and rejects
/// one that another callee exceeds. Warpgroups cannot spill their operands.
static bool shouldLimitRegisters(const CallTree &Tree) {
  return !hasRegisterLimit(Tree.kernel()) && !Tree.callsUnseenCode() &&
         !usesWarpgroups(Tree.functions());
}

static std::optional<uint64_t> largestSize(const AllocaInst &Alloca) {
  const DataLayout &DL = Alloca.getDataLayout();
  APInt Count = computeConstantRangeIncludingKnownBits(Alloca.getArraySize(),
                                                       /*ForSigned=*/false, DL)
                    .getUnsignedMax();
  uint64_t Bytes = SaturatingMultiply(
      Count.getLimitedValue(),
      DL.getTypeAllocSize(Alloca.getAllocatedType()).getKnownMinValue());
  return Bytes < INT32_MAX ? std::optional(Bytes) : std::nullopt;
}

namespace {

class Planner {
public:
  Planner(const CallTree &Tree, Frames &Known, uint64_t Threshold,
          KernelPlan &Plan)
      : Tree(Tree), Known(Known), Threshold(Threshold), Plan(Plan),
        Pointers(Tree) {
    for (Function *F : reverse(Tree.functions())) {
      for (const LocalObject &Object : Known[*F].objects())
        if (isCandidate(Object))
          Candidates.push_back(&Object);
      for (Instruction &I : instructions(F)) {
        if (exitsThread(I) != ThreadExit::Never)
          Plan.Exits.push_back(&I);
        Plan.UsesGridBarrier |= usesGridBarrier(I);
      }
    }
    findUncopyableExit();
  }

  void run() {
    // ptxas reserves the frame of whatever an indirect call may reach, so only
    // removing all such calls helps. That assumes that every target is in this
    // module, and is done only if the kernel cannot run otherwise or on
    // request.
    ResolveIndirectCalls =
        any_of(Candidates,
               [&](const LocalObject *Object) {
                 return Object->Asked == Request::Pool &&
                        Tree.isBehindPointer(*Object->Alloca->getFunction());
               }) ||
        leastBytes() > FrameLimit;

    Selection Chosen = choose();
    Plan.BytesAfter = Chosen.bytesLeft();
    explainRest(Chosen);
    if (Chosen.objects().empty())
      return;
    layOut(Chosen);
    findAccesses();
    planPrefetches(Plan.Accesses);
    Plan.LimitsRegisters = shouldLimitRegisters(Tree);
    findCopies();
    Plan.BlocksMayWait =
        Plan.UsesGridBarrier || widestWait(*Plan.Kernel) == Wait::ForAnyBlock;
  }

private:
  /// A weak or variadic function cannot be given the slot, nor can its callees.
  void findUncopyableExit() {
    CallTree Whole(Plan.Kernel);
    SmallVector<Function *> Uncopyable;
    for (Function *F : Whole.functions())
      for (const CallTree::Edge &E : Whole.callsIn(*F))
        if (E.isDirect() && !copyableCallee(*E.Call))
          Uncopyable.push_back(E.Callee->F);
    CallTree Behind(Uncopyable);
    for (Function *F : Behind.functions())
      for (Instruction &I : instructions(F))
        if (exitsThread(I) != ThreadExit::Never)
          UncopyableExit = &I;
  }

  std::optional<Refusal> refusal(const LocalObject &Object) const {
    auto Because = [&](Obstacle Why, const Instruction *Culprit = nullptr) {
      return Refusal{Object.Alloca, Object.Bytes, Why, Culprit};
    };
    auto IsBehindPointer = [&](const Instruction &I) {
      return !ResolveIndirectCalls && Tree.isBehindPointer(*I.getFunction());
    };
    if (Object.Asked == Request::KeepLocal)
      return Because(Obstacle::Forbidden);
    if (!supportsPool(Tree.kernel()))
      return Because(Obstacle::Target);
    if (Object.Bytes > MaxObjectBytes)
      return Because(Obstacle::Size);
    if (Tree.isRecursive(*Object.Alloca->getFunction()))
      return Because(Obstacle::Recursion);
    if (const Instruction *User = Pointers.localUse(*Object.Alloca))
      return Because(Obstacle::LocalAddress, User);
    if (IsBehindPointer(*Object.Alloca))
      return Because(Obstacle::IndirectCall);
    // The slot is released before an exit, which must therefore do no more.
    for (const Instruction *Exit : Plan.Exits)
      if (exitsThread(*Exit) == ThreadExit::Sometimes ||
          inlinePTXOf(*Exit).size() > 1 || IsBehindPointer(*Exit))
        return Because(Obstacle::HiddenExit, Exit);
    if (UncopyableExit)
      return Because(Obstacle::HiddenExit, UncopyableExit);
    return std::nullopt;
  }

  bool canMove(const LocalObject &Object) const {
    return isCandidate(Object) && !refusal(Object);
  }

  /// The frame that is left if all that can move does.
  uint64_t leastBytes() {
    Selection All(Tree, Known);
    for (const LocalObject *Object : Candidates)
      All.set(*Object, canMove(*Object));
    return All.bytesLeft();
  }

  Selection choose() {
    // Next to an array that has to stay, moving each small one gains nothing.
    uint64_t Least = leastBytes(), Goal = Threshold;
    if (Least > Threshold)
      Goal = SaturatingAdd(Least, Threshold);
    if (Least <= FrameLimit)
      Goal = std::min(Goal, FrameLimit);

    Selection Forced(Tree, Known);
    for (const LocalObject *Object : Candidates)
      Forced.set(*Object, Object->Asked == Request::Pool && canMove(*Object));
    return Forced.extended(Goal,
                           [&](const LocalObject &O) { return canMove(O); });
  }

  /// Lists the objects that are to blame if the frame is still too large.
  void explainRest(Selection Chosen) {
    auto IsStuck = [&](const LocalObject &O) {
      return isCandidate(O) && !canMove(O);
    };
    for (const LocalObject *Object : Candidates)
      if (Object->Asked == Request::Pool && IsStuck(*Object))
        Chosen.set(*Object, true);
    Selection Needed =
        Chosen.extended(std::min(Threshold, FrameLimit), IsStuck);

    SmallVector<const LocalObject *> Blamed;
    copy_if(Candidates, std::back_inserter(Blamed), [&](const LocalObject *O) {
      return Needed.contains(*O) && IsStuck(*O);
    });
    stable_sort(Blamed, [](auto *A, auto *B) { return A->Bytes > B->Bytes; });
    for (const LocalObject *Object : Blamed)
      if (Refusal R = *refusal(*Object);
          R.Why != Obstacle::Forbidden || Plan.BytesAfter > FrameLimit)
        Plan.Refusals.push_back(R);
  }

  void layOut(const Selection &Chosen) {
    for (const LocalObject *Object : Chosen.objects())
      Plan.Alignment = std::max(Plan.Alignment, Object->Alloca->getAlign());

    auto LayOutPart = [&](bool Contiguous) {
      auto InPart = [&](const LocalObject &O) {
        return Chosen.contains(O) &&
               Contiguous == (Pointers.escape(*O.Alloca) != nullptr);
      };
      DenseMap<const Function *, StackFrame::Layout> Layouts;
      CallTree::Stack Stack = Tree.stack([&](Function &F) {
        Layouts[&F] = Known[F].pack(InPart, Align(ABI::WordBytes));
        return alignTo(Layouts[&F].Bytes, Plan.Alignment);
      });
      for (const LocalObject *Object : Candidates)
        if (const Function *F = Object->Alloca->getFunction(); InPart(*Object))
          Plan.Moves.push_back({*Object, Pointers.escape(*Object->Alloca),
                                Stack.Offsets[F] + Layouts[F].Offsets[Object]});
      return Stack.Bytes;
    };
    Plan.InterleavedBytes = LayOutPart(/*Contiguous=*/false);
    Plan.ContiguousBytes = LayOutPart(/*Contiguous=*/true);
    stable_sort(Plan.Moves, [](const Move &A, const Move &B) {
      return A.Object.Bytes > B.Object.Bytes;
    });
    assert(all_of(Plan.Moves,
                  [&](const Move &M) {
                    return isAligned(M.Object.Alloca->getAlign(), M.Offset) &&
                           M.Offset + M.Object.Bytes <=
                               (M.Escape ? Plan.ContiguousBytes
                                         : Plan.InterleavedBytes);
                  }) &&
           "an object lies outside its part of the frame, or askew");
    for (const Move &M : Plan.Moves)
      if (!M.Escape)
        Interleaved.insert(M.Object.Alloca);
  }

  /// How often \p V is a logical address, which is always a generic one.
  Pointing isLogical(const Value &V) const {
    if (!V.getType()->isPointerTy() || V.getType()->getPointerAddressSpace())
      return Pointing::Never;
    return Pointers.pointsInto(V, [&](const AllocaInst &Alloca) {
      return Interleaved.contains(&Alloca);
    });
  }

  /// Whether a logical address may enter or leave \p F. Its attributes, such as
  /// `dereferenceable`, are then untrue even if it accesses nothing.
  bool passesLogical(const Function &F) const {
    auto MayBeLogical = [&](const Value &V) {
      return isLogical(V) != Pointing::Never;
    };
    return any_of(F.args(), MayBeLogical) ||
           any_of(F, [&](const BasicBlock &Block) {
             const auto *Return = dyn_cast<ReturnInst>(Block.getTerminator());
             return Return && Return->getReturnValue() &&
                    MayBeLogical(*Return->getReturnValue());
           });
  }

  /// Inline PTX, which alone takes integers as addresses, and NVVM intrinsics
  /// are never among them: they make their objects escape.
  void findAccesses() {
    for (Function *F : Tree.functions())
      for (Instruction &I : instructions(F)) {
        PooledAccess Found{&I, {}};
        for (const Access &A : describeAccesses(I).Known)
          if (Pointing R = isLogical(*A.address()); R != Pointing::Never) {
            Found.Operands.resize(I.getNumOperands(), Pointing::Never);
            Found.Operands[A.Address->getOperandNo()] = R;
          }
        if (!Found.Operands.empty())
          Plan.Accesses.push_back(std::move(Found));
      }
  }

  void findCopies() {
    SmallPtrSet<const Function *, 8> Changed;
    for (const Move &M : Plan.Moves)
      Changed.insert(M.Object.Alloca->getFunction());
    bool Resolve = ResolveIndirectCalls && any_of(Changed, [&](auto *F) {
                     return Tree.isBehindPointer(*F);
                   });
    for (const Instruction *Exit : Plan.Exits) {
      Changed.insert(Exit->getFunction());
      Resolve |= Tree.isBehindPointer(*Exit->getFunction());
    }
    for (const PooledAccess &A : Plan.Accesses)
      Changed.insert(A.I->getFunction());

    auto CallsChanged = [&](const CallTree::Edge &E) {
      return E.isDirect() ? Changed.contains(E.Callee->F) : Resolve;
    };
    for (const CallTree::Group &G : Tree.groups()) {
      if (!Plan.LimitsRegisters &&
          none_of(G.Members, [&](const CallTree::Node *Member) {
            return Changed.contains(Member->F) || passesLogical(*Member->F) ||
                   any_of(Member->Calls, CallsChanged);
          }))
        continue;
      for (const CallTree::Node *Member : G.Members) {
        Changed.insert(Member->F);
        if (Member->F != Plan.Kernel)
          Plan.Copies.push_back(Member->F);
        for (const CallTree::Edge &E : Member->Calls)
          if (Resolve && !E.isDirect())
            Plan.IndirectCalls.push_back({E.Call, E.Callee->F});
      }
    }
  }

  const CallTree &Tree;
  Frames &Known;
  uint64_t Threshold;
  KernelPlan &Plan;
  PointsTo Pointers;
  SmallVector<const LocalObject *> Candidates;
  SmallPtrSet<const AllocaInst *, 8> Interleaved;
  const Instruction *UncopyableExit = nullptr;
  bool ResolveIndirectCalls = false;
};

} // namespace

bool locals::needsPlan(const Function &F) {
  return isUserCode(F) && isKernel(F) && !F.hasFnAttribute(PooledAttribute);
}

KernelPlan locals::planKernel(Function &Kernel, Frames &Known,
                              uint64_t Threshold) {
  CallTree Tree(&Kernel, /*OnlyCopyable=*/true);
  KernelPlan Plan;
  Plan.Kernel = &Kernel;
  Plan.BytesBefore = Plan.BytesAfter = Known.wholeFrameBytes(Tree);

  bool IsAsked = false;
  for (Function *F : reverse(Tree.functions())) {
    const StackFrame &Objects = Known[*F];
    IsAsked |= any_of(Objects.objects(), [](const LocalObject &Object) {
      return Object.Asked == Request::Pool;
    });
    for (const AllocaInst *Alloca : Objects.dynamicAllocas())
      if (std::optional<uint64_t> Bytes = largestSize(*Alloca);
          !Bytes || *Bytes > Threshold)
        Plan.Refusals.push_back({Alloca, Bytes, Obstacle::DynamicSize});
  }
  if (IsAsked || Plan.BytesBefore > std::min(Threshold, FrameLimit))
    Planner(Tree, Known, Threshold, Plan).run();
  return Plan;
}
