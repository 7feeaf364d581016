//===- Fault.h - A fault as data ------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_FAULT_H
#define PTXGUARD_HOST_CORE_FAULT_H

#include "ptxguard/abi/Wording.h"
#include <optional>

namespace ptxguard::host {

/// One thread's access.
struct FaultingAccess {
  /// The user's line, or null without line tables.
  const ABI::Frame *place() const {
    const ABI::Frame *Found = ABI::placeAmong(Frames, Frames + NumFrames);
    return Found == Frames + NumFrames ? nullptr : Found;
  }

  ABI::AccessKind Kind{};
  uint64_t Bytes = 0;
  /// From the access out to the fault's Function.
  ABI::Frame Frames[ABI::MaxFrames];
  uint32_t NumFrames = 0;
  ABI::Dim3 Thread{};
};

/// What a record of the fault log says, whichever version wrote it. Its strings
/// are never null, and last as long as it does.
class Fault : public FaultingAccess {
public:
  /// \p Table is the site table that \p Logged names, or null if none is held.
  /// It must outlive the fault.
  Fault(const ABI::LoggedFault &Logged, const ABI::SiteTableHeader *Table);
  Fault(const Fault &Other) : Fault(Other.Record, Other.Table) {}
  Fault &operator=(const Fault &) = delete;

  ABI::Cause cause() const {
    return Object.Kind == ABI::ObjectKind::Stack ? ABI::Cause::StackOverflow
           : Rival                               ? ABI::Cause::Race
           : Misaligned.Needed                   ? ABI::Cause::Misaligned
           : Indexed.Axis                        ? ABI::Cause::OutOfBounds
                                                 : Reached.cause();
  }
  /// Whether the bounds are those of the buffer behind a kernel's argument.
  bool isThroughArgument() const {
    return !Indexed.Axis && (Object.Kind == ABI::ObjectKind::Argument ||
                             Object.Kind == ABI::ObjectKind::ArgumentField);
  }
  /// What another copy of the runtime can make the same fault of.
  const ABI::LoggedFault &record() const { return Record; }
  const ABI::SiteTableHeader *table() const { return Table; }

  /// In elements if there is an axis, and otherwise in bytes.
  ABI::Bounds Reached{};
  /// Needed is 0 for any other cause.
  struct Misalignment {
    uint32_t Needed;
    /// How far past a multiple these lie. If the address is at one, the size of
    /// the access is at fault.
    uint32_t OfAddress, OfPointer;
    /// The arguments that the offset depends on.
    const char *Suspects;
    ABI::AlignedSize Sized;
  } Misaligned{0, 0, 0, "", ABI::AlignedSize::No};
  ABI::Subscript Indexed{};
  uint64_t OtherIndices = 0;
  /// See ABI::SiteRecord.
  const char *Part = "";
  ABI::ObjectInfo Object{"", ""};
  /// The demangled name of the kernel, or of a function that was not inlined.
  const char *Function = "";
  /// As SiteRecord::Kernels.
  const char *Kernels = "";
  /// ABI::kernelIdentity(), or 0 if the access may be of any kernel.
  uint32_t Kernel = 0;
  ABI::Dim3 Block{};
  ABI::LaunchShape Launch{};
  /// Stopping the thread alone leaves no other waiting.
  bool CanStopAlone = false;
  /// The thread has skipped the access, and gone on.
  bool Recovers = false;
  /// How many calls deep a recursion was when it filled the stack, or 0.
  uint64_t Depth = 0;
  /// The other access of a race.
  std::optional<FaultingAccess> Rival;
  /// It is an asynchronous copy that its thread has not waited for.
  bool IsRivalInFlight = false;

private:
  void readVersion1();

  ABI::LoggedFault Record;
  const ABI::SiteTableHeader *Table;
  char Version1Text[sizeof Record];
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_FAULT_H
