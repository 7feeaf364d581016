//===- LaunchFootprints.h - What one launch can reach ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_LAUNCHFOOTPRINTS_H
#define PTXGUARD_HOST_CORE_LAUNCHFOOTPRINTS_H

#include "host/core/ArgumentBounds.h"
#include "host/core/Windows.h"

namespace ptxguard::host {

/// Runs a manifest's program. A kernel is mostly launched again with the same
/// sizes, so the last result is kept. Thread-safe.
class LaunchFootprints {
public:
  [[nodiscard]] bool reset(const ManifestView &Manifest);

  struct PerPointer {
    ReachedBytes Reached;
    /// What the proved entry does not check.
    Range Assumed;
  };

  /// Fills \p Out, which has an element for each pointer. Returns whether what
  /// the proved entry assumes of all other objects holds.
  bool evaluate(const ABI::LaunchShape &Shape, void *const *Parameters,
                PerPointer *Out);

  /// Fills \p Out, which has an element for each window. \p Reachable has the
  /// bounds of each pointer.
  void findWindows(const ABI::LaunchShape &Shape, void *const *Parameters,
                   const ABI::Bounds *Reachable, ABI::Window *Out);

private:
  void update(const ABI::LaunchShape &Shape, void *const *Parameters);
  void summarize(uint32_t SharedBytes);

  Mutex ResultsMutex;
  ManifestView Manifest;
  Array<Range> Results;
  Array<PerPointer> Pointers;
  WindowFinder Windows;
  uint32_t LastSharedBytes = 0;
  bool HasResults = false, StaticObjectsAreSafe = false;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_LAUNCHFOOTPRINTS_H
