//===- Skipping.cpp - Going on after a report -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/Skipping.h"
#include "Bounds/Instrument/DeviceRuntime.h"
#include "Bounds/Instrument/Recovery.h"
#include "Bounds/Preserve/Preserve.h"
#include "Bounds/Verdicts.h"
#include "NVPTX/Alignment.h"
#include "NVPTX/InlinePTX.h"
#include "Support/Markers.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static bool isAsyncCopy(const Instruction &I) {
  return any_of(ptxOperationsOf(I),
                [](const PTXStatement &S) { return S.Opcode == "cp"; });
}

bool bounds::canSkip(const Access &A) {
  Instruction &I = *A.instruction();
  // The access of a witness already has a condition.
  if (isWitness(I))
    return recovers(*I.getFunction());
  // Proofs may rest on a range that leaves out zero.
  if (isAccessMarker(I) || I.hasMetadata(LLVMContext::MD_range) ||
      describeAccesses(I).HasUnknown)
    return false;
  unsigned NumAccesses = 0;
  for (const PTXStatement &S : ptxOperationsOf(I)) {
    if (is_contained({"ld", "ldu", "st", "atom", "atomic", "red", "cp"},
                     S.Opcode))
      ++NumAccesses;
    else if (!is_contained({"setp", "mov", "cvt", "cvta"}, S.Opcode))
      return false;
    if (S.has("bulk") || any_of(S.Modifiers, [](StringRef Each) {
          return Each.starts_with("mbarrier");
        }))
      return false;
  }
  return NumAccesses <= 1 && (!isAsyncCopy(I) || hasOwnAddress(A));
}

Skipper::Skipper(Function &F, ArrayRef<BoundedAccess> Accesses,
                 const FunctionAnalyses &Analyses)
    : F(F) {
  for (const BoundedAccess &C : Accesses)
    if (Instruction *First = C.A.instruction(); C.Alignment.Needed > 1)
      for (Instruction *Part : fusedWith(C.A))
        if (Access Own = describeAccesses(*Part).Known.front();
            First->comesBefore(Part) && canSkip(Own))
          Parts[First].push_back(Own);

  // This finds irreducible loops too.
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> Edges;
  FindFunctionBackedges(F, Edges);
  SmallSetVector<const BasicBlock *, 8> Starts(from_range,
                                               make_second_range(Edges));
  Value *Lease = findMarkedLease(F);
  for (const BasicBlock *Start : Starts) {
    auto *At = const_cast<Instruction *>(Start->getTerminator());
    Loop *L = Analyses.Loops.getLoopFor(Start);
    // The pool's own loops wait for a slot, or give it back.
    bool IsOfPool =
        isInternal(*At) || (Lease && !Analyses.DT.dominates(Lease, At));
    if (!IsOfPool &&
        (!L || L->getHeader() != Start || !isCounted(*L, Analyses)))
      Repeated.push_back(At);
  }
}

AllocaInst *Skipper::addSlot(Type *T) {
  return Slots.emplace_back(
      new AllocaInst(T, F.getDataLayout().getAllocaAddrSpace(), "",
                     F.getEntryBlock().begin()));
}

AllocaInst *Skipper::flagOf(const Access &A) {
  if (!canSkip(A))
    return nullptr;
  IRBuilder<> Builder(A.instruction());
  AllocaInst *Flag = addSlot(Builder.getInt1Ty());
  Builder.CreateStore(Builder.getFalse(), Flag);
  if (!isWitness(*A.instruction()))
    Skipped.emplace_back(A, Flag);
  for (const Access &Part : Parts.lookup(A.instruction()))
    Skipped.emplace_back(Part, Flag);
  return Flag;
}

void Skipper::limitLoops(bool CanStopAlone) {
  constexpr uint32_t IterationsBetweenQuestions = 1 << 22;
  IRBuilder<> Builder(F.getContext());
  AllocaInst *Count = addSlot(Builder.getInt32Ty());
  Builder.SetInsertPoint(F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Builder.CreateStore(Builder.getInt32(0), Count);
  Value *Lease = CanStopAlone ? findMarkedLease(F) : nullptr;
  MDNode *Rarely = MDBuilder(F.getContext()).createUnlikelyBranchWeights();
  for (Instruction *At : Repeated) {
    Builder.SetInsertPoint(At);
    Value *Next = Builder.CreateAdd(
        Builder.CreateLoad(Builder.getInt32Ty(), Count), Builder.getInt32(1));
    Builder.CreateStore(Next, Count);
    Value *IsTime = Builder.CreateIsNull(
        Builder.CreateAnd(Next, IterationsBetweenQuestions - 1));
    Builder.SetInsertPoint(
        SplitBlockAndInsertIfThen(IsTime, At, /*Unreachable=*/false, Rarely));
    Value *GivesUp = emitGivesUp(Builder);
    Builder.SetInsertPoint(SplitBlockAndInsertIfThen(
        GivesUp, Builder.GetInsertPoint(), /*Unreachable=*/false, Rarely));
    emitStop(Builder, CanStopAlone, Lease);
  }
}

void Skipper::finish(bool CanStopAlone) {
  if (!Repeated.empty())
    limitLoops(CanStopAlone);
  // What stands in for the read of a copy is under the condition of its write.
  for (auto &[A, Flag] : reverse(Skipped)) {
    IRBuilder<> Builder(A.instruction());
    Value *HasFailed = Builder.CreateLoad(Builder.getInt1Ty(), Flag);
    if (A.Kind == ABI::AccessKind::Read && isAsyncCopy(*A.instruction()))
      redirect(Builder, A, HasFailed);
    else
      skipUnless(Builder.CreateNot(HasFailed), A);
  }
  DominatorTree DT(F);
  PromoteMemToReg(Slots, DT);
}
