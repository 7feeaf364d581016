//===- Bounds.h - Accesses, bounds and launches ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The headers of this folder are what generated code, the device runtime and
// the host runtime agree on. This one compiles for the device, and needs no
// library.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ABI_BOUNDS_H
#define PTXGUARD_ABI_BOUNDS_H

#include <stdint.h>

namespace ptxguard::ABI {

/// Changes with any layout in this folder. The host runtime reads this version
/// and the first, and leaves a kernel of any other to report by itself.
inline constexpr uint32_t ManifestVersion = 2;

/// A Use is what a language's own check has refused, before any access: a view,
/// or a whole array.
enum class AccessKind : uint8_t { Read, Write, Atomic, Use };
enum class Space : uint8_t { Global, Shared, Local, Constant };

/// Why the size of an access has to be a multiple of its alignment. That of a
/// matrix is one if its stride is.
enum class AlignedSize : uint8_t { No, OfBulkCopy, OfMatrix };

constexpr const char *nameOf(AccessKind Kind) {
  constexpr const char *Names[] = {"read", "write", "atomic", "use"};
  return Names[static_cast<int>(Kind)];
}

constexpr const char *nameOf(Space S) {
  return S == Space::Global   ? "global"
         : S == Space::Shared ? "shared"
         : S == Space::Local  ? "local"
                              : "constant";
}

enum class Cause : uint8_t {
  OutOfBounds,
  Freed,
  Host,
  Null,
  Misaligned,
  Race,
  StackOverflow
};

constexpr const char *nameOf(Cause C) {
  return C == Cause::OutOfBounds     ? "out-of-bounds"
         : C == Cause::Freed         ? "use-after-free"
         : C == Cause::Host          ? "host-pointer"
         : C == Cause::Misaligned    ? "misaligned"
         : C == Cause::Race          ? "race"
         : C == Cause::StackOverflow ? "stack-overflow"
                                     : "null-pointer";
}

/// Where a pointer stands in its object. Pointer arithmetic moves Offset, which
/// wraps, and never changes Size.
///
/// Pointers without an object get bounds too, so that one check serves for all.
struct Bounds {
  uint64_t Offset;
  uint64_t Size;

  constexpr bool holds(uint64_t Bytes) const {
    return Offset <= Size && Bytes <= Size - Offset;
  }

  /// Lets every access through.
  static constexpr Bounds unknown() { return {1ULL << 63, ~0ULL}; }

  /// Stops accesses near null alone, since some programs add a whole address
  /// to a null base.
  static constexpr Bounds null(uint64_t Address) {
    return {Address - NullReach, NullSize};
  }

  /// Stops every access. The cause rides in the top byte of the offset.
  static constexpr Bounds invalid(Cause C, uint64_t Address) {
    return {tag(C) + Address, 0};
  }

  constexpr bool isUnknown() const { return Size == unknown().Size; }

  /// Why an access with these bounds fails.
  constexpr Cause cause() const {
    if (Size == NullSize)
      return Cause::Null;
    if (Size == 0 && Offset >> 56 == tag(Cause::Freed) >> 56)
      return Cause::Freed;
    if (Size == 0 && Offset >> 56 == tag(Cause::Host) >> 56)
      return Cause::Host;
    return Cause::OutOfBounds;
  }

  /// The address reached, for every cause but OutOfBounds.
  constexpr uint64_t address() const {
    return cause() == Cause::Null ? Offset + NullReach : Offset - tag(cause());
  }

private:
  static constexpr uint64_t NullReach = 1ULL << 32;
  static constexpr uint64_t NullSize = (1ULL << 63) - 1;

  static constexpr uint64_t tag(Cause C) {
    return (0x50ULL + static_cast<uint64_t>(C)) << 56 | 1ULL << 55;
  }
};

/// A pointer this close before a buffer may be meant to index it from one.
inline constexpr uint64_t OneBasedSlack = 16;

/// A range of addresses. The table of version 1 is an array of these.
struct Allocation {
  uint64_t Begin;
  uint64_t Size : 63;
  uint64_t IsFreed : 1;

  constexpr uint64_t end() const { return Begin + Size; }
};

/// What version 1 has in place of TableView::Version.
struct TableLayout {
  /// The hash of Shortcuts::ByStart, or 0 if the table has no shortcuts.
  uint32_t Multiplier;
  uint16_t RegionBits;
  uint16_t Count;
};

/// The allocations at one moment. Both words are 0 for none.
struct alignas(16) TableView {
  uint64_t Table, Version;
};

/// No more Bounds fit the 32,764 bytes of a kernel's parameters.
inline constexpr uint32_t MaxLaunchPointers = 2047;

/// The extra, last parameter of a checked entry. The entry declares only as
/// many Pointers as its manifest lists. Since version 2, the first two words
/// are those of a TableView.
struct LaunchBounds {
  const Allocation *Table;
  TableLayout Layout;
  Bounds Pointers[MaxLaunchPointers];
};

struct Dim3 {
  uint32_t X, Y, Z;

  constexpr uint64_t volume() const { return uint64_t(X) * Y * Z; }
};

struct LaunchShape {
  Dim3 Grid, Block;
  uint32_t SharedBytes;
};

} // namespace ptxguard::ABI

#endif // PTXGUARD_ABI_BOUNDS_H
