//===- Pool.h - The host's part of the pool of local arrays ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// ptxguard/abi/Pool.h has the layout. The device hands out the slots; the host
// only sees to it, before a launch, that there are enough.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_POOL_H
#define PTXGUARD_HOST_CORE_POOL_H

#include "host/core/Driver.h"
#include "host/core/Standard.h"
#include "ptxguard/abi/Pool.h"

namespace ptxguard::host {

class Context;
class Text;

/// What a kernel has to do with the pool.
struct PoolLink {
  /// FrameBytes is 0 if the kernel has no pooled arrays.
  ABI::PoolUser User{};
  /// Whether its static chunk is known to lead on to the host's.
  bool IsAttached = false;
};

struct PoolRequest {
  ABI::LaunchShape Shape;
  CUstream Stream;
  bool IsCooperative;
  /// The most that all chunks may take together; 0 for the default rule.
  uint64_t Budget;
};

/// Why a launch cannot run.
struct PoolShortage {
  /// The blocks that need a slot at the same time; 0 if nothing is short.
  uint64_t Blocks = 0;
  uint64_t SlotBytes = 0, FreeBytes = 0, Budget = 0;

  void describe(Text &Message, const char *Kernel) const;
};

/// The chunks that all modules of a context share. They last as long as the
/// context, since a graph may launch a kernel at any time.
class Pool {
public:
  explicit Pool(Context &Home) : Home(Home) {}

  /// Grows the pool to suit a launch, as far as budget and memory allow.
  PoolShortage prepare(PoolLink &Kernel, const PoolRequest &Request);

  /// Frees the chunks. No kernel that was prepared may run again.
  void release();

private:
  struct Chunk {
    CUdeviceptr Allocation, Start;
    uint64_t Pages;
  };
  struct Demand {
    CUstream Stream;
    uint64_t Pages;
    /// If its blocks wait, what they would take to fill the GPU; otherwise 0.
    uint64_t FullPages;
  };

  uint64_t residentBlocks(uint64_t Threads);
  uint64_t slotsWithin(uint64_t Bytes, uint64_t SlotPages) const;
  void attach(PoolLink &Kernel) const;
  uint64_t withOtherStreams(Demand Latest, uint64_t Useful, uint64_t Full);
  void grow(uint64_t SlotPages, uint64_t Least, uint64_t Most);
  bool addChunk(uint64_t Pages);
  bool link(CUdeviceptr From, const Chunk &To) const;
  uint64_t slots(const PoolLink &Kernel, uint64_t SlotPages) const;

  Context &Home;
  Array<Chunk> Chunks;
  uint64_t HeldBytes = 0;
  /// The latest launch on each of the latest streams, newest first.
  Demand Recent[8] = {};
  /// What the GPU can hold at once.
  uint64_t MostThreads = 0, MostBlocks = 0;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_POOL_H
