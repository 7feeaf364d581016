//===- SyncOps.h - Operations at which threads meet -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// One description of barriers and warp operations, whether they are spelled as
// LLVM's intrinsics, as those of NVVM IR, or in inline PTX.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVPTX_SYNCOPS_H
#define PTXGUARD_NVPTX_SYNCOPS_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

namespace llvm {
class CallBase;
class Instruction;
class Value;
} // namespace llvm

namespace ptxguard::barriers {

struct SyncOp {
  enum OpKind {
    BlockBarrier,
    /// A barrier that waits for a given number of threads.
    CountedBarrier,
    ClusterBarrier,
    GridSync,
    WarpSync,
    Shuffle,
    /// Gives every lane the same answer: a vote, `match.all` or `redux`.
    Vote,
    /// Gives each lane its own answer: `match.any` or `elect`.
    Match,
  };
  /// In the order in which NVVM IR numbers them.
  enum ShuffleMode { FromLane, Up, Down, Butterfly };

  OpKind Kind;
  llvm::CallBase *Call;

  /// The operands below are null where they are absent or cannot be read.
  llvm::Value *BarrierId = nullptr;
  llvm::Value *ThreadCount = nullptr;
  llvm::Value *Mask = nullptr;

  ShuffleMode Mode = Down;
  /// The source lane of a shuffle, or its distance.
  llvm::Value *Lane = nullptr;
  /// Holds the width of a shuffle, in PTX's encoding.
  llvm::Value *Clamp = nullptr;

  /// What a ballot asks each lane.
  llvm::Value *Ballot = nullptr;

  /// The lanes of a warp must all execute this very instruction.
  bool Aligned = false;
  /// Inline PTX that may skip the operation.
  bool Predicated = false;

  bool isWarpOp() const { return Kind >= WarpSync; }
};

/// The operations that \p I performs itself. Only inline PTX has several.
llvm::SmallVector<SyncOp, 1> describeSyncOps(llvm::Instruction &I);

/// The special register that \p V reads, such as "tid.x" or "activemask", or
/// the empty string.
llvm::StringRef specialRegister(const llvm::Value &V);

/// Whether \p I is an atomic update, in any spelling.
bool isAtomicUpdate(const llvm::Instruction &I);

/// Whether \p I ends the thread that executes it, and no other.
bool exitsThread(const llvm::Instruction &I);

/// Whether \p I ends the whole kernel, as a trap or a failed assertion does.
bool abortsKernel(const llvm::Instruction &I);

} // namespace ptxguard::barriers

#endif // PTXGUARD_NVPTX_SYNCOPS_H
