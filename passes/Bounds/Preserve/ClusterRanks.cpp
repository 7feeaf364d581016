//===- ClusterRanks.cpp - Blocks that a cluster lacks ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An address in distributed shared memory is in bounds if its offset is, and if
// the cluster has the block that `mapa` was given. So that rank is checked as
// an index, at each access and not at the `mapa`, whose result may go unused.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Preserve/IndexWitness.h"
#include "Bounds/Verdicts.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::bounds;

/// Null if \p Address is of this block, or of a choice among blocks.
static Value *rankOf(Value *Address) {
  for (; Address; Address = Origins::derive(Address).From)
    if (std::optional<Mapping> Mapped = matchMapping(Address))
      return Mapped->Rank;
  return nullptr;
}

bool bounds::addRankWitnesses(Function &F) {
  SmallVector<std::pair<Access, Value *>> Remote;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    for (Instruction &I : *Block)
      for (const Access &A : accessesToCheck(I).Known)
        if (Value *Rank =
                A.Guard || isWitness(I) ? nullptr : rankOf(A.address());
            Rank && Rank->getType()->isIntegerTy() && !match(Rank, m_Zero()))
          Remote.emplace_back(A, Rank);

  Origins Sources(F);
  for (auto &[A, Rank] : Remote) {
    Value *Array = Sources.rootsOf(A.address()).Only;
    if (!Array || !isa<GlobalVariable, Argument>(Array) ||
        !Array->getType()->isPointerTy())
      continue;
    IRBuilder<> Builder(A.instruction());
    Value *Blocks = Builder.CreateIntrinsic(
        Intrinsic::nvvm_read_ptx_sreg_cluster_nctarank, {});
    IndexWitness W{Builder.CreateSExt(Rank, Builder.getInt64Ty()),
                   Builder.CreateZExt(Blocks, Builder.getInt64Ty()),
                   /*Others=*/nullptr,
                   Builder.CreateAddrSpaceCast(Array, Builder.getPtrTy()),
                   {/*Axis=*/1, 0, false, false},
                   {},
                   "a cluster"};
    emitIndexWitness(Builder, W, A);
    if (recovers(F))
      skipUnless(Builder.CreateICmpULT(W.Index, W.Extent), A);
  }
  return !Remote.empty();
}
