//===- Machine.h - What retargeted code asks of the scheduler -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// As on a GPU, a pointer in the shared address space is an offset into its
// block's window, and differs from the generic pointer to the same byte. Each
// shared array lies at the end of a bay of the window, before a guard page.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_EXECUTOR_MACHINE_H
#define PTXGUARD_EXECUTOR_MACHINE_H

#include "llvm/Support/MathExtras.h"
#include <cstdint>

namespace ptxguard::exec {

inline constexpr unsigned SharedBays = 64;
inline constexpr unsigned DynamicSharedBay = 0;
inline constexpr uint64_t BayStride = uint64_t(320) * 1024;
inline constexpr uint64_t BayBytes = uint64_t(256) * 1024;

inline uint64_t sharedOffset(unsigned Bay, uint64_t Bytes, uint64_t Alignment) {
  return llvm::alignDown(Bay * BayStride + BayBytes - Bytes, Alignment);
}

enum class Operation : uint64_t {
  // These take an axis.
  ThreadIndex,
  BlockSize,
  BlockIndex,
  GridSize,

  Lane,
  LanesBelow,
  Warp,
  WarpSize,
  Processor,
  Processors,
  GridId,
  Clock,
  ActiveMask,
  DynamicSharedSize,
  DynamicSharedOffset,

  SharedToGeneric,
  GenericToShared,
  StackOffset,
  IsShared,
  IsLocal,
  IsGlobal,

  Barrier,
  BarrierAnd,
  BarrierOr,
  BarrierCount,

  // These take the number of a barrier, and of its threads.
  NamedBarrier,
  NamedArrival,

  WarpBarrier,
  VoteAll,
  VoteAny,
  Ballot,
  Match,
  ShuffleIndex,
  ShuffleUp,
  ShuffleDown,
  ShuffleButterfly,

  Fence,
  LoopIteration,
  Sleep,
  Exit,
  Trap,
  Print,
  AssertFail,
};

/// Stands for an intrinsic at source line \p Line; the operands are its own.
uint64_t perform(Operation Op, uint64_t Line, uint64_t A, uint64_t B,
                 uint64_t C, uint64_t D);

/// Precedes each access, and gives the host address for it.
uint64_t resolve(uint64_t Address, uint64_t AddressSpace, uint64_t Alignment);

} // namespace ptxguard::exec

#endif // PTXGUARD_EXECUTOR_MACHINE_H
