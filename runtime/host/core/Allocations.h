//===- Allocations.h - Which allocation holds an address ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The driver knows every live allocation, whoever made it, but cannot list them
// and forgets the freed ones. So the runtime also keeps those it has seen.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_ALLOCATIONS_H
#define PTXGUARD_HOST_CORE_ALLOCATIONS_H

#include "host/core/Driver.h"
#include "host/core/Standard.h"
#include "ptxguard/abi/Manifest.h"
#include <optional>

namespace ptxguard::host {

/// Sorted allocations that do not overlap.
class AllocationSet {
public:
  const ABI::Allocation *find(uint64_t Address) const;
  /// Replaces whatever overlaps \p New.
  void add(ABI::Allocation New);
  void removeOverlapping(uint64_t Begin, uint64_t End);

  const Array<ABI::Allocation> &all() const { return Entries; }
  /// Changes whenever the set does.
  uint64_t version() const { return Version; }

private:
  ABI::Allocation *firstEndingAfter(uint64_t Address) const;

  Array<ABI::Allocation> Entries;
  uint64_t Version = 0;
};

/// Not thread-safe.
class Allocations {
public:
  explicit Allocations(const Driver &CUDA) : CUDA(CUDA) {}

  /// The live allocation, or the declared part of one, that holds \p Address.
  std::optional<ABI::Allocation> find(uint64_t Address) const;
  bool wasFreed(uint64_t Address) const;

  void noteAllocated(uint64_t Begin, uint64_t Size);
  void noteFreed(uint64_t Begin);
  /// Notes the allocation that holds \p Address, whoever made it.
  void noteInUse(uint64_t Address);

  /// A pool allocator's own division of an allocation.
  void declare(uint64_t Begin, uint64_t Size);
  void undeclare(uint64_t Begin);

  /// Asks the driver about the entries in doubt. Code built without the plugin
  /// frees and allocates unseen, and a stale entry could cause a false report.
  void verifySome();

  /// Changes whenever list() would.
  uint64_t version() const { return Seen.version() + Declared.version(); }
  /// All that is known, with declared parts in place of their allocations.
  [[nodiscard]] bool list(Array<ABI::Allocation> &Out) const;

private:
  std::optional<ABI::Allocation> askDriver(uint64_t Address) const;
  void noteLive(ABI::Allocation Live);
  void verify(uint64_t Address);
  uint64_t latestFreed(size_t Age) const;
  bool isListed(const ABI::Allocation &Entry) const;

  /// How many of the latest frees list() gives. Each has to be verified.
  static constexpr size_t ListedFrees = 8;

  const Driver &CUDA;
  AllocationSet Seen, Declared;
  /// The latest frees. An older one is forgotten.
  uint64_t RecentlyFreed[256] = {};
  /// The latest allocations that were made unseen. An older one is forgotten.
  uint64_t Foreign[32] = {};
  size_t NumFreed = 0, NumForeign = 0, NumVerified = 0;
};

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

#endif // PTXGUARD_HOST_CORE_ALLOCATIONS_H
