//===- Allocations.h - What the host knows of memory ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The driver knows every live allocation, whoever made it, but cannot list them
// and forgets the freed ones. So the runtime also keeps those that it has seen.
// Other code frees and allocates unseen, so what it keeps is only a belief: the
// bounds of an argument come from the driver, and those that a kernel looks up
// are confirmed before a report.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_ALLOCATIONS_H
#define PTXGUARD_HOST_CORE_ALLOCATIONS_H

#include "host/core/AllocationTree.h"
#include "host/core/GraphMemory.h"

namespace ptxguard::host {

class PendingFrees;

/// The driver rounds small allocations up to a granule, and packs them into
/// pages.
inline constexpr uint64_t Granule = 512, DriverPage = 2 << 20;

/// Thread-safe. A context must be current.
class Allocations {
public:
  using Entry = ABI::TableEntry;

  explicit Allocations(const Driver &CUDA) : CUDA(CUDA) {}

  /// The live allocation, or the declared part of one, that holds \p Address.
  std::optional<Entry> find(uint64_t Address) const;
  /// The whole live allocation that holds \p Address, or whose padding does.
  std::optional<Entry> findWhole(uint64_t Address) const;
  std::optional<Entry> findFreed(uint64_t Address) const;
  bool wasFreed(uint64_t Address) const { return bool(findFreed(Address)); }
  /// The live allocation nearest to \p Address, which is in none, among those
  /// that share a page with it.
  std::optional<Entry> findOnSamePage(uint64_t Address) const;

  /// The bytes to add to a request for \p Size, so that the next allocation
  /// cannot touch it. A pointer at an edge then belongs to one of them alone.
  uint8_t paddingFor(uint64_t Size) const;
  Entry noteAllocated(uint64_t Begin, uint64_t Size, uint8_t Padding = 0);
  /// Runs \p Free, which is given the allocation at \p Begin, if there is one.
  int noteFreed(uint64_t Begin, FunctionRef<int(const Entry *)> Free);
  /// Notes what \p Address points to, whoever made it.
  void noteInUse(uint64_t Address);
  /// Notes an argument that is host memory which the device cannot reach.
  void noteUnreachable(uint64_t Address);
  void noteNode() { HasNodes = true; }
  void noteGraph(CUgraph Graph);
  /// Finds what was lost with a context. Takes linear time.
  void verifyAll();

  /// A pool allocator's own division of an allocation.
  void declare(uint64_t Begin, uint64_t Size);
  void undeclare(uint64_t Begin);

  /// Has \p Allocate make at least \p Bytes for the runtime itself. They may
  /// lie where the program has freed, so find() passes over them.
  CUresult allocateOwn(size_t Bytes, CUdeviceptr &Address,
                       FunctionRef<CUresult(size_t)> Allocate);

  /// The same for a variable that the passes have added to a module.
  void noteOwnVariable(CUdeviceptr Address);

  /// Makes the tree as true as a launch can afford, and returns a number that
  /// changes whenever the tree does. Mostly takes no lock.
  uint64_t refresh();
  void withTree(FunctionRef<void(AllocationTree &)> Action);
  /// The same for a kernel of version 1, which confirms nothing. \p Action also
  /// gets where its table lies among the entries, and its length.
  void withVersion1Table(
      FunctionRef<void(AllocationTree &, uint32_t, uint16_t)> Action);

  /// What an answer depends on in the context that asks.
  struct Asker {
    PendingFrees &Pending;
    /// See AllocationTable::oldestOvertaken().
    uint64_t OldestOvertaken;
    bool HasGraphNodes, ReachesHostMemory;
  };

  /// What is true now, on the device, of a belief that has failed a check. In
  /// Confirmation.cpp.
  ABI::Answer answer(const ABI::Question &Asked, const Asker &From);
  /// Adds the buffers that threads have lately asked about, and that an access
  /// with the bounds \p Reached may be in.
  void findAskedAbout(ABI::Bounds Reached, Array<Entry> &Out) const;

private:
  class Inquiry;

  /// What the driver says of an allocation.
  struct Told : Entry {
    /// Virtual memory, which the program may go on with in the next
    /// reservation.
    bool MayBeReserved = false;
    bool HasPool = false;
  };

  std::optional<Told> askDriver(uint64_t Address) const;

  // These need the lock.
  std::optional<Entry> wholeOf(const Told &Found) const;
  /// \p Found is what the driver has said of \p Address.
  std::optional<Entry> findLive(uint64_t Address,
                                const std::optional<Told> &Found) const;
  std::optional<Entry> findLive(uint64_t Address) const {
    return findLive(Address, askDriver(Address));
  }
  void add(Entry New);
  void learn(const Entry &Live);
  void verify(Entry Believed);
  void keepForGraphs(Entry Part);
  void noteIfVanished(const Entry &Old);
  void forgetVanished(uint64_t First, uint64_t Last);
  void watch(uint64_t Freed);

  const Driver &CUDA;
  /// A kernel may be waiting for an answer, and a free for the kernel. Most
  /// calls of the driver then block, so only queries are made under this.
  mutable Mutex TreeMutex;
  AllocationTree Tree;
  /// A replay uses the parts of its capture, whatever has been declared since.
  /// These are all that were forgotten after the first node was made, joined
  /// where they overlap.
  AllocationTree PartsOfGraphs;
  std::atomic<bool> HasNodes{false};
  GraphMemory OfGraphs;
  Array<Entry> Own;
  /// Where the variables among those start. Their sizes are not marked.
  std::atomic<uint64_t> FirstVariable{UINT64_MAX}, LastVariable{0};
  std::atomic<bool> HasParts{false};
  /// The latest frees of pool memory, in no order; 0 once allocated again.
  std::atomic<uint64_t> Watched[4] = {};
  uint64_t WatchedSince[4] = {};
  /// The latest pool allocations that other code was found to have freed.
  Entry Vanished[64];
  std::atomic<uint64_t> NumRefreshes{0};
  uint64_t NumVanished = 0, NextToVerify = 0;
  /// Pointers into allocations that the runtime saw made, each mixed with the
  /// count of changes at the time.
  std::atomic<uint64_t> Noted[256] = {};
  struct {
    uint64_t Version = 0;
    uint32_t Index = 0;
    uint16_t Count = 0;
  } Version1Table;
  Array<uint64_t> InDoubtForVersion1;
  /// The buffers of the answers that a device may still hold.
  Entry AskedAbout[2 * ABI::Confirmations::NumKept];
  uint64_t NumAskedAbout = 0;
  uint64_t LatestFrees[8] = {}, NumFrees = 0;
};

/// Whether \p Address is ordinary memory of this process.
bool isHostMemory(uint64_t Address);

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_ALLOCATIONS_H
