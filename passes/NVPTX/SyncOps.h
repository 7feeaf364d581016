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

#include "llvm/IR/Instructions.h"

namespace ptxguard {

struct SyncOp {
  enum OpKind {
    BlockBarrier,
    /// A barrier that waits for a given number of threads.
    CountedBarrier,
    ClusterBarrier,
    GridSync,
    /// An arrival at an `mbarrier`.
    Arrival,
    /// `mma`, `wmma`, `ldmatrix` and their kin, which take a whole warp.
    Matrix,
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

/// Those, and the arrivals and matrix operations, which threads also have to
/// reach together. An arrival's BarrierId is the address of its `mbarrier`, and
/// its ThreadCount the number of threads that it stands for in each phase.
llvm::SmallVector<SyncOp, 1> describeCollectiveOps(llvm::Instruction &I);

/// The address and the count, if \p I initialises an `mbarrier`.
std::pair<llvm::Value *, llvm::Value *>
describeMBarrierInit(llvm::Instruction &I);

/// Whom a thread may wait for, in a way that their exit does not end. The
/// hardware counts a thread that has exited as present at each barrier of its
/// whole block and each warp operation, so those are no waits. Each kind takes
/// in the ones before it.
enum class Wait {
  None,
  /// Threads of its own block.
  WithinBlock,
  /// Blocks that have started, such as the holder of a lock.
  ForRunningBlocks,
  /// Blocks that may not have started.
  ForAnyBlock,
};

/// The wait that \p I is by itself. Analysis/Waits.h adds those made of loops.
Wait waitAt(llvm::Instruction &I);

/// Whether threads of different warps may meet at \p I.
bool isBarrier(llvm::Instruction &I);

/// Whether \p I needs the grid's barrier, which a cooperative launch supplies.
bool usesGridBarrier(const llvm::Instruction &I);

/// A read that notices the writes of other threads.
struct Poll {
  enum { Other, Add, CompareAndSwap } Kind = Other;
  /// Null where they are absent or cannot be read. Operand is what is added, or
  /// what is expected and replaced by New.
  llvm::Value *Address = nullptr, *Operand = nullptr, *New = nullptr;
};

std::optional<Poll> describePoll(llvm::Instruction &I);

/// Whether \p I is an atomic update, in any spelling.
bool isAtomicUpdate(const llvm::Instruction &I);

enum class ThreadExit { Never, Sometimes, Always };

/// Whether \p I ends its own thread, other than as a kernel's ReturnInst does.
ThreadExit exitsThread(const llvm::Instruction &I);

/// Whether \p I ends the whole kernel, as a trap or a failed assertion does.
bool abortsKernel(const llvm::Instruction &I);

} // namespace ptxguard

#endif // PTXGUARD_NVPTX_SYNCOPS_H
