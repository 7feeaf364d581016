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
  ABI::Manifest Header{};
  const ABI::PointerSlot *Pointers = nullptr;
  const ABI::Step *Steps = nullptr;
  const ABI::Footprint *Footprints = nullptr;
  const ABI::LargeArgument *Large = nullptr;
  uint32_t NumWindows = 0;

  /// Whether \p Parameter points to the copy of a large argument.
  bool isLarge(uint64_t Parameter) const;

  /// Fails on another version, or on counts and indices that do not fit.
  /// \p Bytes must be aligned to 8.
  [[nodiscard]] bool read(const void *Bytes, size_t Size);
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_MANIFESTVIEW_H
