//===- Lookup.h - The bounds of loaded pointers ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A kernel finds the allocation of a pointer that it loads from memory in a
// table, whose entries are sorted and do not overlap. A binary search costs
// several times a short kernel's own work, so the host writes the answers for
// the usual pointers into two hash tables, which lie just before the entries.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ABI_LOOKUP_H
#define PTXGUARD_ABI_LOOKUP_H

#include "ptxguard/abi/Faults.h"

namespace ptxguard::ABI {

/// A pointer that is in none of the \p Count entries of \p Table goes
/// unchecked.
inline Bounds search(const Allocation *Table, uint32_t Count,
                     uint64_t Address) {
  if (!Address)
    return Bounds::null(0);
  if (!Count)
    return Bounds::unknown();

  const Allocation *Found = Table, *Last = Table + Count - 1;
#ifdef __NVPTX__
#pragma nounroll
#endif
  for (uint32_t Left = Count; Left > 1; Left -= Left / 2)
    if (Found[Left / 2].Begin <= Address)
      Found += Left / 2;
  uint64_t Begin = Found->Begin, End = Found->end();
  if (Address < Begin || Address >= End)
    return Bounds::unknown();

  // Allocations lie back to back, so a pointer at the edge of one may be the
  // end of the one before, or index the next from one.
  bool IsFreed = Found->IsFreed;
  if (Address == Begin && Found != Table && Found[-1].end() == Begin &&
      !Found[-1].IsFreed) {
    Begin = Found[-1].Begin;
    End = IsFreed ? Address : End;
    IsFreed = false;
  } else if (End - Address <= OneBasedSlack && Found != Last &&
             Found[1].Begin - Address <= OneBasedSlack && !Found[1].IsFreed) {
    End = Found[1].end();
    IsFreed = false;
  }
  return IsFreed ? Bounds::invalid(Cause::Freed, Address)
                 : Bounds{Address - Begin, End - Begin};
}

/// Each slot agrees with search(), or matches no address.
struct Shortcuts {
  static constexpr uint32_t StartBits = 10, Regions = 256;
  /// The first byte of an allocation, and the slack at its end.
  static constexpr uint64_t EdgeBytes = 1 + OneBasedSlack;

  /// For the pointer that an allocator returned.
  struct alignas(16) Start {
    uint64_t Address = ~0ULL;
    uint32_t Offset = 0, Size = 0;
  } ByStart[1 << StartBits];

  /// For the addresses of an allocation but its EdgeBytes.
  struct alignas(16) Inside {
    uint64_t First = 0, Count = 0;

    bool holds(uint64_t Address) const { return Address - First < Count; }
    Bounds boundsOf(uint64_t Address) const {
      return {Address - First + 1, Count + EdgeBytes};
    }
  } ByRegion[Regions];

  static uint32_t startSlot(uint64_t Address, TableLayout Layout) {
    return uint32_t(Address) * Layout.Multiplier >> (32 - StartBits);
  }
  static uint32_t regionSlot(uint64_t Address, TableLayout Layout) {
    return uint32_t(Address >> Layout.RegionBits) % Regions;
  }
};

} // namespace ptxguard::ABI

#endif // PTXGUARD_ABI_LOOKUP_H
