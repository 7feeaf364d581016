//===- ManifestView.h - Reading a manifest --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_MANIFESTVIEW_H
#define PTXGUARD_HOST_CORE_MANIFESTVIEW_H

#include "ptxguard/abi/Manifest.h"
#include <cstddef>

namespace ptxguard::host {

/// The parts of a manifest, in memory that the caller keeps.
struct ManifestView {
  ABI::ManifestHeader Header{};
  const ABI::PointerSlot *Pointers = nullptr;
  const ABI::Step *Steps = nullptr;
  const ABI::Footprint *Footprints = nullptr;

  /// Fails on another version, or on counts and indices that do not fit.
  /// \p Bytes must be aligned to 8.
  [[nodiscard]] bool read(const void *Bytes, size_t Size);
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_MANIFESTVIEW_H
