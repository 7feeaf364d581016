//===- Faults.h - What the passes and the runtime share -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The layouts that generated code, the device runtime and the host runtime
// agree on. This header compiles for the device, and needs no library.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ABI_FAULTS_H
#define PTXGUARD_ABI_FAULTS_H

#include <stdint.h>

namespace ptxguard::ABI {

/// Changes with any layout here or in Manifest.h. The host runtime leaves a
/// module of another version to report by itself.
inline constexpr uint32_t Version = 1;

enum class AccessKind : uint8_t { Read, Write, Atomic };
enum class Space : uint8_t { Global, Shared, Local, Constant };

constexpr const char *nameOf(AccessKind Kind) {
  return Kind == AccessKind::Read    ? "read"
         : Kind == AccessKind::Write ? "write"
                                     : "atomic";
}

constexpr const char *nameOf(Space S) {
  return S == Space::Global   ? "global"
         : S == Space::Shared ? "shared"
         : S == Space::Local  ? "local"
                              : "constant";
}

//===----------------------------------------------------------------------===//
// Bounds
//===----------------------------------------------------------------------===//

enum class Cause : uint8_t { OutOfBounds, Freed, Host, Null };

constexpr const char *nameOf(Cause C) {
  return C == Cause::OutOfBounds ? "out-of-bounds"
         : C == Cause::Freed     ? "use-after-free"
         : C == Cause::Host      ? "host-pointer"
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

/// An entry of the table of Lookup.h.
struct Allocation {
  uint64_t Begin;
  uint64_t Size : 63;
  uint64_t IsFreed : 1;

  constexpr uint64_t end() const { return Begin + Size; }
};

/// Fits one register.
struct TableLayout {
  /// The hash of Shortcuts::ByStart, or 0 if the table has no shortcuts.
  uint32_t Multiplier;
  uint16_t RegionBits;
  uint16_t Count;
};

inline constexpr uint32_t MaxLaunchPointers = 64;

/// The extra, last parameter of a checked entry. The entry declares only as
/// many Pointers as its manifest lists.
struct LaunchBounds {
  const Allocation *Table;
  TableLayout Layout;
  Bounds Pointers[MaxLaunchPointers];
};

//===----------------------------------------------------------------------===//
// Sites and objects
//
// A module has one table of bytes that holds these records and their strings.
// Generated code and the records themselves name its contents by offset.
//===----------------------------------------------------------------------===//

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

//===----------------------------------------------------------------------===//
// Faults
//===----------------------------------------------------------------------===//

struct Dim3 {
  uint32_t X, Y, Z;

  constexpr uint64_t volume() const { return uint64_t(X) * Y * Z; }
};

struct LaunchShape {
  Dim3 Grid, Block;
  uint32_t SharedBytes;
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

inline constexpr uint32_t MaxFaultSites = 64;

/// Lies in device memory, where atomics are fast. One serves a whole context.
struct FaultLog {
  struct Tally {
    uint32_t Identity;
    uint64_t Threads;
  };

  FaultRecord *Records;
  /// Stop the faulting thread alone, where that is safe.
  uint32_t GoOn;
  /// Tally I goes with record I. The last counts the sites that found no room.
  Tally Tallies[MaxFaultSites + 1];
};

/// The variable through which a module reports.
struct ModuleState {
  /// Set by the host runtime. Without it, the module prints its own report.
  FaultLog *Log;
  uint32_t IsPrinting;
};

#define PTXGUARD_MODULE_STATE __ptxguard_state_v1
inline constexpr char ModuleStateName[] = "__ptxguard_state_v1";

} // namespace ptxguard::ABI

#endif // PTXGUARD_ABI_FAULTS_H
