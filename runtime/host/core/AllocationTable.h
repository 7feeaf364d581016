//===- AllocationTable.h - Allocations, as the device sees them -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A kernel that loads pointers from memory looks them up in a snapshot of the
// allocations at its launch. A snapshot never changes, so the kernel needs no
// lock, and it stays right for stream-ordered allocators, whose addresses the
// host reuses while earlier kernels still run.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_ALLOCATIONTABLE_H
#define PTXGUARD_HOST_CORE_ALLOCATIONTABLE_H

#include "host/core/Driver.h"
#include "host/core/Standard.h"
#include "ptxguard/abi/Lookup.h"

namespace ptxguard::host {

class Allocations;
class Context;

/// Not thread-safe.
class AllocationTable {
public:
  struct Snapshot {
    CUdeviceptr Address = 0;
    ABI::TableLayout Layout{};
    /// There was something to list, and no room.
    bool IsMissing = false;

    CUdeviceptr entries() const {
      return Address + (Layout.Multiplier ? sizeof(ABI::Shortcuts) : 0);
    }
    CUdeviceptr end() const {
      return entries() + Layout.Count * sizeof(ABI::Allocation);
    }
  };

  explicit AllocationTable(const Context &Owner) : Owner(Owner) {}

  /// A snapshot of \p Known that stays in place until finishLaunch(), and after
  /// that while the launch runs. It is empty if there is no room for it.
  Snapshot beginLaunch(Allocations &Known, CUstream Stream);
  void finishLaunch(Snapshot Used, CUstream Stream);

  /// Frees what the table holds in the driver.
  void release();

private:
  /// The launches on one stream that read one snapshot.
  struct Use {
    Snapshot Used;
    unsigned long long StreamId;
    CUevent Done;
    /// Launches that have begun and not yet recorded Done.
    unsigned Pending;
  };

  bool upload(const Allocations &Known);
  CUdeviceptr findRoom(size_t Bytes) const;
  void retireFinished();
  Use *findUse(Snapshot Used, unsigned long long StreamId) const;

  const Context &Owner;
  CUdeviceptr Arena = 0;
  Snapshot Current;
  uint64_t CurrentVersion = 0;
  Array<Use> Uses;
};

/// Fills empty shortcuts to \p Entries, and says how to read them.
ABI::TableLayout fillShortcuts(ABI::Shortcuts &Out,
                               const Array<ABI::Allocation> &Entries);

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_ALLOCATIONTABLE_H
