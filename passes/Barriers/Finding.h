//===- Finding.h - A mistake and the evidence for it ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_FINDING_H
#define PTXGUARD_BARRIERS_FINDING_H

#include "NVPTX/SpecialRegisters.h"
#include "NVPTX/SyncOps.h"
#include "ptxguard/Diagnostic.h"

namespace ptxguard::barriers {

/// An operation that some of the threads it waits for may not reach. The
/// instructions are those of a flat copy.
struct Divergence {
  Warning Id;
  SyncOp Op;
  /// Where the threads part.
  const llvm::Instruction *Branch;
  bool BranchEndsLoop;
  /// The steps from the branch's condition to the value that differs.
  llvm::SmallVector<const llvm::Instruction *> Cause;
};

/// A counted barrier that too few threads can reach.
struct Shortfall {
  SyncOp Op;
  uint64_t Expected;
  uint64_t Reaching;
};

/// A write and a later access by another block, with only a block barrier
/// between them.
struct CrossBlockRace {
  const llvm::Instruction *Barrier;
  const llvm::Instruction *Write;
  const llvm::Instruction *Access;
};

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_FINDING_H
