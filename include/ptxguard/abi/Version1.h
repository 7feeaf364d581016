//===- Version1.h - The layouts of version 1 ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Nothing writes these any more. The host runtime reads them in the objects and
// PTX that users have stored.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ABI_VERSION1_H
#define PTXGUARD_ABI_VERSION1_H

#include "ptxguard/abi/Manifest.h"
#include <stddef.h>

namespace ptxguard::ABI {

inline namespace V1 {

inline constexpr uint32_t Version = 1;

/// Followed by its counts of PointerSlot, Step and Footprint records.
struct ManifestHeader {
  uint32_t Version;
  uint32_t NumParameters;
  uint32_t NumPointers, NumSteps, NumFootprints;
  bool HasChecked, HasNarrow, HasProved;
  bool PlainIfProved;
  bool LooksUpPointers;
  uint8_t Padding[7];
};

/// The variable with this suffix holds a LargeArgumentsHeader.
inline constexpr char LargeArgumentsSuffix[] = "$arguments";

/// Followed by NumLarge of LargeArgument.
struct LargeArgumentsHeader {
  uint64_t NumParameters;
  uint64_t NumLarge;
};

/// The variable with this suffix holds a PoolUser.
inline constexpr char PoolUserSuffix[] = "$pool";

/// An access in the source. The accesses that share one check lie side by side.
struct Site {
  /// The same for every copy of the access; never 0.
  uint32_t Identity;
  uint32_t File, Line, Column;
  uint32_t Function;
  /// The inlined calls below the place, as lines of the report.
  uint32_t Inlined;
  /// Where the access starts, from the offset that was checked.
  uint32_t Displacement;
  /// 0 if the size is only known at run time.
  uint32_t Bytes;
  AccessKind Kind;
  bool IsLastOfTest;
  /// No thread can be left waiting if this one exits here.
  bool CanStopAlone;
  /// How many accesses that come earlier in the program are checked at the same
  /// moment. A thread yields to the threads that failed at one of those.
  uint8_t Rank;
};

struct Object {
  /// A phrase such as "shared array 'tile'".
  uint32_t Description;
  /// The index of the kernel parameter that points to it, or -1.
  int16_t Parameter;
  Space Where;
  bool IsDynamicShared;
};

/// Lies in host memory, where it outlives the kernel and its context.
struct FaultRecord {
  /// Written last.
  uint32_t IsComplete;
  Site Access;
  Object Origin;
  Bounds Reached;
  uint64_t Bytes;
  Dim3 Block, Thread;
  LaunchShape Launch;
  /// The strings of Access and Origin, whose offsets now count from here.
  char Text[4][1024];

  const char *text(uint32_t Offset) const {
    return reinterpret_cast<const char *>(Text) + Offset;
  }
};

inline constexpr char MissingLinesHelp[] =
    "  help: compile with -gline-tables-only to see the line\n";

/// The name of the ModuleState.
#define PTXGUARD_MODULE_STATE __ptxguard_state_v1
inline constexpr char ModuleStateName[] = "__ptxguard_state_v1";

// The table of allocations was an array, sorted and without overlaps, that two
// hash tables could precede.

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

static_assert(sizeof(FaultRecord) == sizeof(LoggedFault),
              "both versions write to one array");
static_assert(sizeof(ManifestHeader) == offsetof(Manifest, Sites));

} // namespace V1

} // namespace ptxguard::ABI

#endif // PTXGUARD_ABI_VERSION1_H
