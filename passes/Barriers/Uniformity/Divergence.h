//===- Divergence.h - Operations that threads reach unevenly --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_UNIFORMITY_DIVERGENCE_H
#define PTXGUARD_BARRIERS_UNIFORMITY_DIVERGENCE_H

#include "Barriers/Uniformity/ThreadTable.h"
#include "Barriers/Uniformity/Uniformity.h"
#include "Flatten/FlatModule.h"
#include "NVPTX/SpecialRegisters.h"
#include "NVPTX/SyncOps.h"
#include "ptxguard/Diagnostic.h"
#include "llvm/ADT/MapVector.h"

namespace ptxguard::barriers {

/// What is known of one finished copy, for one way in which it is called.
struct CallContext {
  llvm::Function &F;
  const FlatModule &Flat;
  const ControlFlow &Flow;
  const BlockShape &Shape;
  const Uniformity &Values;
};

/// Analyses each entry, and each callee that was not inlined once for each way
/// in which its arguments vary.
void forEachContext(FlatModule &Flat,
                    llvm::function_ref<void(const CallContext &)> Visit);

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

/// A lane that performs a warp operation whose mask leaves it out.
struct Outsider {
  SyncOp Op;
  unsigned Lane;
  uint32_t Mask;
};

struct SyncVerdict {
  SyncOp Op;
  /// The coordinates in which the threads that it waits for differ.
  Variation Scope;
  /// Why there is no finding, for the printer.
  llvm::StringRef Reason;
  std::optional<Divergence> Found = std::nullopt;
};

/// Holds each operation against the branches that control it, in the scope that
/// the operation needs.
class DivergenceCheck : CallContext {
public:
  explicit DivergenceCheck(const CallContext &Context);

  llvm::SmallVector<SyncVerdict, 0> checkOperations();
  llvm::SmallVector<Shortfall, 0> findShortfalls();
  llvm::SmallVector<Outsider, 0> findOutsiders();

private:
  SyncVerdict check(const SyncOp &Op);
  Variation scopeOf(const SyncOp &Op) const;
  bool waitsForBlock(const SyncOp &Op) const;
  bool isLibrary(const llvm::Instruction &I) const;
  bool isInLibrary(const SyncOp &Op) const;
  bool libraryMaySkip(const SyncOp &Op) const;
  bool predatesBranch(llvm::Instruction &Mask, llvm::BasicBlock &Branch) const;
  bool splitsMask(llvm::BasicBlock &Branch, const SyncOp &Op);
  bool splitsWarp(llvm::BasicBlock &Branch, const SyncOp &Op);
  bool meetsElsewhere(llvm::BasicBlock &Branch, const SyncOp &Op) const;
  bool keepsBits(const llvm::Value &Source, Variation Bits);
  bool mayReadExited(llvm::BasicBlock &Branch, const SyncOp &Op);
  bool leavesArrivalShort(llvm::BasicBlock &Branch, const SyncOp &Op);
  bool parts(llvm::BasicBlock &Branch, const SyncOp &Op);
  bool meetsOthers(llvm::BasicBlock &Branch, llvm::BasicBlock &Side) const;
  bool leadsToExit(llvm::BasicBlock &Branch) const;
  bool encloses(llvm::BasicBlock &Branch, llvm::BasicBlock &Block) const;

  ThreadTable Threads;
  /// A library trims the mask of a tile where a block ends in the middle of
  /// one.
  ThreadTable LibraryMasks;
  llvm::MapVector<const llvm::BasicBlock *, llvm::SmallVector<SyncOp, 1>> Ops;
  /// The address and the count of each `mbarrier`.
  llvm::SmallVector<std::pair<llvm::Value *, llvm::Value *>, 0> MBarriers;
  /// Some call that synchronises was not inlined, so Ops lacks its operations.
  bool HasHiddenOps = false;
};

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_UNIFORMITY_DIVERGENCE_H
