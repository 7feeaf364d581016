//===- VectorIndices.cpp - Index arithmetic out of vectors ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// IR that comes optimised may compute several indices in one vector, where the
// prover cannot follow them. The hardware has no such arithmetic, so nothing is
// lost by doing early what the back end would do. LLVM's Scalarizer would also
// split the vectors of halves that it does have.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Prove/Prove.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace ptxguard;

static bool holdsIndices(const Value *V) {
  Type *T = V->getType();
  return isa<FixedVectorType>(T) &&
         (T->isIntOrIntVectorTy(1) || T->isIntOrIntVectorTy(32) ||
          T->isIntOrIntVectorTy(64));
}

namespace {
class Splitter {
public:
  /// Null if the element is not computed by lane-wise integer arithmetic.
  Value *compute(Value *Vector, unsigned Lane, unsigned Depth = 0) {
    if (Value *Held = findScalarElement(Vector, Lane))
      return Held;
    auto *I = dyn_cast<Instruction>(Vector);
    if (!I || Depth > 32)
      return nullptr;
    if (isa<InsertElementInst>(I) && isa<ConstantInt>(I->getOperand(2)))
      return compute(I->getOperand(0), Lane, Depth + 1);
    if (auto *Shuffle = dyn_cast<ShuffleVectorInst>(I)) {
      unsigned Width =
          cast<FixedVectorType>(I->getOperand(0)->getType())->getNumElements();
      unsigned From = Shuffle->getMaskValue(Lane);
      return compute(I->getOperand(From >= Width), From % Width, Depth + 1);
    }
    if (!isa<BinaryOperator, ICmpInst, SExtInst, ZExtInst, TruncInst,
             FreezeInst, SelectInst, MinMaxIntrinsic>(I) ||
        !holdsIndices(I) ||
        (!isa<SelectInst>(I) && !holdsIndices(I->getOperand(0))))
      return nullptr;
    if (Value *Known = Made.lookup({I, Lane}))
      return Known;
    Value *Scalar = copyLane(*I, Lane, Depth);
    return Made[{I, Lane}] = Scalar;
  }

private:
  Value *copyLane(Instruction &I, unsigned Lane, unsigned Depth) {
    IRBuilder<> Builder(&I);
    auto LaneOf = [&](Value *V) {
      Value *Part =
          V->getType()->isVectorTy() ? compute(V, Lane, Depth + 1) : V;
      return Part ? Part : Builder.CreateExtractElement(V, Lane);
    };
    if (auto *Extreme = dyn_cast<MinMaxIntrinsic>(&I)) {
      Value *Left = LaneOf(Extreme->getLHS());
      return Builder.CreateBinaryIntrinsic(Extreme->getIntrinsicID(), Left,
                                           LaneOf(Extreme->getRHS()));
    }
    Instruction *Copy = I.clone();
    Copy->mutateType(I.getType()->getScalarType());
    for (Use &Operand : Copy->operands())
      Operand.set(LaneOf(Operand));
    return Builder.Insert(Copy);
  }

  DenseMap<std::pair<Value *, unsigned>, Value *> Made;
};
} // namespace

bool bounds::splitVectorIndices(Function &F) {
  SmallVector<ExtractElementInst *> Wanted;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    for (Instruction &I : *Block)
      if (isa<ExtractElementInst>(I) && holdsIndices(I.getOperand(0)) &&
          isa<ConstantInt>(I.getOperand(1)))
        Wanted.push_back(cast<ExtractElementInst>(&I));
  Splitter Lanes;
  SmallVector<WeakTrackingVH> Replaced;
  for (ExtractElementInst *Old : Wanted)
    if (Value *New = Lanes.compute(Old->getVectorOperand(),
                                   cast<ConstantInt>(Old->getIndexOperand())
                                       ->getLimitedValue(UINT32_MAX))) {
      Old->replaceAllUsesWith(New);
      Replaced.emplace_back(Old);
    }
  return RecursivelyDeleteTriviallyDeadInstructionsPermissive(Replaced);
}
