//===- ThreadTable.h - Values that the thread index decides ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Whether `lane < 3` agrees with the mask 0x7 is best settled by trying every
// thread.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_UNIFORMITY_THREADTABLE_H
#define PTXGUARD_BARRIERS_UNIFORMITY_THREADTABLE_H

#include "Analysis/ControlFlow.h"
#include "Barriers/Uniformity/BlockShape.h"
#include <bitset>

namespace ptxguard::barriers {

class Uniformity;

using KnownValue = std::optional<llvm::APInt>;

/// The result of integer arithmetic; nothing if \p I is anything else, or
/// needs an operand that is unknown. \p ValueOf is not asked about constant
/// integers. Unlike LLVM's constant folder, this leaves nothing in the context.
KnownValue
evaluate(const llvm::Instruction &I,
         llvm::function_ref<KnownValue(const llvm::Value *)> ValueOf);

class ThreadTable {
public:
  using ThreadSet = std::bitset<MaxBlockThreads>;

  /// With \p AssumeFullRow, the block is taken to be one row of the greatest
  /// width.
  ThreadTable(const ControlFlow &Flow, const BlockShape &Shape,
              bool AssumeFullRow = false)
      : Flow(Flow), Shape(Shape), AssumeFullRow(AssumeFullRow) {}

  /// The value of \p V for each threadIdx.x, or nothing if it depends on more.
  llvm::ArrayRef<uint64_t> valuesOf(const llvm::Value *V, unsigned Depth = 0);

  /// The threads that no branch on the index alone keeps from \p Block.
  ThreadSet mayReach(llvm::BasicBlock *Block, unsigned Depth = 0);

  /// Whether the index alone takes \p Thread from one block to the other.
  bool leads(unsigned Thread, llvm::BasicBlock *From,
             const llvm::BasicBlock *To);

  /// For each block of \p F, threads that do reach it for some arguments.
  llvm::DenseMap<const llvm::BasicBlock *, ThreadSet>
  findWitnesses(llvm::Function &F, const Uniformity &Values);

private:
  std::vector<uint64_t> tabulate(const llvm::Value &V, unsigned Depth);
  /// Those of \p Threads that may go along the edge.
  ThreadSet taking(ThreadSet Threads, llvm::BasicBlock &From,
                   const llvm::BasicBlock *To);

  const ControlFlow &Flow;
  const BlockShape &Shape;
  bool AssumeFullRow;
  llvm::DenseMap<const llvm::Value *, std::vector<uint64_t>> Tables;
  llvm::DenseMap<const llvm::BasicBlock *, ThreadSet> Reaching;
};

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_UNIFORMITY_THREADTABLE_H
