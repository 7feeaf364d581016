//===- ArgumentCopies.h - Device copies of large arguments ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each launch needs a copy that stays as it is until the kernel has ended, and
// a graph needs one for as long as it can be launched. Freeing device memory
// waits for the whole device, so copies are used again instead.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_ARGUMENTCOPIES_H
#define PTXGUARD_HOST_CORE_ARGUMENTCOPIES_H

#include "host/core/Driver.h"
#include "host/core/ManifestView.h"
#include "host/core/Standard.h"

namespace ptxguard::host {

class Context;

/// Thread-safe. The context must be current.
class ArgumentCopies {
public:
  /// Where a launch goes: into a graph, or else onto a stream.
  struct Destination {
    CUstream Stream = nullptr;
    bool IsGraphNode = false;
    /// Null where the call that sets a node does not name its graph.
    CUgraph Graph = nullptr;
  };

  explicit ArgumentCopies(const Context &Owner) : Owner(Owner) {}

  /// Calls \p Launch with copies in place of the large among \p Parameters.
  /// Returns its result, or why the copies could not be made.
  CUresult lend(const ManifestView &Manifest, void **Parameters, Destination To,
                FunctionRef<CUresult(void **)> Launch);

  /// Frees the copies that no graph holds.
  void release();

private:
  struct Copy;

  /// \p IsForGood says that nothing will announce the end of the launch.
  CUresult prepare(const ABI::LargeArgument &Argument, const void *Value,
                   bool IsForGood, Copy *&Prepared);
  /// A copy that stays for good and already has \p Value, or null.
  Copy *findShared(const ABI::LargeArgument &Argument, const void *Value,
                   bool IsForGood);
  /// Takes a copy from an earlier launch, which may still have to end. Null if
  /// a new one is the better choice, unless \p IsLastResort.
  Copy *reclaim(const ABI::LargeArgument &Argument, bool IsLastResort);
  CUresult allocate(const ABI::LargeArgument &Argument, Copy *&Allocated);
  void discard(Copy *Old) const;
  void handOver(Copy &Used, const Destination &To) const;

  const Context &Owner;
  Mutex ListMutex;
  /// The one claimed longest ago comes first.
  Array<Copy *> Copies;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_ARGUMENTCOPIES_H
