//===- AddressSlice.cpp - What decides addresses in global memory ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Waits.h"
#include "Barriers/Trial/SliceBuilder.h"
#include "NVPTX/Target.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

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
} // namespace

static SmallVector<SlicedAccess, 0> findGlobalAccesses(Function &Kernel) {
  SmallVector<SlicedAccess, 0> Accesses;
  for (Instruction &I : instructions(Kernel)) {
    InstructionAccesses Described = describeAccesses(I);
    for (const Access &A : Described.Known) {
      if (!A.address()->getType()->isPointerTy() || A.Guard || A.Displacement)
        continue;
      if (auto Buffers = buffersOf(A.address()); !Buffers.empty())
        Accesses.push_back({&I, useOf(A), std::move(Buffers)});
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

/// The slice of those \p Accesses and \p Barriers that are \p Wanted.
static AddressSlice sliceOf(const CallContext &Context,
                            ArrayRef<SlicedAccess> Accesses,
                            ArrayRef<Instruction *> Barriers,
                            const DenseSet<const Instruction *> &Wanted) {
  SliceBuilder Builder(Context);
  for (const SlicedAccess &A : Accesses)
    if (Wanted.contains(A.At))
      Builder.addAccess(*A.At, A.Use);
  for (Instruction *Barrier : Barriers)
    if (Wanted.contains(Barrier))
      Builder.addBarrier(*Barrier);
  AddressSlice Slice = Builder.finish();
  assignRoles(Slice, Context.Flow);
  return Slice;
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
             [&](Instruction &I) { return mayOrderThreads(I, Context); }) ||
      widestWait(Kernel) > Wait::WithinBlock)
    return std::nullopt;

  DenseSet<const Instruction *> Stores(Barriers.begin(), Barriers.end());
  for (const SlicedAccess &A : Accesses)
    if (!A.Use.Reads)
      Stores.insert(A.At);
  return KernelSlices{sliceOf(Context, Accesses, Barriers, Across),
                      sliceOf(Context, Accesses, Barriers, Stores)};
}
