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

/// Whether \p I may order blocks in a way that is not a wait of the kernel's
/// own: in code that is out of sight, or by retrying an update.
static bool mayOrderBlocks(Instruction &I, const ControlFlow &Flow) {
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
struct GlobalAccess {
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
  AddressSlice build(ArrayRef<GlobalAccess> Accesses,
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

static SmallVector<GlobalAccess, 0> findGlobalAccesses(Function &Kernel) {
  SmallVector<GlobalAccess, 0> Accesses;
  for (Instruction &I : instructions(Kernel)) {
    InstructionAccesses Described = describeAccesses(I);
    for (const Access &A : Described.Known) {
      if (!A.address()->getType()->isPointerTy() || A.Guard || A.Displacement)
        continue;
      if (auto Buffers = buffersOf(A.address()); !Buffers.empty())
        Accesses.push_back({&I,
                            {A.address(), A.Kind != ABI::AccessKind::Write,
                             A.Kind != ABI::AccessKind::Read},
                            std::move(Buffers)});
    }
  }
  return Accesses;
}

/// Each buffer's writes, barriers and reads, if they can run in that order.
static DenseSet<const Instruction *>
findAccessesAcrossBarriers(ArrayRef<GlobalAccess> Accesses,
                           ArrayRef<Instruction *> Barriers) {
  DenseMap<InputName, SmallVector<const GlobalAccess *>> ByBuffer;
  for (const GlobalAccess &A : Accesses)
    for (InputName Buffer : A.Buffers)
      ByBuffer[Buffer].push_back(&A);

  DenseSet<const Instruction *> Found;
  for (const auto &OfBuffer : make_second_range(ByBuffer)) {
    if (none_of(OfBuffer, [](auto *A) { return A->Use.Reads; }))
      continue;
    LaterCode AfterWrite, AfterBarrier;
    for (const GlobalAccess *A : OfBuffer)
      if (A->Use.Writes)
        AfterWrite.add(*A->At);
    auto Between = make_filter_range(
        Barriers, [&](Instruction *I) { return AfterWrite.contains(*I); });
    for (Instruction *Barrier : Between)
      AfterBarrier.add(*Barrier);
    auto ReadsAfter = [&](const GlobalAccess *A) {
      return A->Use.Reads && AfterBarrier.contains(*A->At);
    };
    if (none_of(OfBuffer, ReadsAfter))
      continue;

    for (const GlobalAccess *A : OfBuffer)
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
SliceBuilder::build(ArrayRef<GlobalAccess> Accesses,
                    ArrayRef<Instruction *> Barriers,
                    const DenseSet<const Instruction *> &Wanted) && {
  for (const GlobalAccess &A : Accesses)
    if (Wanted.contains(A.At) && Slice.Accesses.insert({A.At, A.Use}).second)
      need(A.At);
  for (Instruction *Barrier : Barriers)
    if (Wanted.contains(Barrier) && Slice.Barriers.insert(Barrier))
      need(Barrier);
  close();
  assignRoles(Slice, Flow);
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

  SmallVector<GlobalAccess, 0> Accesses = findGlobalAccesses(Kernel);
  DenseSet<const Instruction *> Across =
      findAccessesAcrossBarriers(Accesses, Barriers);
  if (Across.empty() ||
      any_of(instructions(Kernel),
             [&](Instruction &I) {
               return Context.Flat.syncingCallee(I) ||
                      mayOrderBlocks(I, Context.Flow);
             }) ||
      widestWait(Kernel) > Wait::WithinBlock)
    return std::nullopt;

  DenseSet<const Instruction *> Stores(Barriers.begin(), Barriers.end());
  for (const GlobalAccess &A : Accesses)
    if (!A.Use.Reads)
      Stores.insert(A.At);
  return KernelSlices{
      SliceBuilder(Kernel, Context.Flow).build(Accesses, Barriers, Across),
      SliceBuilder(Kernel, Context.Flow).build(Accesses, Barriers, Stores)};
}
