//===- Faults.h - The site table and the fault log ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A module describes its accesses and objects in one table of bytes, which the
// host runtime copies when it first opens a kernel. A thread that fails a check
// logs offsets into that table, and its own numbers.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ABI_FAULTS_H
#define PTXGUARD_ABI_FAULTS_H

#include "ptxguard/abi/Bounds.h"

namespace ptxguard::ABI {

enum class ObjectKind : uint8_t {
  /// Memory of which nothing more is known.
  Buffer,
  /// What a kernel's argument points to.
  Argument,
  /// What a pointer inside a kernel's argument points to.
  ArgumentField,
  /// A struct that is passed by value.
  ByValueArgument,
  /// What a pointer that was read from memory points to.
  Loaded,
  /// A block of the device's heap.
  Malloc,
  Array,
  Variable,
  DynamicShared
};

/// \p String is an offset in a site table, or text.
template <typename String> struct BasicObject {
  /// Of the variable or the parameter. May be empty.
  String Name{};
  /// Where a Loaded pointer was read, or malloc was called. The line may be 0.
  String File{};
  uint32_t Line = 0, Column = 0;
  /// Where an ArgumentField lies in its argument.
  uint32_t FieldOffset = 0;
  /// For the three kinds of argument, the index of the parameter.
  int16_t Parameter = -1;
  ObjectKind Kind = ObjectKind::Buffer;
  Space Where = Space::Global;

  template <typename Convert> auto map(Convert To) const {
    return BasicObject<decltype(To(Name))>{To(Name),    To(File),  Line, Column,
                                           FieldOffset, Parameter, Kind, Where};
  }
};

enum class FrameRole : uint32_t {
  /// Code of the user's. The first such frame is the place of the access.
  User,
  Library,
  /// Another access that the optimiser merged with this one. These come last.
  Merged
};

/// A place in the source: an access, or one of the inlined calls around it.
template <typename String> struct BasicFrame {
  /// The function that the place is in.
  String Function{};
  String File{};
  uint32_t Line = 0, Column = 0;
  FrameRole Role = FrameRole::User;

  template <typename Convert> auto map(Convert To) const {
    return BasicFrame<decltype(To(File))>{To(Function), To(File), Line, Column,
                                          Role};
  }
};

inline constexpr uint32_t MaxFrames = 24;

inline constexpr char MissingLinesHelp[] =
    "  help: compile with -gline-tables-only to see the line\n";

inline constexpr uint32_t MaxFaultSites = 64;

/// Lies in device memory, where atomics are fast. One serves a whole context.
struct FaultLog {
  struct Tally {
    uint32_t Identity;
    uint64_t Threads;
  };

  void *Records;
  /// Stop the faulting thread alone, where that is safe.
  uint32_t GoOn;
  /// Tally I goes with record I. The last counts the sites that found no room.
  Tally Tallies[MaxFaultSites + 1];
};

} // namespace ptxguard::ABI

#endif // PTXGUARD_ABI_FAULTS_H
