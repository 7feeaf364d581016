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

#include "ptxguard/abi/Confirmation.h"
#include "ptxguard/abi/Races.h"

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
  DynamicShared,
  /// A thread's own. A fault has the depth of the recursion for its Bytes.
  Stack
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
  /// How an ArgumentField follows its Name, as in ".weights". May be empty.
  String Member{};

  template <typename Convert> auto map(Convert To) const {
    return BasicObject<decltype(To(Name))>{To(Name), To(File),    Line,
                                           Column,   FieldOffset, Parameter,
                                           Kind,     Where,       To(Member)};
  }
};

enum class FrameRole : uint32_t {
  /// Code of the user's. The first such frame is the place of the access.
  User,
  Library,
  /// Another access that the optimiser merged with this one. These come last.
  Merged,
  /// The access, if the place is that of an index on another line.
  Access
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

/// The start of a site table. Records name what else it holds by their offset
/// from here, and its last byte is zero.
struct SiteTableHeader {
  /// A hash of the contents; never 0.
  uint64_t Identity;
  uint32_t Bytes;
  /// Set by the host runtime once it has a copy.
  uint32_t IsHeld;
};

using FrameRecord = BasicFrame<uint32_t>;

struct ObjectRecord {
  BasicObject<uint32_t> Info;
  /// The phrase for a kernel that prints its own report.
  uint32_t Printed;
};

/// For a check of an index against its axis, whose Bounds count elements.
struct Subscript {
  /// From 1; 0 for a check of bytes against their object.
  uint8_t Axis;
  /// As an Axis: one index that runs over all elements.
  static constexpr uint8_t AllAxes = UINT8_MAX;
  /// How many indices the subscript has, or 0 if a fault lacks the others.
  uint8_t Rank;
  /// The extent has been added to an index that was negative.
  bool Wraps;
  /// The array is a part of its object, or another arrangement of it.
  bool IsView;

  bool isLinear() const { return Axis == AllAxes; }
  /// From 0; -1 for a check of bytes.
  int axis() const { return isLinear() ? 0 : Axis - 1; }

  int64_t asWritten(Bounds Reached) const {
    bool HasWrapped = Wraps && int64_t(Reached.Offset) < 0;
    return int64_t(Reached.Offset - (HasWrapped ? Reached.Size : 0));
  }

  /// The other indices travel in one word: a sum in which each is shifted by
  /// this many bits more than the one before.
  unsigned bitsOfOthers() const { return 64 / (Rank - 1); }
  static constexpr unsigned MaxRank = 5;
};

/// The low bits of an address, in two parts: those of the pointer that it came
/// from, and above them the distance that the code has added.
struct Phase {
  static constexpr unsigned PointerBits = 8;
  uint32_t Bits;

  uint32_t ofPointer(uint32_t Alignment) const {
    return Bits & (Alignment - 1);
  }
  uint32_t ofAddress(uint32_t Alignment) const {
    return (Bits + (Bits >> PointerBits)) & (Alignment - 1);
  }
  Phase movedBy(uint32_t Bytes) const {
    return {Bits + (Bytes << PointerBits)};
  }
};

/// Stands for the kernel called \p Symbol, and is never 0. The back end
/// respells punctuation, so that does not count.
constexpr uint32_t kernelIdentity(const char *Symbol) {
  uint32_t Hash = 2166136261;
  for (; *Symbol; ++Symbol)
    if (char Lower = char(*Symbol | 0x20);
        (Lower >= 'a' && Lower <= 'z') || (*Symbol >= '0' && *Symbol <= '9'))
      Hash = (Hash ^ *Symbol) * 16777619;
  return Hash ? Hash : 1;
}

/// An access in the source. The accesses that share one check lie side by side.
struct SiteRecord {
  /// The same for every copy of the access; never 0.
  uint32_t Identity;
  uint32_t Function;
  /// A line for each kernel that can call that function. 0 if it is a kernel,
  /// or if they are not all known. An Excerpt lacks the text.
  uint32_t Kernels;
  /// The kernelIdentity() of the only kernel that gets here, or 0.
  uint32_t Kernel;
  uint32_t Frames, NumFrames;
  /// For a kernel that prints its own report: the place with its calls, and
  /// any help.
  uint32_t Printed, PrintedHelp;
  /// Where the access starts, from the offset that was checked.
  uint32_t Displacement;
  /// 0 if the size is only known at run time.
  uint32_t Bytes;
  AccessKind Kind;
  bool IsLastOfCheck;
  /// No thread can be left waiting if this one exits here.
  bool CanStopAlone;
  /// How many accesses that come earlier in the program are checked at the same
  /// moment. A thread yields to the threads that failed at one of those.
  uint8_t Rank;
  Subscript Indexed;
  /// What C++ has indexed, such as "a row". Empty for a front end's axis.
  uint32_t Part;
  /// The arguments that can make the offset misaligned, as text; or 0.
  uint32_t Suspects;
  /// What the check requires of the address.
  uint16_t Alignment;
  AlignedSize Sized;
  /// The thread goes on past a bad access.
  bool Recovers;

  /// \p Counted is the size of the access, if that varies.
  bool isMisaligned(Phase Low, uint64_t Counted) const {
    return Alignment > 1 &&
           (Low.ofAddress(Alignment) ||
            (Sized != AlignedSize::No && (Bytes | Counted) & (Alignment - 1)));
  }
};

/// The part of a site table that one fault needs, as a table of its own.
///
/// The host runtime finds a table through a kernel's manifest. In relocatable
/// code, a kernel can call a function of a file that it knows nothing of.
struct Excerpt {
  SiteRecord Site;
  ObjectRecord Object;
  FrameRecord Frames[MaxFrames];
  /// Takes what the other parts leave of a record of version 1.
  char Text[4116 - sizeof Site - sizeof Object - sizeof Frames];
};

/// Lies in host memory, where it outlives the kernel and its context.
struct LoggedFault {
  /// The version of the layout; written last.
  uint32_t Version;
  LaunchShape Launch;
  Dim3 Block, Thread;
  Bounds Reached;
  /// The size of the access, unless its site has it; or a Subscript's others.
  uint64_t Bytes;
  /// The identity of the site table, or 0 for the excerpt below.
  uint64_t Table;
  /// Offsets in that table.
  uint32_t Site, Object;
  Phase Low;
  Excerpt Strings;
  LoggedRival Rival;
};

inline constexpr uint32_t MaxFaultSites = 64;

/// Lies in device memory, where atomics are fast. One serves a whole context.
struct FaultLog {
  struct Tally {
    uint32_t Identity;
    uint64_t Threads;
  };

  LoggedFault *Records;
  /// Stop the faulting thread alone, where that is safe.
  uint32_t GoOn;
  /// Tally I goes with record I. The last counts the sites that found no room.
  Tally Tallies[MaxFaultSites + 1];

  // Version 1 ends here.

  /// For code that no launch gives a table.
  TableView Current;
  Confirmations Confirmed;
  /// One more than the %gridid of recent launches that have skipped an access.
  uint32_t Skipped[64];
  ShadowArenas Shadows;
  /// What the calls of a kernel may take of a thread's stack; 0 if not known.
  uint32_t StackBytes;
  /// How many more tallies follow this struct, each with a record. There are
  /// some where the host has suppressions. It then needs a record of each
  /// fault that a suppression could tell from another at the same site.
  uint32_t NumMore;

  Tally &tallyOf(uint32_t Record) {
    return Record < MaxFaultSites
               ? Tallies[Record]
               : reinterpret_cast<Tally *>(this + 1)[Record - MaxFaultSites];
  }
};

/// The variable through which a module reports.
struct ModuleState {
  /// Set by the host runtime. Without it, the module prints its own report.
  FaultLog *Log;
  uint32_t IsPrinting;
};
#define PTXGUARD_STATE __ptxguard_state_v2
inline constexpr char StateName[] = "__ptxguard_state_v2";

} // namespace ptxguard::ABI

#endif // PTXGUARD_ABI_FAULTS_H
