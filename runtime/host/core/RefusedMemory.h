//===- RefusedMemory.h - Why CUDA has refused a copy or a free ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_REFUSEDMEMORY_H
#define PTXGUARD_HOST_CORE_REFUSEDMEMORY_H

#include "host/core/RefusedLaunch.h"
#include "host/core/Runtime.h"

namespace ptxguard::host {

/// The bytes that one side of a copy, or a fill, covers.
struct Region {
  Region(const void *Pointer, uint64_t Bytes)
      : Region(Pointer, Bytes, Bytes, 1) {}
  Region(const void *Pointer, uint64_t Pitch, uint64_t Width, uint64_t Rows)
      : Address(uint64_t(Pointer)), Pitch(Pitch), Width(Width), Rows(Rows) {}

  /// From the first byte to the last. Saturates.
  uint64_t span() const;

  uint64_t Address, Pitch, Width, Rows;
};

/// cudaMemcpyKind
enum class Direction : unsigned {
  HostToHost,
  HostToDevice,
  DeviceToHost,
  DeviceToDevice,
  Inferred
};

/// A copy or a fill. A side that is a variable or a CUDA array is left out.
struct Transfer {
  std::optional<Region> To, From;
  /// Empty for a call that takes none, and works on device memory.
  std::optional<Direction> Way;
};

/// Whether \p Bytes ends in the padding of its allocation, which is all that
/// keeps CUDA from refusing it. One that ends with the padding is left out if
/// the program \p MayKnowOfPadding.
bool endsInPadding(const Allocations &Known, const Region &Bytes,
                   bool MayKnowOfPadding);

/// Words why a call has ended in an error of the runtime API, and notes where
/// its memory came from. The methods return false, with nothing added, if the
/// call is not to blame.
class MemoryRefusal {
public:
  MemoryRefusal(const Runtime &Guard, CUresult Error, Text &Out,
                Provenance &Calls)
      : Guard(Guard), Error(Error), Out(Out), Calls(Calls) {}

  bool ofTransfer(const Transfer &Wanted);
  /// \p IsForHost if the call was cudaFreeHost.
  bool ofFree(uint64_t Address, bool IsForHost);
  bool ofAllocation(const void *Result, uint64_t Bytes);

private:
  bool ofSide(const Transfer &Wanted, bool IsSource);
  bool ofOverrun(const Region &Bytes, const char *Side,
                 const Allocations::Entry &Buffer);
  bool ofHostMemory(const Transfer &Wanted, bool IsSource);
  bool isPinned(uint64_t Address) const;

  const Runtime &Guard;
  CUresult Error;
  Text &Out;
  Provenance &Calls;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_REFUSEDMEMORY_H
