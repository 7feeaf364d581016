//===- CrossBlock.cpp - Block barriers used as grid barriers --------------===//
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
#include "llvm/IR/PatternMatch.h"
#include <map>

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::barriers;

namespace {
/// Numbers the values that the host passes: parameters, and their fields.
class HostInputs {
public:
  std::optional<unsigned> numberOf(const Value *V) {
    int64_t Offset = 0;
    // A narrow integer is a flag, for which no value is typical.
    if (!V->getType()->isPointerTy() && !V->getType()->isIntegerTy(32) &&
        !V->getType()->isIntegerTy(64))
      return std::nullopt;
    auto *Load = dyn_cast<LoadInst>(V);
    if (Load)
      V = GetPointerBaseWithConstantOffset(Load->getPointerOperand(), Offset,
                                           Load->getDataLayout());
    auto *Parameter = dyn_cast<Argument>(V);
    if (!Parameter || Parameter->hasByValAttr() != (Load != nullptr))
      return std::nullopt;
    return Numbers.try_emplace({Parameter->getArgNo(), Offset}, Numbers.size())
        .first->second;
  }

private:
  std::map<std::pair<unsigned, int64_t>, unsigned> Numbers;
};

struct GlobalAccess {
  Instruction *At;
  AddressSlice::AddressUse Use;
  /// Variables, or the first value seen for each input.
  SmallVector<const Value *, 2> Buffers;
};

class SliceBuilder {
public:
  SliceBuilder(Function &Kernel, const ControlFlow &Flow) : Flow(Flow) {
    Slice.Kernel = &Kernel;
  }

  /// Returns null if no race is possible, or none could be shown.
  const AddressSlice *build(const FlatModule &Flat);

  /// The constants in the slice that could be the width of a block.
  ArrayRef<unsigned> widthHints() const { return Hints.getArrayRef(); }

private:
  void addAccesses(Instruction &I);
  void keepAccessesAcrossBarriers();
  void need(const Value *V);
  void close();

  const ControlFlow &Flow;
  AddressSlice Slice;
  HostInputs Inputs;
  DenseMap<unsigned, const Value *> InputBuffers;
  SmallVector<GlobalAccess, 0> Accesses;
  SmallVector<Instruction *> Barriers;
  SmallVector<const Instruction *> Pending;
  SmallSetVector<unsigned, 4> Hints;
};
} // namespace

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

void SliceBuilder::addAccesses(Instruction &I) {
  InstructionAccesses Described = describeAccesses(I);
  for (const Access &A : Described.Known) {
    if (!A.address()->getType()->isPointerTy() || A.Guard || A.Displacement)
      continue;
    GlobalAccess Found{&I,
                       {A.address(), A.Kind != ABI::AccessKind::Write,
                        A.Kind != ABI::AccessKind::Read},
                       {}};
    SmallVector<const Value *, 2> Objects;
    getUnderlyingObjects(A.address(), Objects, nullptr, /*MaxLookup=*/32);
    for (const Value *Object : Objects) {
      if (std::optional<unsigned> Number = Inputs.numberOf(Object))
        Found.Buffers.push_back(
            InputBuffers.try_emplace(*Number, Object).first->second);
      else if (isa<GlobalVariable>(Object) &&
               Object->getType()->getPointerAddressSpace() ==
                   NVPTXAS::ADDRESS_SPACE_GLOBAL)
        Found.Buffers.push_back(Object);
    }
    if (Found.Buffers.size() == Objects.size())
      Accesses.push_back(std::move(Found));
  }
}

namespace {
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

/// Adds each buffer's writes, barriers and reads, if they can run in that
/// order.
void SliceBuilder::keepAccessesAcrossBarriers() {
  MapVector<const Value *, SmallVector<const GlobalAccess *>> ByBuffer;
  for (const GlobalAccess &A : Accesses)
    for (const Value *Buffer : A.Buffers)
      ByBuffer[Buffer].push_back(&A);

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
      if (A->Use.Writes || ReadsAfter(A)) {
        Slice.Accesses.try_emplace(A->At, A->Use);
        need(A->At);
      }
    for (Instruction *Barrier : Between) {
      Slice.Barriers.insert(Barrier);
      need(Barrier);
    }
  }
}

void SliceBuilder::need(const Value *V) {
  if (auto *Constant = dyn_cast<ConstantInt>(V)) {
    // Such as 192, or the 191 of `191 - threadIdx.x`.
    uint64_t Magnitude = Constant->getValue().abs().getLimitedValue(1 << 20);
    for (uint64_t Width : {Magnitude, Magnitude + 1})
      if (Width > WarpSize && Width <= MaxBlockThreads && Width % 2 == 0)
        Hints.insert(Width);
    return;
  }
  if (!Slice.Needed.insert(V).second)
    return;
  if (std::optional<unsigned> Number = Inputs.numberOf(V)) {
    Slice.Inputs[V] = *Number;
    if (V->getType()->isIntegerTy())
      Slice.Sizes.insert(*Number);
  } else if (auto *I = dyn_cast<Instruction>(V)) {
    Pending.push_back(I);
  }
}

void SliceBuilder::close() {
  constexpr uint64_t MaxSize = 1 << 28;
  while (!Pending.empty()) {
    const Instruction *I = Pending.pop_back_val();
    Slice.UsesY |= specialRegister(*I).ends_with("id.y");
    if (uint64_t Last = 0;
        match(I, m_Sub(m_ConstantInt(Last), m_Value())) && Last < MaxSize)
      Slice.InlinedSize = std::max<unsigned>(Slice.InlinedSize, Last + 1);
    for (const BasicBlock *Branch : Flow.controllers(I->getParent()))
      need(Branch->getTerminator());
    if (auto *Phi = dyn_cast<PHINode>(I))
      for (const BasicBlock *From : Phi->blocks())
        need(From->getTerminator());

    if (auto Found = Slice.Accesses.find(I); Found != Slice.Accesses.end())
      need(Found->second.Address);
    else if (!I->mayReadOrWriteMemory() && !I->getType()->isFPOrFPVectorTy())
      for (const Value *Operand : I->operands())
        need(Operand);
  }
}

const AddressSlice *SliceBuilder::build(const FlatModule &Flat) {
  bool UsesGrid = false;
  for (Instruction &I : instructions(*Slice.Kernel)) {
    UsesGrid |= specialRegister(I).starts_with("ctaid");
    if (any_of(describeSyncOps(I), [](const SyncOp &Op) {
          return Op.Kind == SyncOp::BlockBarrier;
        }))
      Barriers.push_back(&I);
  }
  // A kernel that never asks for its block is written for a single one.
  if (!UsesGrid || Barriers.empty())
    return nullptr;

  for (Instruction &I : instructions(*Slice.Kernel))
    addAccesses(I);
  keepAccessesAcrossBarriers();
  if (Slice.Accesses.empty() ||
      any_of(instructions(*Slice.Kernel),
             [&](Instruction &I) {
               return Flat.syncingCallee(I) || mayOrderBlocks(I, Flow);
             }) ||
      widestWait(*Slice.Kernel) > Wait::WithinBlock)
    return nullptr;

  close();
  return &Slice;
}

/// Block shapes that the kernel may have been written for, smallest first.
static SmallVector<TrialShape> trialShapes(const AddressSlice &Slice,
                                           const BlockShape &Shape,
                                           ArrayRef<unsigned> Hints) {
  bool HasRows = Slice.UsesY && Shape.HasRows;
  SmallVector<unsigned> Widths;
  if (Shape.WidthIsExact) {
    Widths = {Shape.MaxWidth};
  } else if (HasRows) {
    Widths = {8, 16, 32};
  } else {
    Widths = {32, 256};
    append_range(Widths, Hints);
    sort(Widths);
    Widths.erase(unique(Widths), Widths.end());
  }

  SmallVector<TrialShape> Shapes;
  for (unsigned Width : Widths) {
    unsigned Height = HasRows ? std::min(Width, Shape.MaxThreads / Width) : 1;
    if (Width <= Shape.MaxWidth)
      Shapes.push_back({Width, Height, std::nullopt});
  }
  return Shapes;
}

SmallVector<CrossBlockRace, 1>
barriers::findCrossBlockRaces(const CallContext &Context) {
  constexpr size_t MaxTrials = 16;
  const ControlFlow &Flow = Context.Flow;
  SliceBuilder Builder(Context.F, Flow);
  const AddressSlice *Slice =
      isKernel(Context.F) ? Builder.build(Context.Flat) : nullptr;
  if (!Slice)
    return {};
  SmallVector<TrialShape> Shapes =
      trialShapes(*Slice, Context.Shape, Builder.widthHints());
  if (Shapes.empty() || Shapes.size() + Slice->Sizes.size() > MaxTrials)
    return {};
  // One parameter may have to be less than another, as an offset is less than a
  // length.
  TrialShape Smallest = Shapes.front();
  for (unsigned Size : Slice->Sizes)
    Shapes.push_back({Smallest.BlockWidth, Smallest.BlockHeight, Size});

  // The cheapest trial finds the races, and any other can refute them.
  SmallVector<CrossBlockRace, 1> Races = runTrial(*Slice, Flow, Smallest).Races;
  for (const TrialShape &Tried : drop_begin(Shapes)) {
    if (Races.empty())
      break;
    TrialResult Result = runTrial(*Slice, Flow, Tried);
    if (!Result.IsConclusive)
      continue;
    erase_if(Races, [&](const CrossBlockRace &Race) {
      return none_of(Result.Races, [&](const CrossBlockRace &Again) {
        return Again.Barrier == Race.Barrier;
      });
    });
  }
  return Races;
}
