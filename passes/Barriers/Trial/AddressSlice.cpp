//===- AddressSlice.cpp - The instructions that decide addresses ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Waits.h"
#include "Barriers/Trial/Trial.h"
#include "NVPTX/MemoryAccess.h"
#include "NVPTX/Target.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

/// A parameter and an offset in it, or a variable.
using InputName = std::pair<const Value *, int64_t>;

/// Names \p V if the host passes it, as a parameter or as a field of one.
static std::optional<InputName> inputName(const Value *V) {
  // A narrow integer is a flag, for which no value is typical.
  if (!V->getType()->isPointerTy() && !V->getType()->isIntegerTy(32) &&
      !V->getType()->isIntegerTy(64))
    return std::nullopt;
  int64_t Offset = 0;
  auto *Load = dyn_cast<LoadInst>(V);
  if (Load)
    V = GetPointerBaseWithConstantOffset(Load->getPointerOperand(), Offset,
                                         Load->getDataLayout());
  auto *Parameter = dyn_cast<Argument>(V);
  if (!Parameter || Parameter->hasByValAttr() != (Load != nullptr))
    return std::nullopt;
  return InputName(Parameter, Offset);
}

/// The pointer to which the integer \p Address adds offsets, or null.
static const Value *pointerIn(const Value *Address, unsigned Depth = 6) {
  if (auto *Cast = dyn_cast<PtrToIntOperator>(Address))
    return Cast->getPointerOperand();
  auto *Sum = dyn_cast<AddOperator>(Address);
  if (!Sum || !Depth)
    return nullptr;
  const Value *Left = pointerIn(Sum->getOperand(0), Depth - 1);
  return Left ? Left : pointerIn(Sum->getOperand(1), Depth - 1);
}

/// The buffers in global memory to which \p Address may point; none if it may
/// point to anything else.
static SmallVector<InputName, 2> buffersOf(const Value *Address) {
  SmallVector<InputName, 2> Buffers;
  SmallSetVector<const Value *, 4> Pointers;
  Pointers.insert(Address);
  for (size_t Next = 0; Next < Pointers.size(); ++Next) {
    SmallVector<const Value *, 2> Objects;
    getUnderlyingObjects(Pointers[Next], Objects, nullptr, /*MaxLookup=*/32);
    for (const Value *Object : Objects) {
      auto *Cast = dyn_cast<IntToPtrInst>(Object);
      if (const Value *Base = Cast ? pointerIn(Cast->getOperand(0)) : nullptr)
        Pointers.insert(Base);
      else if (std::optional<InputName> Name = inputName(Object))
        Buffers.push_back(*Name);
      else if (isa<GlobalVariable>(Object) &&
               Object->getType()->getPointerAddressSpace() ==
                   NVPTXAS::ADDRESS_SPACE_GLOBAL)
        Buffers.emplace_back(Object, 0);
      // Numba's variables are null until they are first assigned.
      else if (!isa<ConstantPointerNull, UndefValue>(Object))
        return {};
    }
  }
  return Buffers;
}

/// Whether \p I may order threads in a way that is not a wait of the kernel's
/// own: in code that is out of sight, or by retrying an update.
static bool mayOrderThreads(Instruction &I, const ControlFlow &Flow) {
  if (std::optional<Poll> P = describePoll(I))
    return P->Kind == Poll::CompareAndSwap &&
           Flow.Loops.getLoopFor(I.getParent());
  auto *Call = dyn_cast<CallBase>(&I);
  if (!Call || Call->isInlineAsm())
    return false;
  const Function *Callee = Call->getCalledFunction();
  return !Callee || !(Callee->isIntrinsic() || isSystemCall(*Callee) ||
                      Callee->getName().starts_with("__"));
}

namespace {
struct SlicedAccess {
  Instruction *At;
  AddressSlice::AddressUse Use;
  SmallVector<InputName, 2> Buffers;
};

/// The instructions that can run after one of a given set.
class LaterCode {
public:
  void add(Instruction &I) {
    Instruction *&Earliest = First[I.getParent()];
    if (!Earliest || I.comesBefore(Earliest))
      Earliest = &I;
    for (BasicBlock *Next : successors(I.getParent()))
      for ([[maybe_unused]] BasicBlock *Added : depth_first_ext(Next, Whole))
        ;
  }

  bool contains(Instruction &I) const {
    Instruction *Earliest = First.lookup(I.getParent());
    return Whole.contains(I.getParent()) ||
           (Earliest && Earliest->comesBefore(&I));
  }

private:
  df_iterator_default_set<BasicBlock *> Whole;
  DenseMap<BasicBlock *, Instruction *> First;
};

class SliceBuilder {
public:
  SliceBuilder(Function &Kernel, const ControlFlow &Flow) : Flow(Flow) {
    Slice.Kernel = &Kernel;
  }

  /// The slice of those \p Accesses and \p Barriers that are \p Wanted.
  AddressSlice build(ArrayRef<SlicedAccess> Accesses,
                     ArrayRef<Instruction *> Barriers,
                     const DenseSet<const Instruction *> &Wanted) &&;

private:
  void need(const Value *V);
  void close();

  const ControlFlow &Flow;
  AddressSlice Slice;
  DenseMap<InputName, unsigned> InputNumbers;
  SmallVector<const Instruction *> Pending;
};
} // namespace

/// Nothing unless \p A always happens, at the pointer that it is given.
static std::optional<AddressSlice::AddressUse> plainUse(const Access &A) {
  if (!A.address()->getType()->isPointerTy() || A.Guard || A.Displacement)
    return std::nullopt;
  return {{A.address(), A.Kind != ABI::AccessKind::Write,
           A.Kind != ABI::AccessKind::Read, A.Size.Bytes}};
}

static SmallVector<SlicedAccess, 0> findGlobalAccesses(Function &Kernel) {
  SmallVector<SlicedAccess, 0> Accesses;
  for (Instruction &I : instructions(Kernel)) {
    InstructionAccesses Described = describeAccesses(I);
    for (const Access &A : Described.Known) {
      std::optional<AddressSlice::AddressUse> Use = plainUse(A);
      if (!Use)
        continue;
      if (auto Buffers = buffersOf(A.address()); !Buffers.empty())
        Accesses.push_back({&I, *Use, std::move(Buffers)});
    }
  }
  return Accesses;
}

/// Each buffer's writes, barriers and reads, if they can run in that order.
static DenseSet<const Instruction *>
findAccessesAcrossBarriers(ArrayRef<SlicedAccess> Accesses,
                           ArrayRef<Instruction *> Barriers) {
  DenseMap<InputName, SmallVector<const SlicedAccess *>> ByBuffer;
  for (const SlicedAccess &A : Accesses)
    for (InputName Buffer : A.Buffers)
      ByBuffer[Buffer].push_back(&A);

  DenseSet<const Instruction *> Found;
  for (const auto &OfBuffer : make_second_range(ByBuffer)) {
    if (none_of(OfBuffer, [](auto *A) { return A->Use.Reads; }))
      continue;
    LaterCode AfterWrite, AfterBarrier;
    for (const SlicedAccess *A : OfBuffer)
      if (A->Use.Writes)
        AfterWrite.add(*A->At);
    auto Between = make_filter_range(
        Barriers, [&](Instruction *I) { return AfterWrite.contains(*I); });
    for (Instruction *Barrier : Between)
      AfterBarrier.add(*Barrier);
    auto ReadsAfter = [&](const SlicedAccess *A) {
      return A->Use.Reads && AfterBarrier.contains(*A->At);
    };
    if (none_of(OfBuffer, ReadsAfter))
      continue;

    for (const SlicedAccess *A : OfBuffer)
      if (A->Use.Writes || ReadsAfter(A))
        Found.insert(A->At);
    Found.insert_range(Between);
  }
  return Found;
}

void SliceBuilder::need(const Value *V) {
  if (auto *Constant = dyn_cast<ConstantInt>(V)) {
    // Such as 192, or the 191 of `191 - threadIdx.x`.
    uint64_t Magnitude = Constant->getValue().abs().getLimitedValue(1 << 20);
    for (uint64_t Width : {Magnitude, Magnitude + 1})
      if (Width > WarpSize && Width <= MaxBlockThreads && Width % 2 == 0)
        Slice.WidthHints.insert(Width);
    return;
  }
  if (!Slice.Needed.insert(V).second)
    return;
  if (std::optional<InputName> Name = inputName(V))
    Slice.Inputs[V] =
        InputNumbers.try_emplace(*Name, InputNumbers.size()).first->second;
  else if (auto *I = dyn_cast<Instruction>(V))
    Pending.push_back(I);
}

void SliceBuilder::close() {
  while (!Pending.empty()) {
    const Instruction *I = Pending.pop_back_val();
    for (const BasicBlock *Branch : Flow.controllers(I->getParent()))
      need(Branch->getTerminator());
    if (auto *Phi = dyn_cast<PHINode>(I))
      for (const BasicBlock *From : Phi->blocks())
        need(From->getTerminator());

    if (auto *Found = Slice.Accesses.find(I); Found != Slice.Accesses.end())
      need(Found->second.Address);
    else if (!I->mayReadOrWriteMemory() && !I->getType()->isFPOrFPVectorTy())
      for (const Value *Operand : I->operands())
        need(Operand);
  }
}

AddressSlice
SliceBuilder::build(ArrayRef<SlicedAccess> Accesses,
                    ArrayRef<Instruction *> Barriers,
                    const DenseSet<const Instruction *> &Wanted) && {
  for (const SlicedAccess &A : Accesses)
    if (Wanted.contains(A.At) && Slice.Accesses.insert({A.At, A.Use}).second)
      need(A.At);
  for (Instruction *Barrier : Barriers)
    if (Wanted.contains(Barrier) && Slice.Barriers.insert(Barrier))
      need(Barrier);
  close();
  return std::move(Slice);
}

std::optional<KernelSlices> barriers::sliceKernel(const CallContext &Context) {
  Function &Kernel = Context.F;
  bool UsesGrid = false;
  SmallVector<Instruction *> Barriers;
  for (Instruction &I : instructions(Kernel)) {
    UsesGrid |= axisOfRegister(I, "ctaid").has_value();
    if (any_of(describeSyncOps(I), [](const SyncOp &Op) {
          return Op.Kind == SyncOp::BlockBarrier;
        }))
      Barriers.push_back(&I);
  }
  // A kernel that never asks for its block is written for a single one.
  if (!UsesGrid || Barriers.empty())
    return std::nullopt;

  SmallVector<SlicedAccess, 0> Accesses = findGlobalAccesses(Kernel);
  DenseSet<const Instruction *> Across =
      findAccessesAcrossBarriers(Accesses, Barriers);
  if (Across.empty() ||
      any_of(instructions(Kernel),
             [&](Instruction &I) {
               return Context.Flat.syncingCallee(I) ||
                      mayOrderThreads(I, Context.Flow);
             }) ||
      widestWait(Kernel) > Wait::WithinBlock)
    return std::nullopt;

  DenseSet<const Instruction *> Stores(Barriers.begin(), Barriers.end());
  for (const SlicedAccess &A : Accesses)
    if (!A.Use.Reads)
      Stores.insert(A.At);
  KernelSlices Slices{
      SliceBuilder(Kernel, Context.Flow).build(Accesses, Barriers, Across),
      SliceBuilder(Kernel, Context.Flow).build(Accesses, Barriers, Stores)};
  assignRoles(Slices.Races, Context.Flow);
  assignRoles(Slices.Stores, Context.Flow);
  return Slices;
}

static bool mayBeShared(const Value *Address) {
  SmallVector<const Value *, 2> Objects;
  getUnderlyingObjects(Address, Objects, nullptr, /*MaxLookup=*/32);
  return any_of(Objects, [](const Value *Object) {
    return Object->getType()->getPointerAddressSpace() ==
           NVPTXAS::ADDRESS_SPACE_SHARED;
  });
}

/// Whether \p V compares values from shared memory, as a sort or a maximum
/// does.
static bool comparesSharedValues(const Value *V, unsigned Depth = 4) {
  auto *Compare = dyn_cast<CmpInst>(V);
  if (Compare && Compare->isRelational())
    return none_of(Compare->operand_values(), IsaPred<Constant>) &&
           any_of(Compare->operand_values(),
                  [](const Value *Operand) {
                    return isa<LoadInst>(Operand) &&
                           mayBeShared(getLoadStorePointerOperand(Operand));
                  }) &&
           (isa<FCmpInst>(Compare) ||
            all_of(Compare->operand_values(), IsaPred<LoadInst>));
  return Depth && isa<BinaryOperator, CastInst, CmpInst>(V) &&
         any_of(cast<User>(V)->operand_values(), [&](const Value *Operand) {
           return comparesSharedValues(Operand, Depth - 1);
         });
}

/// Lets trials pass some branches on data: an early exit, the end of a loop
/// with a barrier, and the test of a compare-and-exchange.
static void presumeBranches(AddressSlice &Slice, const CallContext &Context) {
  const ControlFlow &Flow = Context.Flow;
  SmallSetVector<const BasicBlock *, 8> Blocks;
  for (const Instruction *Barrier : Slice.Barriers)
    Blocks.insert_range(Flow.controllers(Barrier->getParent()));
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
      bool KeepsOrder = Away == Flow.meetingPoint(&Block) &&
                        Away->phis().empty() && !Blocks.contains(&Block) &&
                        (!L || L->contains(Away)) &&
                        comparesSharedValues(branchCondition(Block));
      if (Leaves || KeepsOrder)
        Slice.Presumed[&Block] = Block.getTerminator()->getSuccessor(1 - Side);
    }
  }
}

std::optional<AddressSlice>
barriers::sliceSharedMemory(const CallContext &Context) {
  SmallVector<SlicedAccess, 0> Accesses;
  SmallVector<Instruction *> Barriers, WarpBarriers;
  bool UsesThreads = false;
  for (Instruction &I : instructions(Context.F)) {
    if (Context.Flat.syncingCallee(I) || mayOrderThreads(I, Context.Flow))
      return std::nullopt;
    UsesThreads |= axisOfRegister(I, "tid") || specialRegister(I) == "laneid";
    for (const SyncOp &Op : describeSyncOps(I))
      if (!Op.isWarpOp())
        Barriers.push_back(&I);
      else if (Op.Kind == SyncOp::WarpSync)
        WarpBarriers.push_back(&I);
    InstructionAccesses Described = describeAccesses(I);
    for (const Access &A : Described.Known)
      if (std::optional<AddressSlice::AddressUse> Use = plainUse(A);
          Use && A.Size.isConstant() && mayBeShared(Use->Address))
        Accesses.push_back({&I, *Use, {}});
  }
  // A kernel that never asks for its thread is written for a single one.
  if (!UsesThreads ||
      none_of(Accesses, [](const SlicedAccess &A) { return A.Use.Writes; }) ||
      widestWait(Context.F) != Wait::None)
    return std::nullopt;
  // A kernel that has only these may be written for blocks of one warp.
  if (Barriers.empty())
    Barriers = std::move(WarpBarriers);

  DenseSet<const Instruction *> All(Barriers.begin(), Barriers.end());
  for (const SlicedAccess &A : Accesses)
    All.insert(A.At);
  AddressSlice Slice =
      SliceBuilder(Context.F, Context.Flow).build(Accesses, Barriers, All);
  for (auto [V, Number] : Slice.Inputs)
    if (Number == Slice.Roles.size())
      Slice.Roles.push_back(V->getType()->isPointerTy()
                                ? AddressSlice::Buffer
                                : AddressSlice::LocalSize);
  presumeBranches(Slice, Context);
  return Slice;
}
