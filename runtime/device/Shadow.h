//===- Shadow.h - What a checked block knows of its threads ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each access has a stamp: the epoch, which counts the barriers of the whole
// block, and a time within it. Three things order it before a later access of
// another thread:
//
// - a barrier of the whole block, which starts a new epoch;
// - an operation of its warp, which moves the lanes on to one later time;
// - a release that the other's warp has acquired, by a vector clock with an
//   entry for each warp.
//
// Wherever these are inexact they order too much, so that a race is missed
// rather than made up.
//
// Only the threads of one block use a slot, and they share a first-level cache.
// So they read it with plain loads, between fences of the block.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_DEVICE_SHADOW_H
#define PTXGUARD_DEVICE_SHADOW_H

#include "Log.h"

#define RACE_HOOK extern "C" __attribute__((noinline, flatten))

namespace ptxguard::device {

inline constexpr uint32_t WarpSize = 32, MaxWarps = 32;
inline constexpr uint32_t TimeBits = 14, LastTime = (1 << TimeBits) - 1,
                          LastEpoch = 0xffff;

static inline uint32_t epochOf(uint32_t Stamp) { return Stamp >> TimeBits; }

static inline uint32_t threadsInBlock() {
  ABI::Dim3 Size = SPECIAL_REGISTERS(ntid);
  return Size.X * Size.Y * Size.Z;
}

static inline uint32_t ownThread() {
  ABI::Dim3 Size = SPECIAL_REGISTERS(ntid), At = SPECIAL_REGISTERS(tid);
  return At.X + Size.X * (At.Y + Size.Y * At.Z);
}

/// An access, or 0 for none. Of two in one epoch, that of the higher warp is
/// the greater, then the later, then that of the higher lane.
struct Record {
  static constexpr uint32_t ValueBits = 10, SiteAt = 10, FlagsAt = 22,
                            LaneAt = 24, TimeAt = 29, WarpAt = 43, EpochAt = 48;
  uint64_t Bits;

  /// \p Access is an ABI::RaceAccess.
  static Record of(uint32_t Thread, uint32_t Stamp, uint32_t Access) {
    uint32_t Flags =
        Access & (ABI::RaceAccess::Volatile | ABI::RaceAccess::Async);
    return {uint64_t(epochOf(Stamp)) << EpochAt |
            uint64_t(Thread / WarpSize) << WarpAt |
            uint64_t(Stamp & LastTime) << TimeAt | Thread % WarpSize << LaneAt |
            Flags << FlagsAt | Access >> ABI::RaceAccess::SiteShift << SiteAt};
  }

  uint32_t epoch() const { return Bits >> EpochAt; }
  /// For an asynchronous copy, the number of its group.
  uint32_t time() const { return Bits >> TimeAt & LastTime; }
  uint32_t stamp() const { return epoch() << TimeBits | time(); }
  uint32_t warp() const { return (Bits >> WarpAt) % MaxWarps; }
  uint32_t thread() const {
    return warp() * WarpSize + (Bits >> LaneAt) % WarpSize;
  }
  uint32_t site() const { return (Bits >> SiteAt) % ABI::MaxRaceSites; }
  /// A hash of what a write stored, or 0 if that is not known.
  uint32_t value() const { return Bits % (1 << ValueBits); }
  bool isVolatile() const {
    return Bits >> FlagsAt & ABI::RaceAccess::Volatile;
  }
  bool isAsync() const { return Bits >> FlagsAt & ABI::RaceAccess::Async; }

  /// With the order of warps and of lanes turned round.
  Record mirrored() const {
    return {Bits ^ uint64_t(MaxWarps - 1) << WarpAt ^ (WarpSize - 1) << LaneAt};
  }
};

/// Of any number of accesses that do not race with each other, the greatest
/// record and the greatest mirrored one. If barriers and whole warps alone
/// order a later access, and it races with any of them, it races with one of
/// these.
struct alignas(16) Extremes {
  Record High, Low;
};

/// What has been stored in one granule. Its reads lie elsewhere, since each
/// atomic on those drops a line from the cache.
struct alignas(16) Cell {
  Record Write;
  /// An epoch, and below it a bit for each warp that has then stored the same
  /// value as another thread.
  uint64_t Agreeing;
};

struct alignas(16) Variable {
  /// Start is its place among the bytes that the cells stand for.
  uint32_t Address, Bytes, Start;
  /// In the site table.
  uint32_t Object;
};

struct alignas(16) ThreadState {
  uint32_t Stamp;
  /// The mask of its warp operations in this epoch, or 0.
  uint32_t Peers;
  /// Whether some record has its present stamp.
  uint32_t IsStampUsed;
  /// How many groups of asynchronous copies it has committed.
  uint32_t Groups;
};

/// The latest groups of asynchronous copies that a thread has waited for.
struct Completions {
  static constexpr uint32_t Count = 8;
  /// One more than the number of a group, and below it the stamp of the wait.
  uint64_t Entries[Count];
};

/// For each warp, the stamp before which its accesses are ordered.
using VectorClock = uint32_t[MaxWarps];

struct WarpState {
  VectorClock Seen;
  /// No lane has a later time in this epoch.
  uint32_t Clock;
  /// The last epoch in which a lane has used two different masks.
  uint32_t MixedEpoch;
  /// A loop of it has stopped recording its writes.
  uint32_t SkipsWrites;
};

/// The start of a slot.
struct alignas(16) Shadow {
  ABI::ShadowLayout At;
  uint32_t NumVariables, GranuleBits;
  /// The lanes of a warp never race with each other.
  uint32_t IsInStep;
  /// The stamps have run out, and say nothing any more.
  uint32_t IsLost;
  /// Two threads have stored the same value in one place.
  uint32_t HasAgreement;
  uint32_t Running;
  const char *Table;
  const ABI::SiteRecord *Sites;
  uint32_t *Owner;
  WarpState Warps[MaxWarps];
  VectorClock Objects[ABI::SyncObject::Count];

  static Shadow &at(uint64_t Address) {
    return global(reinterpret_cast<Shadow *>(Address));
  }

  Variable &variable(uint32_t I) { return part<Variable>(At.Variables)[I]; }
  ThreadState &thread(uint32_t I) { return part<ThreadState>(At.Threads)[I]; }
  Completions &completions(uint32_t I) {
    return part<Completions>(At.Copies)[I];
  }
  Cell &cell(uint32_t I) { return part<Cell>(At.Writes)[I]; }
  Extremes &reads(uint32_t I) { return part<Extremes>(At.Reads)[I]; }
  Extremes &atomics(uint32_t I) { return part<Extremes>(At.Atomics)[I]; }
  bool hasAtomics() const { return At.Atomics != At.End; }

  /// NumVariables if \p Address is in none.
  uint32_t variableAt(uint32_t Address) {
    uint32_t I = 0;
#pragma nounroll
    while (I < NumVariables &&
           Address - variable(I).Address >= variable(I).Bytes)
      ++I;
    return I;
  }

private:
  template <typename T> T *part(uint32_t Offset) {
    return reinterpret_cast<T *>(reinterpret_cast<char *>(this) + Offset);
  }
};

static_assert(sizeof(Shadow) <= ABI::ShadowLayout::HeaderBytes &&
              sizeof(Variable) == ABI::ShadowLayout::VariableBytes &&
              sizeof(ThreadState) == ABI::ShadowLayout::ThreadBytes &&
              sizeof(Completions) == ABI::ShadowLayout::CopiesBytes &&
              sizeof(Cell) == ABI::ShadowLayout::CellBytes &&
              sizeof(Extremes) == ABI::ShadowLayout::CellBytes);

template <typename T> static void raiseTo(T &Word, T Value) {
  if (Word < Value)
    __atomic_fetch_max(&Word, Value, __ATOMIC_RELAXED);
}

static inline void tellHost(ABI::RaceGap Gap) {
  __atomic_store_n(&global(global(state().Log).Confirmed.Host).MissedRaces,
                   uint32_t(Gap), __ATOMIC_RELAXED);
}

/// A warp that enters a hook whole leaves it whole, since much code relies on
/// its running in step. Parts of a warp are left to ptxas: two that come from
/// different calls and wait here with different masks can hang.
class Together {
public:
  Together() = default;
  Together(const Together &) = delete;
  Together &operator=(const Together &) = delete;
  ~Together() {
    if (IsWhole)
      __nvvm_bar_warp_sync(~0U);
  }

private:
  bool IsWhole = __nvvm_activemask() == ~0U;
};

} // namespace ptxguard::device

#endif // PTXGUARD_DEVICE_SHADOW_H
