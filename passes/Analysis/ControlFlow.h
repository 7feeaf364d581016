//===- ControlFlow.h - The branches that decide what runs -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ANALYSIS_CONTROLFLOW_H
#define PTXGUARD_ANALYSIS_CONTROLFLOW_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/Dominators.h"

namespace ptxguard {

/// Dominance, loops and control dependence of one function.
class ControlFlow {
public:
  using Blocks = llvm::ArrayRef<llvm::BasicBlock *>;

  explicit ControlFlow(llvm::Function &F);

  /// The blocks whose branches directly decide whether \p Block runs.
  Blocks controllers(const llvm::BasicBlock *Block) const;
  /// The inverse of controllers().
  Blocks controlled(const llvm::BasicBlock *Block) const;

  /// Where the paths from \p Block meet again; null if they never do.
  llvm::BasicBlock *meetingPoint(const llvm::BasicBlock *Block) const;

  /// Whether a block that passes \p Test can run after \p From leads to \p To
  /// and before its paths meet again.
  bool sideHas(const llvm::BasicBlock *From, const llvm::BasicBlock *To,
               llvm::function_ref<bool(const llvm::BasicBlock *)> Test) const;

  /// Whether the branch of \p Block can leave a loop that holds \p Inner.
  bool leavesLoopAround(const llvm::BasicBlock *Block,
                        const llvm::BasicBlock *Inner) const;

  llvm::DominatorTree Dominators;
  llvm::PostDominatorTree PostDominators;
  llvm::LoopInfo Loops;

private:
  using Edges = llvm::DenseMap<const llvm::BasicBlock *,
                               llvm::SmallVector<llvm::BasicBlock *, 2>>;

  Edges Controllers, Controlled;
};

/// The value by which the terminator of \p Block chooses a successor, or null.
llvm::Value *branchCondition(const llvm::BasicBlock &Block);

/// The successor that \p Block takes when its condition is \p Condition.
llvm::BasicBlock *successorFor(llvm::BasicBlock &Block, uint64_t Condition);

} // namespace ptxguard

#endif // PTXGUARD_ANALYSIS_CONTROLFLOW_H
