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
    uint64_t Serial;
    CUevent Reached;
  };

  CUevent takeSpareEvent();

  const Driver &CUDA;
  Mutex ListMutex;
  Array<Pending> List;
  uint64_t NumAdded = 0, NumPolled = 0;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_PENDINGFREES_H
