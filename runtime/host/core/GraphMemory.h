//===- GraphMemory.h - What graphs allocate for themselves ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The driver knows nothing of an allocation that a graph both makes and frees,
// even while the graph runs. Its address is fixed when its node is made, and is
// the graph's until the graph and all its instances are gone.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_GRAPHMEMORY_H
#define PTXGUARD_HOST_CORE_GRAPHMEMORY_H

#include "host/core/Driver.h"
#include "host/core/Standard.h"
#include "ptxguard/abi/Lookup.h"

#include <semaphore.h>

namespace ptxguard::host {

/// Not thread-safe.
class GraphMemory {
public:
  GraphMemory() = default;
  GraphMemory(const GraphMemory &) = delete;
  GraphMemory &operator=(const GraphMemory &) = delete;

  struct Owner {
    /// Those that take turns at an address count as one.
    Array<ABI::TableEntry> Ranges;
    sem_t Gone;

    bool isGone() {
      int Count = 0;
      return sem_getvalue(&Gone, &Count) || Count;
    }
  };

  /// The allocations of \p Graph, to pass to add(). Null if it has none.
  static Owner *inspect(const Driver &CUDA, CUgraph Graph);
  void add(Owner *New);

  std::optional<ABI::TableEntry> find(uint64_t Address) const;

private:
  /// The driver may write to one at any time until it is gone.
  Array<Owner *> Owners;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_GRAPHMEMORY_H
