//===- Plan.h - Which objects of a kernel move, and where to --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_LOCALS_PLAN_H
#define PTXGUARD_LOCALS_PLAN_H

#include "Analysis/PointsTo.h"
#include "Locals/StackFrame.h"
#include "ptxguard/abi/Pool.h"

namespace ptxguard::locals {

/// The most local memory that a thread can have.
inline constexpr uint64_t FrameLimit = uint64_t(512) << 10;

/// An object that goes to the pool.
struct Move {
  LocalObject Object;
  /// If set, the call that needs the object's real address. The object is then
  /// contiguous, which is several times slower than interleaved.
  const llvm::Instruction *Escape;
  /// Within the interleaved or the contiguous part of the thread's frame.
  uint64_t Offset;
};

enum class Obstacle {
  Forbidden,
  Recursion,
  DynamicSize,
  /// Its function may be called through a pointer.
  IndirectCall,
  /// Some instruction works only on an address in local memory.
  LocalAddress,
  /// A thread may end where its slot cannot be given back.
  HiddenExit,
  Target,
  /// No GPU has room for it.
  Size,
};

/// An object that should move and cannot.
struct Refusal {
  const llvm::AllocaInst *Alloca;
  /// For a dynamic size, the most that it can be, if that is known.
  std::optional<uint64_t> Bytes;
  Obstacle Why;
  /// The instruction in the way, if there is one.
  const llvm::Instruction *Culprit = nullptr;
};

/// An instruction that may access an interleaved object.
struct PooledAccess {
  llvm::Instruction *I;
  /// For each operand that it accesses memory through; Never for the others.
  llvm::SmallVector<Pointing, 4> Operands;
  /// For a load, how far ahead in its array to prefetch; 0 for not at all.
  int64_t PrefetchBytes = 0;
};

struct KernelPlan {
  llvm::Function *Kernel;
  /// The local memory of a thread, through the whole call tree.
  uint64_t BytesBefore = 0, BytesAfter = 0;
  /// Largest first.
  llvm::SmallVector<Move, 2> Moves;
  llvm::SmallVector<Refusal, 0> Refusals;

  // The rest has a meaning only if something moves.

  /// The two parts of a thread's frame in the pool, both multiples of
  /// Alignment. They share no space, since the lanes of a warp may be at
  /// different points of the program.
  uint64_t InterleavedBytes = 0, ContiguousBytes = 0;
  llvm::Align Alignment{ABI::FrameAlignment};

  llvm::SmallVector<PooledAccess, 0> Accesses;
  /// The instructions other than returns that end a thread.
  llvm::SmallVector<llvm::Instruction *, 0> Exits;
  /// The device functions that must change, of which the kernel gets copies.
  llvm::SmallVector<llvm::Function *> Copies;
  /// The calls through pointers that become direct calls.
  struct IndirectCall {
    llvm::CallBase *Call;
    llvm::Function *Target;
  };
  llvm::SmallVector<IndirectCall, 0> IndirectCalls;
  /// Such a kernel can deadlock if some of its resident blocks have no slot.
  bool BlocksMayWait = false;
  bool UsesGridBarrier = false;
  /// Whether to keep the kernel to the registers that the largest block has.
  /// It then gets a copy of every callee.
  bool LimitsRegisters = false;

  /// What a thread takes of the pool, with the room to align its frame.
  uint64_t pooledBytes() const {
    return InterleavedBytes + ContiguousBytes + Alignment.value() -
           ABI::FrameAlignment;
  }
};

/// Marks a kernel that holds a slot. Its value is the bytes that each thread
/// takes of the pool.
inline constexpr llvm::StringLiteral PooledAttribute = "ptxguard-pooled";

/// Whether \p F is a kernel of the user's that has no slot yet.
bool needsPlan(const llvm::Function &F);

/// Chooses the fewest objects whose move brings the kernel's frame down to \p
/// Threshold, along with those that ask to move. Changes nothing.
KernelPlan planKernel(llvm::Function &Kernel, Frames &Known,
                      uint64_t Threshold);

/// Sets PrefetchBytes for the loads that move through their array at a constant
/// step in a loop that may be long. \p Accesses are grouped by function.
void planPrefetches(llvm::MutableArrayRef<PooledAccess> Accesses);

} // namespace ptxguard::locals

#endif // PTXGUARD_LOCALS_PLAN_H
