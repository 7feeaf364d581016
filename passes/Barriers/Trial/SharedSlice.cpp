//===- SharedSlice.cpp - What decides addresses in shared memory ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Unlike a slice of global memory, this one goes on through loads. What a whole
// block reads, such as the length of its row, becomes an input like an
// argument. What each thread reads for itself is arbitrary.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Waits.h"
#include "Barriers/Trial/SliceBuilder.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/Target.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

using Datum = AddressSlice::Datum;

static bool mayBeShared(const Value *Address) {
  SmallSetVector<const Value *, 4> Pointers;
  Pointers.insert(Address);
  for (size_t Next = 0; Next < Pointers.size(); ++Next) {
    if (!Pointers[Next]->getType()->isPointerTy()) {
      if (const Value *Base = pointerIn(Pointers[Next]))
        Pointers.insert(Base);
      continue;
    }
    SmallVector<const Value *, 2> Objects;
    getUnderlyingObjects(Pointers[Next], Objects, nullptr, /*MaxLookup=*/32);
    for (const Value *Object : Objects) {
      if (Object->getType()->getPointerAddressSpace() ==
          NVPTXAS::ADDRESS_SPACE_SHARED)
        return true;
      if (Operator::getOpcode(Object) == Instruction::IntToPtr)
        Pointers.insert(cast<User>(Object)->getOperand(0));
    }
  }
  return false;
}

static const Value *objectOf(const Value *Address) {
  return getUnderlyingObject(Address, /*MaxLookup=*/32);
}

/// Whether \p I gets its result from memory other than the thread's stack.
static bool readsData(const Instruction &I) {
  if (auto *Load = dyn_cast<LoadInst>(&I))
    return !isa<AllocaInst>(objectOf(Load->getPointerOperand()));
  StringRef Name = nvvmName(I);
  return isAtomicUpdate(I) || Name.starts_with("tex.") ||
         Name.starts_with("ldg.");
}

/// Whether \p I takes an integer from something that a trial does not compute.
static bool isOpaque(const Instruction &I) {
  return I.mayReadOrWriteMemory() ||
         any_of(I.operand_values(), [](const Value *Operand) {
           return !Operand->getType()->isIntOrPtrTy();
         });
}

static std::optional<AddressSlice::CopyStep> describeCopyStep(Instruction &I) {
  using Step = AddressSlice::CopyStep;
  std::optional<Step> Last;
  for (const PTXStatement &S : ptxOperationsOf(I)) {
    if (S.Opcode != "cp" || S.has("bulk"))
      continue;
    // The name of an intrinsic has dots where PTX has underscores.
    if (S.has("ca") || S.has("cg")) {
      Last = {Step::Start};
    } else if (S.has("commit_group") || S.has("commit")) {
      Last = {Step::Commit};
    } else if (S.has("wait_group") || S.has("wait_all") || S.has("wait")) {
      auto &Call = cast<CallBase>(I);
      std::optional<int64_t> Spared;
      if (!S.Operands.empty())
        Spared = inlinePTXConstant(Call, S.Operands[0]);
      else if (S.has("group"))
        Spared = cast<ConstantInt>(Call.getArgOperand(0))->getSExtValue();
      // With a commit or a copy in the same text, take all to be complete.
      Last = {Step::Await, Last ? -1 : int(Spared.value_or(-1))};
    }
  }
  return Last;
}

namespace {
class SharedSliceBuilder final : public SliceBuilder {
public:
  using SliceBuilder::SliceBuilder;

  void addCopyStep(const Instruction &I, AddressSlice::CopyStep Step) {
    Slice.CopySteps[&I] = Step;
    include(&I);
  }
  AddressSlice finishWithRoles();

private:
  void need(const Value *V) override;
  void needLoad(const LoadInst &Load);
  void noteWrites(const Value *Object);
  void addDatum(const Instruction &I, decltype(Datum::Kind) Kind,
                InputName Name, AddressSlice::Role Role);
  bool differs(const Value *V) const {
    return Context.Values.of(V) & varies::InBlock;
  }
  bool comesFromThreadsData(const Value &V) const;

  DenseSet<const Value *> Seen, Noted;
  DenseMap<unsigned, AddressSlice::Role> DataRoles;
};
} // namespace

bool SharedSliceBuilder::comesFromThreadsData(const Value &V) const {
  constexpr size_t MaxSteps = 64;
  SmallSetVector<const Instruction *, 16> Sources;
  if (auto *I = dyn_cast<Instruction>(&V))
    Sources.insert(I);
  for (size_t Next = 0; Next < std::min(Sources.size(), MaxSteps); ++Next) {
    if (!differs(Sources[Next]))
      continue;
    if (readsData(*Sources[Next]))
      return true;
    if (!isa<LoadInst>(Sources[Next]))
      for (const Value *Operand : Sources[Next]->operand_values())
        if (auto *Source = dyn_cast<Instruction>(Operand))
          Sources.insert(Source);
  }
  return false;
}

void SharedSliceBuilder::addDatum(const Instruction &I,
                                  decltype(Datum::Kind) Kind, InputName Name,
                                  AddressSlice::Role Role) {
  unsigned Input = numberOf(Name);
  DataRoles.try_emplace(Input, Role);
  Slice.Data[&I] = {Kind, Input, Context.Values.of(&I)};
}

void SharedSliceBuilder::needLoad(const LoadInst &Load) {
  const Value *Address = Load.getPointerOperand(), *Object = objectOf(Address);
  bool IsShared = mayBeShared(Address);
  if (Load.getType()->isPointerTy() && IsShared)
    return;
  need(Address);
  if (IsShared)
    noteWrites(Object);
  if (Load.getType()->isPointerTy() || differs(&Load))
    return addDatum(
        Load, Load.getType()->isPointerTy() ? Datum::Pointer : Datum::PerThread,
        {}, AddressSlice::DataRange);

  int64_t Offset = 0;
  bool IsField = GetPointerBaseWithConstantOffset(
                     Address, Offset, Load.getDataLayout()) == Object;
  bool IsFlag = Load.getType()->getIntegerBitWidth() <= 8;
  // No field has the offset -1, and that of the pointer itself is 0.
  addDatum(Load,
           IsShared            ? Datum::SharedScalar
           : IsField || IsFlag ? Datum::Scalar
                               : Datum::Offset,
           {Object, IsField ? 2 * Offset + 1 : -1},
           IsFlag ? AddressSlice::Flag : AddressSlice::StoredSize);
}

void SharedSliceBuilder::noteWrites(const Value *Object) {
  if (!Noted.insert(Object).second)
    return;
  for (const auto &[I, Use] : Slice.Accesses) {
    if (!Use.Writes || objectOf(Use.Address) != Object)
      continue;
    const Value *Stored = isa<StoreInst>(I) ? I->getOperand(0) : nullptr;
    bool IsComputed = Stored && Stored->getType()->isIntegerTy() &&
                      !(differs(Use.Address) && comesFromThreadsData(*Stored));
    Slice.DataWrites[I] = IsComputed ? Stored : nullptr;
    if (IsComputed)
      need(Stored);
  }
}

void SharedSliceBuilder::need(const Value *V) {
  SliceBuilder::need(V);
  if (!V->getType()->isIntOrPtrTy() || Slice.Inputs.contains(V) ||
      !Seen.insert(V).second)
    return;
  auto *I = dyn_cast<Instruction>(V);
  if (std::optional<InputName> Name = parameterName(V)) {
    if (V->getType()->getIntegerBitWidth() <= 8)
      DataRoles.try_emplace(Slice.Inputs[V] = numberOf(*Name),
                            AddressSlice::Flag);
    else if (V->getType()->isIntegerTy(16))
      Slice.Inputs[V] = numberOf(*Name);
  } else if (auto *Load = dyn_cast<LoadInst>(V)) {
    if (readsData(*Load))
      needLoad(*Load);
  } else if (I && V->getType()->isIntegerTy() && isOpaque(*I) &&
             comesFromThreadsData(*I)) {
    addDatum(*I, Datum::PerThread, {}, AddressSlice::DataRange);
  }
}

AddressSlice SharedSliceBuilder::finishWithRoles() {
  AddressSlice Result = finish();
  auto Assign = [&](unsigned Number, AddressSlice::Role Role) {
    if (Number >= Result.Roles.size())
      Result.Roles.resize(Number + 1);
    Result.Roles[Number] = Role;
  };
  for (auto [V, Number] : Result.Inputs)
    Assign(Number, V->getType()->isPointerTy() ? AddressSlice::Buffer
                                               : AddressSlice::LocalSize);
  for (auto [Number, Role] : DataRoles)
    Assign(Number, Role);
  return Result;
}

/// Lets trials pass some branches on data: an early exit, and the end of a loop
/// with a barrier.
static void presumeBranches(AddressSlice &Slice, const CallContext &Context) {
  const ControlFlow &Flow = Context.Flow;
  SmallSetVector<const BasicBlock *, 8> Blocks;
  for (const Instruction *Barrier : Slice.Barriers)
    Blocks.insert_range(Flow.controllers(Barrier->getParent()));
  for (const Instruction *Wait : Slice.Waits)
    Blocks.insert_range(Flow.controllers(Wait->getParent()));
  for (auto [I, Step] : Slice.CopySteps)
    if (Step.Kind != AddressSlice::CopyStep::Start)
      Blocks.insert_range(Flow.controllers(I->getParent()));
  for (size_t Next = 0; Next < Blocks.size(); ++Next)
    Blocks.insert_range(Flow.controllers(Blocks[Next]));
  Slice.BarrierControllers.insert_range(Blocks);

  auto Ends = [](const BasicBlock *At) {
    if (At->size() == 1 && At->getSingleSuccessor())
      At = At->getSingleSuccessor();
    return isa<ReturnInst>(At->front());
  };
  for (const BasicBlock &Block : Context.F) {
    if (succ_size(&Block) != 2 || !branchCondition(Block))
      continue;
    bool IsUniform = !(Context.Values.ofBranch(&Block) & varies::InBlock);
    const Loop *L = Flow.Loops.getLoopFor(&Block);
    for (unsigned Side : {0, 1}) {
      const BasicBlock *Away = Block.getTerminator()->getSuccessor(Side);
      bool Leaves =
          L ? IsUniform && Blocks.contains(&Block) && !L->contains(Away)
            : Ends(Away);
      if (Leaves)
        Slice.Presumed[&Block] = Block.getTerminator()->getSuccessor(1 - Side);
    }
  }
}

std::optional<AddressSlice>
barriers::sliceSharedMemory(const CallContext &Context) {
  SharedSliceBuilder Builder(Context);
  SmallVector<Instruction *> Barriers, WarpBarriers, Polls;
  bool UsesThreads = false, Writes = false;
  for (Instruction &I : instructions(Context.F)) {
    UsesThreads |= axisOfRegister(I, "tid") || specialRegister(I) == "laneid";
    bool Waits = mayOrderThreads(I, Context) || waitAt(I) != Wait::None;
    for (const SyncOp &Op : describeSyncOps(I))
      if (Op.Kind == SyncOp::BlockBarrier || Op.Kind == SyncOp::GridSync)
        Barriers.push_back(&I);
      else if (Op.Kind == SyncOp::WarpSync)
        WarpBarriers.push_back(&I);
      else
        Waits |= !Op.isWarpOp();
    if (Waits) {
      Builder.addWait(I);
      continue;
    }
    if (describePoll(I) && Context.Flow.Loops.getLoopFor(I.getParent()))
      Polls.push_back(&I);
    if (std::optional<AddressSlice::CopyStep> Step = describeCopyStep(I))
      Builder.addCopyStep(I, *Step);
    InstructionAccesses Described = describeAccesses(I);
    for (const Access &A : Described.Known)
      if (A.Size.isConstant() && A.Lanes == WarpSize && !A.IsInCluster &&
          mayBeShared(A.address())) {
        Builder.addAccess(I, useOf(A));
        Writes |= useOf(A).Writes;
      }
  }
  // A kernel that never asks for its thread is written for a single one.
  if (!UsesThreads || !Writes)
    return std::nullopt;
  if (!Polls.empty() && widestWait(Context.F) != Wait::None)
    for (Instruction *Poll : Polls)
      Builder.addWait(*Poll);
  // A kernel that has only warp barriers may be written for blocks of one warp.
  for (Instruction *Barrier : Barriers.empty() ? WarpBarriers : Barriers)
    Builder.addBarrier(*Barrier);

  AddressSlice Slice = Builder.finishWithRoles();
  presumeBranches(Slice, Context);
  return Slice;
}
