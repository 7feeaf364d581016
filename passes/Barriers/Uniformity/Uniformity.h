//===- Uniformity.h - Between which threads each value differs ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// LLVM's UniformityAnalysis knows one scope, and on NVPTX takes every load and
// call to be divergent. This analysis shares its notion of where paths join,
// but tells lanes, warps and blocks apart, and asks for evidence: a value
// varies only if it derives from something that is known to.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_UNIFORMITY_UNIFORMITY_H
#define PTXGUARD_BARRIERS_UNIFORMITY_UNIFORMITY_H

#include "Analysis/ControlFlow.h"
#include "Barriers/Uniformity/BlockShape.h"
#include "Barriers/Uniformity/IndexForm.h"
#include "NVPTX/SyncOps.h"

namespace ptxguard::barriers {

class Uniformity {
public:
  /// Analyses a copy that FlatModule has finished. \p Arguments gives the
  /// variation of its first arguments; the others are uniform.
  Uniformity(llvm::Function &F, const ControlFlow &Flow,
             const BlockShape &Shape, llvm::ArrayRef<Variation> Arguments);

  IndexForm formOf(const llvm::Value *V) const;
  Variation of(const llvm::Value *V) const { return formOf(V).variation(); }

  /// Between which threads the branch that ends \p Block differs.
  Variation ofBranch(const llvm::BasicBlock *Block) const;

  /// Between which threads it differs whether, or how often, \p Block runs.
  Variation ofControl(const llvm::BasicBlock *Block) const {
    return Control.lookup(Block);
  }

  /// The instructions through which \p V comes to vary in \p Scope, from \p V
  /// to the source. A branch among them chose between two values.
  llvm::SmallVector<const llvm::Instruction *> explain(const llvm::Value *V,
                                                       Variation Scope) const;

private:
  class Solver;

  const ControlFlow &Flow;
  llvm::DenseMap<const llvm::Value *, IndexForm> Forms;
  llvm::DenseMap<const llvm::BasicBlock *, Variation> Control;
  /// What an instruction depends on besides its operands: the branches that
  /// choose a phi's value, or the stores that a load may see.
  llvm::DenseMap<const llvm::Instruction *,
                 llvm::SmallVector<const llvm::Instruction *, 2>>
      Influences;
};

// The rules for single instructions, in Transfer.cpp.

using FormLookup = llvm::function_ref<IndexForm(const llvm::Value *)>;

/// The form of \p I, which is not a phi, given those of its operands. A load
/// varies as its address does: without a data race, threads that read one
/// address between the same barriers see one value.
IndexForm transfer(llvm::Instruction &I, FormLookup FormOf,
                   const BlockShape &Shape);

/// What an operation over a whole warp makes uniform.
Variation withinWarp(const BlockShape &Shape);

// What shuffles do, in Shuffles.cpp.

/// The bits of a lane's number that select its segment, given the width.
Variation segmentBits(const SyncOp &Shuffle);

/// The bits in which a lane may differ from one whose value it needs. A shift
/// is taken to be part of a reduction or scan over a group that is as large as
/// its distances call for, so what it brings in from the next group is unused.
Variation crossedBits(const SyncOp &Shuffle, const ControlFlow &Flow);

/// The instructions that combine a value with its partner's in a butterfly of
/// `shfl.bfly`, which is how a group of lanes comes by one total, and the bits
/// of the lane on which each no longer depends.
llvm::DenseMap<const llvm::Instruction *, Variation>
findButterflySteps(llvm::Function &F, const ControlFlow &Flow);

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_UNIFORMITY_UNIFORMITY_H
