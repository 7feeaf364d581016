//===- Races.h - What the check for races needs of the host ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A kernel that is checked for races has a twin, `k$races`, with its signature.
// The host starts the twin for some launches. A few blocks of such a launch
// each claim a slot of global memory, and keep there who has used each part of
// their shared memory. The host only sees to it that there are slots.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ABI_RACES_H
#define PTXGUARD_ABI_RACES_H

#include <stdint.h>

namespace ptxguard::ABI {

inline constexpr char RacesSuffix[] = "$races";

/// The most blocks of a launch that are checked, unless all are.
inline constexpr uint32_t SampledBlocks = 4;
/// A record in the shadow has room to name this many accesses.
inline constexpr uint32_t MaxRaceSites = 4096;

/// What a kernel's shadow has to hold.
struct RacePlan {
  /// The sum of its static variables, each rounded up to a granule.
  uint32_t StaticBytes;
  /// Dynamic shared memory is one of them. 0 if the kernel has no twin.
  uint16_t NumVariables;
  /// Each access covers whole granules, of 1 << GranuleBits bytes.
  uint8_t GranuleBits;
  bool HasDynamic;
  bool HasAtomics, HasAsyncCopies;
  /// Blocks wait for each other, so the twin must keep as many resident.
  bool BlocksWait;
  uint8_t Padding[5];
};

/// Where the parts of a slot start. runtime/device/Shadow.h has their types.
struct ShadowLayout {
  static constexpr uint32_t HeaderBytes = 13 << 10, VariableBytes = 16,
                            ThreadBytes = 16, CopiesBytes = 64, CellBytes = 16;
  uint32_t Variables, Threads, Copies, Writes, Reads, Atomics, End;

  static constexpr ShadowLayout of(const RacePlan &Plan, uint32_t NumThreads,
                                   uint32_t DynamicBytes) {
    uint32_t Bytes = Plan.StaticBytes + (Plan.HasDynamic ? DynamicBytes : 0);
    uint32_t Granules = (Bytes >> Plan.GranuleBits) + 1;
    ShadowLayout At{};
    At.Variables = HeaderBytes;
    At.Threads = At.Variables + Plan.NumVariables * VariableBytes;
    At.Copies = At.Threads + NumThreads * ThreadBytes;
    At.Writes =
        At.Copies + (Plan.HasAsyncCopies ? NumThreads * CopiesBytes : 0);
    At.Reads = At.Writes + Granules * CellBytes;
    At.Atomics = At.Reads + Granules * CellBytes;
    At.End = At.Atomics + (Plan.HasAtomics ? Granules * CellBytes : 0);
    return At;
  }
};

/// Slots of one size. It starts with a word for each, which is 0 if it is free.
struct ShadowArena {
  static constexpr uint32_t MaxSlots = 8192;
  uint64_t Start;
  uint32_t SlotBytes, NumSlots;

  constexpr uint64_t offsetOf(uint32_t Slot) const {
    return MaxSlots * sizeof(uint32_t) + uint64_t(Slot) * SlotBytes;
  }
};

/// Part of the fault log. The host only appends to it.
struct ShadowArenas {
  static constexpr uint32_t MaxArenas = 32;
  uint32_t ChecksAll, NumArenas;
  ShadowArena Arenas[MaxArenas];
};

/// Why a block was not checked to its end.
enum class RaceGap : uint32_t { None, NoSlot, TooLong };

/// How the pass and the device runtime name an access.
struct RaceAccess {
  enum : uint32_t {
    /// It races with no atomic, and with nothing in its own warp.
    Volatile = 1,
    /// A write that lands at some time before its thread waits for it.
    Async = 2,
    /// The value of a write is read back from memory.
    LacksValue = 4,
    /// The last write that its loop has checked.
    EndsBudget = 8,
    /// Above these bits lies the index of the site.
    SiteShift = 4
  };
};

/// The objects through which threads release and acquire. Numbered barriers
/// have the first.
struct SyncObject {
  static constexpr uint32_t NumBarriers = 16, NumHashed = 47;
  /// Stands for all that is not in the block's own shared memory. Each acquire
  /// takes it in.
  static constexpr uint32_t Elsewhere = NumBarriers + NumHashed;
  static constexpr uint32_t Count = Elsewhere + 1;
};

/// The other access of a race.
struct LoggedRival {
  /// An offset in the site table, or 0 if the fault is no race.
  uint32_t Site;
  /// Its thread, counted along x first.
  uint16_t Thread;
  /// It is an asynchronous copy that its thread has not waited for.
  uint16_t IsInFlight;
};

} // namespace ptxguard::ABI

#endif // PTXGUARD_ABI_RACES_H
