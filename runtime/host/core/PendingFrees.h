//===- PendingFrees.h - Frees that the device has yet to reach ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// To the driver, stream-ordered memory is freed, and may be allocated again, as
// soon as the host has made the call. The kernels that are queued before that
// still use it.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_PENDINGFREES_H
#define PTXGUARD_HOST_CORE_PENDINGFREES_H

#include "host/core/Driver.h"
#include "host/core/Standard.h"
#include "ptxguard/abi/Lookup.h"

namespace ptxguard::host {

/// Thread-safe. The context must be current.
class PendingFrees {
public:
  explicit PendingFrees(const Driver &CUDA) : CUDA(CUDA) {}

  /// Comes just before the free, so that no later owner of the address can run
  /// before this one has ceased to be found.
  void add(const ABI::TableEntry &Freed, CUstream Stream);

  /// The allocation at \p Address that the device has not seen freed. Of
  /// several, it has reached only the first.
  std::optional<ABI::TableEntry> find(uint64_t Address);

  void release();

private:
  struct Pending {
    ABI::TableEntry Freed;
    unsigned long long StreamId;
    CUevent Reached;
  };

  static constexpr size_t Batch = 64;

  void sweep();
  CUevent takeSpareEvent();

  const Driver &CUDA;
  Mutex ListMutex;
  /// Oldest first.
  Array<Pending> List;
  Array<CUevent> Spare;
  size_t SweepAt = Batch;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_PENDINGFREES_H
