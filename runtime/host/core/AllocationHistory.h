//===- AllocationHistory.h - Who allocated and freed a buffer -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_ALLOCATIONHISTORY_H
#define PTXGUARD_HOST_CORE_ALLOCATIONHISTORY_H

#include "host/core/Provenance.h"
#include "ptxguard/abi/Lookup.h"

namespace ptxguard::host {

/// Goes by the driver's number for a buffer, since addresses are reused.
/// Thread-safe.
class AllocationHistory {
public:
  /// What a graph allocates for itself has no number.
  void noteAllocated(const ABI::TableEntry &Buffer, const CallTrace &From);
  void noteFreed(const ABI::TableEntry &Buffer, const CallTrace &From);

  /// Adds the call that allocated \p Buffer, and if that is not live, the one
  /// that freed it.
  void explain(const ABI::TableEntry &Buffer, Provenance &Out) const;

  /// At least this many of the latest frees are remembered.
  static constexpr uint64_t FreesKept = 8192;

private:
  struct Life {
    uint32_t Id;
    uint64_t Begin, Size;
    /// Counts from 1; 0 for a buffer that is live.
    uint64_t NumberOfFree;
    CallTrace Allocated, Freed;
  };

  std::pair<Life *, Life *> livesOf(uint32_t Id) const;

  mutable Mutex LivesMutex;
  /// By Id, which is nearly the order in which they come.
  Array<Life> Lives;
  uint64_t NumFrees = 0;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_ALLOCATIONHISTORY_H
