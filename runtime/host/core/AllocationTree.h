//===- AllocationTree.h - The allocations, in order of address ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// This is the tree of ptxguard/abi/Lookup.h. It is a treap whose priorities are
// a hash of the address. Entries that have been published never change, and the
// tree starts a new generation, without them, when its room is used up.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_ALLOCATIONTREE_H
#define PTXGUARD_HOST_CORE_ALLOCATIONTREE_H

#include "host/core/Standard.h"
#include "ptxguard/abi/Lookup.h"

namespace ptxguard::host {

/// Not thread-safe. A change takes logarithmic time on average, and makes
/// earlier pointers to entries invalid. If memory runs out, all is forgotten.
class AllocationTree {
public:
  using Entry = ABI::TableEntry;

  /// The allocations at one moment.
  struct Snapshot {
    uint64_t Generation = 0;
    /// It needs the first NumEntries of a generation that has Room at most.
    uint32_t NumEntries = 0, Room = 0;
    uint64_t Version = 0;
  };

  AllocationTree();

  ABI::Surroundings around(uint64_t Address) const;
  const Entry *find(uint64_t Address) const {
    return around(Address).holder(Address);
  }
  /// The first entry that ends after \p Address, or null.
  const Entry *firstFrom(uint64_t Address) const;
  /// The same as around(), when \p Version was published. Empty if its
  /// generation is gone.
  std::optional<ABI::Surroundings> aroundIn(uint64_t Version,
                                            uint64_t Address) const;

  void forEach(FunctionRef<void(const Entry &)> Visit) const {
    forEachUnder(Root, Visit);
  }

  /// \p New overlaps no entry, but for one with its Begin, which it replaces.
  void put(Entry New);
  void erase(uint64_t Begin);

  /// Grows with each change. This alone is thread-safe.
  uint64_t numChanges() const { return NumChanges; }
  uint64_t paddedBytes() const { return Sums.PaddedBytes; }

  /// Gives the last snapshot again if the allocations are the same, as they are
  /// once a temporary has been freed and allocated anew.
  Snapshot publish();
  /// Makes the next snapshot a new version in any case.
  void retract() {
    Published = {};
    ++NumChanges;
  }
  /// Publishes \p Bytes of other data with the entries. Returns the index at
  /// which they lie, or 0.
  uint32_t attach(const void *Data, size_t Bytes);
  const Entry *entries() const { return Entries.begin(); }

private:
  struct Totals {
    uint64_t Count = 0, LiveBytes = 0, PaddedBytes = 0, Hash = 0;
  };

  void forEachUnder(uint32_t At, FunctionRef<void(const Entry &)> Visit) const;
  bool makeRoom(size_t Needed);
  uint32_t append(const Entry &New);
  uint32_t copyFrom(const Entry *Old, uint32_t At);
  Entry &own(uint32_t &Link);
  uint32_t &linkTo(uint64_t Begin);
  void count(const Entry &Changed, int64_t Sign);

  Array<Entry> Entries;
  uint32_t Root = 0, NumFrozen = 0;
  uint64_t Generation = 0;
  uint32_t Serial, FirstSerial;
  Totals Sums;
  std::atomic<uint64_t> NumChanges{0};
  Snapshot Published;
  uint64_t PublishedHash = 0;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_ALLOCATIONTREE_H
