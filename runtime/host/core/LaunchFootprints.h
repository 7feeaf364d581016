//===- LaunchFootprints.h - What one launch can reach ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_LAUNCHFOOTPRINTS_H
#define PTXGUARD_HOST_CORE_LAUNCHFOOTPRINTS_H

#include "host/core/Allocations.h"
#include "host/core/ManifestView.h"

namespace ptxguard::host {

/// Runs a manifest's program. A kernel is mostly launched again with the same
/// sizes, so the last result is kept. Not thread-safe.
class LaunchFootprints {
public:
  [[nodiscard]] bool reset(const ManifestView &Manifest);

  void evaluate(const ABI::LaunchShape &Shape, void *const *Parameters);

  const ReachedBytes &reachOf(uint32_t Pointer) const {
    return Pointers[Pointer].Reached;
  }

  /// Whether everything that the proved entry assumes lies within \p Bounds.
  bool areSafeWithin(const ABI::Bounds *Bounds) const;

private:
  struct PerPointer {
    ReachedBytes Reached;
    Range Assumed;
  };

  void summarize(uint32_t SharedBytes);

  ManifestView Manifest;
  Array<Range> Results;
  Array<PerPointer> Pointers;
  uint32_t LastSharedBytes = 0;
  bool HasResults = false, StaticObjectsAreSafe = false;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_LAUNCHFOOTPRINTS_H
