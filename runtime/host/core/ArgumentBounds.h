//===- ArgumentBounds.h - The bounds of a pointer argument ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_ARGUMENTBOUNDS_H
#define PTXGUARD_HOST_CORE_ARGUMENTBOUNDS_H

#include "ptxguard/abi/Manifest.h"

namespace ptxguard::host {

class Allocations;

/// What a launch's footprints say of the bytes reached from one pointer.
struct ReachedBytes {
  /// Holds every access.
  Range Possible = Range::none();
  /// Holds the accesses that the launch decides, rather than data.
  Range Evident = Range::none();
};

/// The bounds of the buffer that \p Pointer is meant for. That is not always
/// the allocation that holds it: a pointer may mark the end of its buffer or be
/// biased for indices that start above zero, and allocations lie back to back.
/// Where \p Reached leaves the choice open, the bounds cover both candidates.
ABI::Bounds boundsOfArgument(uint64_t Pointer, const ReachedBytes &Reached,
                             const Allocations &Known, bool ReachesHostMemory);

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_ARGUMENTBOUNDS_H
