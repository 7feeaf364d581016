//===- Lookup.h - The table of allocations --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A kernel finds the allocation of a pointer in a search tree, which the host
// only ever appends to: a change copies the path from the root. So a root
// stands for the allocations at one moment, and kernels read without a lock
// while the host runs ahead. A search costs several times a short kernel's own
// work, so threads leave its result in a cache, which lies just before the
// nodes.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ABI_LOOKUP_H
#define PTXGUARD_ABI_LOOKUP_H

#include "ptxguard/abi/Faults.h"

namespace ptxguard::ABI {

enum class Use : uint8_t {
  Allocated,
  /// A part of an allocation, which a pool allocator has declared.
  Declared,
  /// Memory that a graph allocates for itself.
  OfGraph,
  Freed,
  /// Freed, but other code may have had it since without the driver showing it.
  FreedLongAgo,
  /// An argument of a graph's node that the device cannot reach.
  Host
};

/// The entries of a table do not overlap.
struct alignas(16) TableEntry {
  uint64_t Begin = 0, Size = 0;
  /// Indices of entries, or 0 for none.
  uint32_t Left = 0, Right = 0;
  /// The driver's number for the buffer, which grows with each; or 0.
  uint32_t Id = 0;
  Use Is = Use::Allocated;
  /// May be freed in stream order.
  bool IsPooled = false;
  /// The host runtime saw the call that made it, and added Padding bytes.
  bool WasSeen = false;
  uint8_t Padding = 0;

  constexpr uint64_t end() const { return Begin + Size; }
  constexpr bool holds(uint64_t Address) const {
    return Address - Begin < Size;
  }
  constexpr bool isLive() const { return Is <= Use::OfGraph; }
  constexpr Bounds boundsOf(uint64_t Address) const {
    return {Address - Begin, Size};
  }
};

/// CUDA's allocators return multiples of this.
inline constexpr uint64_t AllocationAlignment = 256;

/// The fields of TableView::Version.
struct TableVersion {
  static constexpr uint32_t RootBits = 26;

  uint32_t Root : RootBits;
  uint32_t RegionBits : 32 - RootBits;
  uint32_t Serial;
};

struct Surroundings {
  /// The last entry that begins before an address, and the one after that.
  const TableEntry *Below = nullptr, *Above = nullptr;

  constexpr const TableEntry *holder(uint64_t Address) const {
    return Above && Above->Begin == Address ? Above
           : Below && Below->holds(Address) ? Below
                                            : nullptr;
  }

  /// A pointer at the edge of one allocation may be the end of the one before,
  /// or index the next from one. One that is near none goes unchecked.
  constexpr Bounds boundsOf(uint64_t Address) const {
    const TableEntry *Home = holder(Address);
    const TableEntry *First = Home && Home->isLive() ? Home : nullptr;
    const TableEntry *Last = First;
    if (Below && Below->isLive() && Below->end() == Address &&
        (Home || Below->Padding ||
         (Below->Is != Use::Declared && Address % AllocationAlignment))) {
      First = Below;
      Last = Last ? Last : Below;
    }
    if (Above && Above->isLive() && Above->Begin - Address <= OneBasedSlack &&
        (Home || Above->Is != Use::Declared)) {
      First = First ? First : Above;
      Last = Above;
    }
    if (First)
      return {Address - First->Begin, Last->end() - First->Begin};
    if (Home && Home->Is == Use::Host)
      return Bounds::invalid(Cause::Host, Address);
    // Of freed pool memory, the host watches only the start for a new owner.
    return Home && Home->Is == Use::Freed &&
                   (!Home->IsPooled ||
                    Address - Home->Begin < AllocationAlignment)
               ? Bounds::invalid(Cause::Freed, Address)
               : Bounds::unknown();
  }
};

/// The Size of the first of \p Entries is the room for them all. A graph that
/// runs unseen may read a table that is being replaced, so this ends whatever
/// it reads.
inline Surroundings surroundings(const TableEntry *Entries, uint32_t Root,
                                 uint64_t Address) {
  constexpr uint32_t MaxDepth = 128;
  Surroundings Found;
  auto Room = uint32_t(Entries[0].Size);
#ifdef __NVPTX__
#pragma nounroll
#endif
  for (uint32_t At = Root, Depth = 0; At && At < Room && Depth < MaxDepth;
       ++Depth) {
    const TableEntry &Each = Entries[At];
    bool IsBelow = Each.Begin < Address;
    (IsBelow ? Found.Below : Found.Above) = &Each;
    At = IsBelow ? Each.Right : Each.Left;
  }
  return Found;
}

/// Each address in it has had the salt of its version added, so the slots of
/// other versions match nothing. Threads overwrite slots that others are
/// reading, and two words need not be one access, so each word depends on the
/// other.
struct LookupCache {
  static constexpr uint32_t ExactBits = 16, Regions = 1024;
  /// An address may be in this many slots from its own on. Two that took turns
  /// at one slot would each search the tree in every launch.
  static constexpr uint32_t Ways = 4;
  /// The first byte of an allocation, and the slack at its end.
  static constexpr uint64_t EdgeBytes = 1 + OneBasedSlack;

  /// Needs no initial value.
  struct alignas(16) Exact {
    static constexpr uint32_t OffsetBits = 24;

    uint64_t Key;
    /// The size above the offset. Its sign extends to unknown bounds.
    int64_t Packed;

    static Exact of(uint64_t Address, Bounds B) {
      uint64_t Both = B.Size << OffsetBits | B.Offset % (1 << OffsetBits);
      return {Address ^ Both, int64_t(Both)};
    }
    uint64_t address() const { return Key ^ Packed; }
    Bounds bounds() const {
      return {Packed & (Bounds::unknown().Offset | ((1 << OffsetBits) - 1)),
              uint64_t(Packed >> OffsetBits)};
    }
  } ByAddress[(1 << ExactBits) + Ways];

  /// The addresses of an allocation but its EdgeBytes.
  struct Inside {
    uint64_t First, Count;

    bool holds(uint64_t Address) const { return Address - First < Count; }
    Bounds boundsOf(uint64_t Address) const {
      return {Address - First + 1, Count + EdgeBytes};
    }
  };

  /// Starts as zeros.
  struct alignas(16) Region {
    static constexpr uint32_t CountBits = 40;

    /// The count has a hash of First above it.
    uint64_t First, Tagged;

    static uint64_t tagOf(uint64_t First) {
      return uint64_t(hash(First)) >> (CountBits - 32) << CountBits;
    }
    static Region of(Inside Range) {
      return {Range.First, Range.Count ^ tagOf(Range.First)};
    }
    Inside inside() const {
      uint64_t Count = Tagged ^ tagOf(First);
      return {First, Count >> CountBits ? 0 : Count};
    }
  } ByRegion[Regions];

  static uint64_t salt(uint64_t Version) {
    return (Version ^ Version >> 32) * 0x9e3779b97f4a7c15;
  }
  static uint32_t hash(uint64_t Salted) {
    uint32_t Hash = uint32_t(Salted >> 3) * 0x9e3779b9;
#ifdef __NVPTX__
    // LLVM would widen the product to 64 bits, which takes three instructions.
    asm("" : "+r"(Hash));
#endif
    return Hash;
  }
  static uint32_t exactSlot(uint64_t Salted) {
    return hash(Salted) >> (32 - ExactBits);
  }
  static uint32_t regionSlot(uint64_t Salted, uint64_t Version) {
    return uint32_t(Salted >>
                    __builtin_bit_cast(TableVersion, Version).RegionBits) %
           Regions;
  }
};

} // namespace ptxguard::ABI

#endif // PTXGUARD_ABI_LOOKUP_H
