//===- WindowFlag.cpp - Whether a thread has kept to its windows ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/WindowFlag.h"
#include "Bounds/Instrument/AlignmentCheck.h"
#include "Bounds/Windows.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

WindowFlag::WindowFlag(Function &F, ShadowBounds &Shadows) : F(F) {
  for (Instruction &I : instructions(F))
    if (asksHasLeftWindow(I))
      Questions.push_back(&I);
  if (!Questions.empty() || any_of(instructions(F), isWindowed))
    FirstCount = cast<Instruction>(Shadows.window(0).second);
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    std::optional<WindowMark> Mark = readWindowMark(I);
    if (!Mark)
      continue;
    I.eraseFromParent();
    if (!FirstCount)
      continue;
    auto [First, Count] = Shadows.window(Mark->Number);
    if (!Mark->Loaded->getType()->isPointerTy())
      Comparisons.push_back({Mark->Loaded, nullptr, First, Count, *Mark});
    else if (std::optional<Shadow> S = Shadows.of(Mark->Loaded))
      Comparisons.push_back({S->Offset, S->Size, First, Count, *Mark});
  }
}

void WindowFlag::emitComparisons(const DominatorTree &DT) {
  if (!FirstCount)
    return;
  IRBuilder<> Builder(FirstCount->getNextNode());
  Flag = new AllocaInst(Builder.getInt1Ty(),
                        F.getDataLayout().getAllocaAddrSpace(), "in.windows",
                        F.getEntryBlock().begin());
  Instruction *Set =
      Builder.CreateStore(Builder.CreateIsNotNull(FirstCount), Flag);

  for (auto [Offset, Size, First, Count, Mark] : Comparisons) {
    // As early as it can be, since accesses may have moved above the mark.
    Instruction *Last = Set;
    for (Value *Part : {Mark.Loaded, Offset, Size, First, Count})
      if (auto *I = dyn_cast_or_null<Instruction>(Part);
          I && !DT.dominates(I, Last))
        Last = I;
    Builder.SetInsertPoint(Last == Set ? std::next(Set->getIterator())
                                       : *Last->getInsertionPointAfterDef());
    Value *IsInside =
        Size ? Builder.CreateICmpULT(
                   Builder.CreateAdd(Offset, First),
                   Builder.CreateBinaryIntrinsic(
                       Intrinsic::usub_sat, Size,
                       Builder.CreateSub(Count, Builder.getInt64(1))))
             : Builder.CreateICmpULT(
                   Builder.CreateSub(
                       Builder.CreateSExt(Offset, Count->getType()), First),
                   Count);
    if (Mark.Alignment > 1)
      IsInside = Builder.CreateAnd(
          IsInside, Builder.CreateIsNull(
                        emitLowBits(Builder, Mark.Loaded, Mark.Alignment)));
    // The program may never use the value, which may then be anything.
    IsInside = Builder.CreateFreeze(IsInside);
    Builder.CreateStore(
        Builder.CreateAnd(Builder.CreateLoad(Builder.getInt1Ty(), Flag),
                          IsInside),
        Flag);
  }
}

Instruction *WindowFlag::emitDetour(Instruction &Before) {
  // Splitting moves what comes first, so that a long block takes linear time.
  BasicBlock *Rest = Before.getParent();
  BasicBlock *Head = Rest->splitBasicBlockBefore(&Before);
  auto *Outside = BasicBlock::Create(F.getContext(), "outside.window", &F);
  Head->getTerminator()->eraseFromParent();
  IRBuilder<> Builder(Head);
  Builder.SetCurrentDebugLocation(Before.getDebugLoc());
  Builder.CreateCondBr(Builder.CreateLoad(Builder.getInt1Ty(), Flag), Rest,
                       Outside,
                       MDBuilder(F.getContext()).createLikelyBranchWeights());
  Builder.SetInsertPoint(Outside);
  return Builder.CreateBr(Rest);
}

void WindowFlag::finish() {
  if (!Flag)
    return;
  for (Instruction *Question : Questions) {
    IRBuilder<> Builder(Question);
    // Lanes in different copies of a loop would take turns.
    Value *HasLeft =
        Builder.CreateNot(Builder.CreateLoad(Builder.getInt1Ty(), Flag));
    Value *Lanes = Builder.CreateIntrinsic(Intrinsic::nvvm_activemask, {});
    Question->replaceAllUsesWith(Builder.CreateIntrinsic(
        Intrinsic::nvvm_vote_any_sync, {Lanes, HasLeft}));
    Question->eraseFromParent();
  }
  DominatorTree DT(F);
  PromoteMemToReg(Flag, DT);
}
