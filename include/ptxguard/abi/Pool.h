//===- Pool.h - The layout of the pool of local arrays --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Shared by the pass that promotes local arrays and by both runtimes.
//
// The pool is a list of chunks: a static one in the module, then those that the
// host runtime has added. Chunks are only ever appended, so running kernels and
// captured graphs never notice the pool growing. A chunk is cut into pages. A
// running block holds one slot: a run of pages with a frame for each thread.
//
//   | Chunk | a bit for each page | a Lease for each page | pages ...
//
// Within a slot the frames of a warp are interleaved word by word, as they are
// in local memory. The program itself sees logical addresses, in which a frame
// is contiguous; physicalAddress() is the whole of the translation.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ABI_POOL_H
#define PTXGUARD_ABI_POOL_H

#include <stdint.h>

namespace ptxguard::ABI {

inline constexpr uint64_t WarpLanes = 32;
inline constexpr uint64_t MaxBlockThreads = 1024;
/// The bytes of one lane that lie next to each other.
inline constexpr uint64_t WordBytes = 4;
/// What the start and the size of every frame are a multiple of.
inline constexpr uint64_t FrameAlignment = 16;
inline constexpr uint64_t ChunkAlignment = FrameAlignment * WarpLanes;
inline constexpr uint64_t PageBytes = uint64_t(64) << 10;

/// The top five bits of a logical address. No real address has them, and
/// multiplying by the number of lanes shifts them out.
inline constexpr uint64_t LogicalTag = uint64_t(1) << 62;
inline constexpr uint64_t LogicalTagMask = ~(~uint64_t(0) / WarpLanes);

constexpr bool isLogical(uint64_t Address) {
  return (Address & LogicalTagMask) == LogicalTag;
}

/// The logical address of the frames of the warp that owns \p WarpStart.
constexpr uint64_t logicalAddress(uint64_t WarpStart) {
  return LogicalTag | WarpStart / WarpLanes;
}

constexpr uint64_t physicalAddress(uint64_t Logical, uint64_t Lane) {
  uint64_t InWord = Logical % WordBytes;
  return (Logical - InWord) * WarpLanes + Lane * WordBytes + InWord;
}

constexpr uint64_t divideUp(uint64_t Value, uint64_t Divisor) {
  return (Value + Divisor - 1) / Divisor;
}

/// The size of the slot of a block of \p Threads.
constexpr uint64_t slotPages(uint64_t FrameBytes, uint64_t Threads) {
  return divideUp(divideUp(Threads, WarpLanes) * WarpLanes * FrameBytes,
                  PageBytes);
}

/// The head of a chunk. All that precedes the pages starts out as zero, but for
/// the Pages of a chunk from the host.
struct Chunk {
  Chunk *Next;
  uint64_t Pages;
  /// Counts the slots given back, which tells a long wait from a deadlock.
  uint32_t Releases;
  /// Set by the one thread that reports a launch that cannot go on.
  uint32_t Reported;
};

/// A block's hold on the slot that starts at this lease's page.
struct Lease {
  Chunk *Owner;
  uint32_t Pages;
  /// The threads that have yet to finish.
  uint32_t Running;
};

inline constexpr uint64_t PagesPerMask = 64;
/// Keeps the masks off the cache line of the head.
inline constexpr uint64_t MasksOffset = 128;

constexpr uint64_t leasesOffset(uint64_t Pages) {
  return MasksOffset + divideUp(Pages, PagesPerMask) * sizeof(uint64_t);
}

constexpr uint64_t pagesOffset(uint64_t Pages) {
  return divideUp(leasesOffset(Pages) + Pages * sizeof(Lease), ChunkAlignment) *
         ChunkAlignment;
}

constexpr uint64_t chunkBytes(uint64_t Pages) {
  return pagesOffset(Pages) + Pages * PageBytes;
}

/// Describes a kernel that holds a slot. It is a part of the manifest.
struct PoolUser {
  /// The module's chunk. The host runtime links its own chunks to it.
  Chunk *Static;
  const char *Name;
  uint64_t StaticPages;
  uint64_t FrameBytes;
  /// Not zero if a block may wait for another, which then needs a slot too.
  uint64_t BlocksMayWait;
};

} // namespace ptxguard::ABI

#endif // PTXGUARD_ABI_POOL_H
