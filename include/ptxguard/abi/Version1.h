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

static_assert(sizeof(FaultRecord) == sizeof(LoggedFault),
              "both versions write to one array");
static_assert(sizeof(ManifestHeader) == offsetof(Manifest, Sites));

} // namespace V1

} // namespace ptxguard::ABI

#endif // PTXGUARD_ABI_VERSION1_H
