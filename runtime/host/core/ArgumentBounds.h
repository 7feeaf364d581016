//===- ArgumentBounds.h - Which buffer an argument is meant for -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_ARGUMENTBOUNDS_H
#define PTXGUARD_HOST_CORE_ARGUMENTBOUNDS_H

#include "host/core/Allocations.h"
#include "ptxguard/abi/Manifest.h"

namespace ptxguard::host {

/// What a launch's footprints say of the bytes reached from one pointer.
struct ReachedBytes {
  /// Holds every access.
  Range Possible = Range::none();
  /// Holds the accesses that the launch decides, rather than data.
  Range Evident = Range::none();
};

struct ArgumentBounds {
  ArgumentBounds(ABI::Bounds Only, const Allocations::Entry &Buffer = {})
      : Checked(Only), Likely(Only), Buffer(Buffer) {}

  /// Where the choice between two buffers is open, these cover both.
  ABI::Bounds Checked;
  /// Those of the one that holds the pointer.
  ABI::Bounds Likely;
  /// That one, if there is one. It may have been freed.
  Allocations::Entry Buffer;
};

/// The bounds of the buffer that \p Pointer is meant for. That is not always
/// the allocation that holds it: a pointer may mark the end of its buffer or be
/// biased for indices that start above zero, and large allocations touch.
ArgumentBounds boundsOfArgument(uint64_t Pointer, const ReachedBytes &Reached,
                                const Allocations &Known,
                                bool ReachesHostMemory);

/// Remembers the latest choices that were left open, so that a report has the
/// size of one buffer. Thread-safe.
class OpenChoices {
public:
  void note(const ABI::LaunchShape &Shape, const ABI::PointerSlot &Slot,
            const ArgumentBounds &Chosen);
  /// A node of a graph makes no choice, and its report must not get an old one.
  void clear() { std::fill(Latest, std::end(Latest), Choice{}); }
  /// \p Reached, in the likely buffer.
  ABI::Bounds narrow(const ABI::LaunchShape &Shape,
                     const ABI::PointerSlot &Slot, ABI::Bounds Reached) const;

private:
  struct Choice {
    uint64_t Key : 23;
    uint64_t IsSecond : 1;
    /// Where the second buffer starts, or the first ends; 0 for no choice.
    uint64_t Edge : 40;
  };

  std::atomic<Choice> Latest[256] = {};
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_ARGUMENTBOUNDS_H
