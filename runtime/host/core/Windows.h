//===- Windows.h - The loaded values for which a proof holds --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_WINDOWS_H
#define PTXGUARD_HOST_CORE_WINDOWS_H

#include "host/core/ManifestView.h"
#include "host/core/Standard.h"

namespace ptxguard::host {

/// Keeps its last answer.
class WindowFinder {
public:
  [[nodiscard]] bool reset(const ManifestView &Manifest);
  /// For when the inputs of the manifest's program have changed.
  void forget() { IsKnown = false; }

  /// \p Results are those of the program, of which this changes the ones that
  /// depend on a loaded index. \p Reachable has the bounds of each pointer.
  const ABI::Window *find(Range *Results, const ABI::Bounds *Reachable,
                          uint32_t SharedBytes);

private:
  class Search;

  ManifestView Manifest;
  /// For each step, the window that it depends on, as in a footprint.
  Array<uint8_t> WindowOfStep;
  Array<ABI::Bounds> LastReachable;
  ABI::Window Last[ABI::MaxWindows]{};
  bool IsKnown = false;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_WINDOWS_H
