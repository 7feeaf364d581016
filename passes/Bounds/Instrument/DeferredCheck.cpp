//===- DeferredCheck.cpp - A loop's check without a branch ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// ptxas unrolls a counted loop, so that its loads overlap, unless the loop has
// a second exit. A loop that only reads can do without one: a bad load is sent
// to a harmless address, and the thread faults as it leaves the loop, before
// anything has come of the wrong value. Bounds that may be stale rule this out,
// since the thread may have to carry on.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/CheckPlan.h"
#include "Bounds/Instrument/Recovery.h"
#include "Bounds/Preserve/IndexWitness.h"
#include "Bounds/Verdicts.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static bool canBeSentAway(Check::Member Each) {
  auto *Load = dyn_cast<LoadInst>(Each.Of->A.instruction());
  if (!Load || Each.Of->A.Size.Bytes > HarmlessBytes ||
      Load->getAlign() > HarmlessBytes || Load->getType()->isPtrOrPtrVectorTy())
    return false;
  // A choice between address spaces would make the load generic.
  const Argument *Parameter = kernelParameterOf(Load->getPointerOperand());
  return Parameter && !Parameter->hasByValAttr() &&
         Load->getPointerAddressSpace() <= NVPTXAS::ADDRESS_SPACE_GLOBAL;
}

/// Whether nothing in \p L can go wrong, or be seen, if a load gives zero.
static bool onlyComputes(const Loop &L,
                         const SmallPtrSetImpl<Instruction *> &Checked) {
  return all_of(*L.getHeader(), [&](Instruction &I) {
    if (auto *Load = dyn_cast<LoadInst>(&I))
      return Load->isSimple() && !Load->hasMetadata(LLVMContext::MD_range) &&
             (Checked.contains(Load) ||
              is_contained(
                  {Verdict::Proved, Verdict::Assumed, Verdict::InWindow},
                  verdictOf(I)));
    return isa<PHINode, BranchInst>(I) || isIndexWitness(I) ||
           isSafeToSpeculativelyExecute(&I);
  });
}

void bounds::planDeferrals(MutableArrayRef<Batch> Batches,
                           ArrayRef<BoundedAccess> Accesses,
                           const FunctionAnalyses &Analyses) {
  SmallPtrSet<Instruction *, 32> Checked;
  for (const BoundedAccess &C : Accesses)
    Checked.insert(C.A.instruction());
  DenseMap<BasicBlock *, size_t> ChecksIn;
  for (const Batch &B : Batches)
    ChecksIn[B.Before->getParent()] += B.Checks.size();

  for (Batch &B : Batches) {
    const Loop *L = Analyses.Loops.getLoopFor(B.Before->getParent());
    const Check &T = B.Checks.front();
    // With two checks, one could fail for the wrong value that the other let
    // in.
    B.IsDeferred =
        L && L->getNumBlocks() == 1 && ChecksIn[L->getHeader()] == 1 &&
        !(hasUnrollTransformation(L) & TM_Disable) &&
        !isa<SCEVCouldNotCompute>(Analyses.SE.getBackedgeTakenCount(L)) &&
        L->isLoopInvariant(T.leader().Bounds.Size) &&
        L->isLoopInvariant(T.leader().Bounds.Object) && !T.leader().Bytes &&
        (!T.Aligned ||
         (T.Aligned->Of->Alignment.OnlyPointer &&
          L->isLoopInvariant(T.Aligned->Of->Alignment.Pointer))) &&
        !T.leader().Bounds.Anchor && all_of(T.Members, canBeSentAway) &&
        onlyComputes(*L, Checked);
  }
}

DeferredCheck bounds::defer(const Batch &B, Value *Passes, Value *Offset) {
  BasicBlock *Body = B.Before->getParent();
  for (Check::Member Each : B.Checks.front().Members) {
    auto *Load = cast<LoadInst>(Each.Of->A.instruction());
    IRBuilder<> Builder(Load);
    Value *Harmless = Builder.CreateAddrSpaceCast(
        harmlessAddress(*Body->getModule(), ABI::AccessKind::Read),
        Load->getPointerOperandType());
    Load->setOperand(
        0, Builder.CreateSelect(Passes, Load->getPointerOperand(), Harmless));
  }

  PHINode *Earlier =
      PHINode::Create(Offset->getType(), 2, "worst", Body->begin());
  IRBuilder<> Builder(Body->getTerminator());
  Value *Worst =
      Builder.CreateBinaryIntrinsic(Intrinsic::umax, Earlier, Offset);
  for (BasicBlock *From : predecessors(Body))
    Earlier->addIncoming(From == Body ? Worst : Builder.getInt64(0), From);
  BasicBlock *Exit =
      *find_if(successors(Body), [&](BasicBlock *To) { return To != Body; });
  BasicBlock *Leaving = SplitBlockPredecessors(Exit, Body, ".left");
  return {Leaving->getTerminator(), Worst};
}
