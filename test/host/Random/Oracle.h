//===- Oracle.h - What is true of a random program's memory ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_RANDOM_ORACLE_H
#define PTXGUARD_HOST_RANDOM_ORACLE_H

#include "Backend.h"
#include "Tally.h"
#include <algorithm>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

namespace ptxguard::host::random {

struct Allocation {
  enum Fate { Live, Freed, FreedUnseen, LostInReset };

  size_t Number;
  Memory Kind;
  /// Whether the host runtime saw it being made.
  bool IsSeen;
  uint64_t Begin, Size;
  /// For a temporary, the number of the first of its graph; otherwise 0.
  size_t Graph = 0;
  Fate State = Live;
  /// How many frees of pooled memory the host runtime had seen before its own.
  size_t EarlierFrees = 0;

  uint64_t end() const { return Begin + Size; }
  bool isPooled() const {
    return Kind != Memory::Device && Kind != Memory::Pinned;
  }
  bool overlaps(const Allocation &Other) const {
    return Begin < Other.end() && Other.Begin < end();
  }
  bool holds(uint64_t Address, uint64_t Bytes = 1) const {
    return Begin <= Address && Address + Bytes <= end();
  }
};

/// One thread's store of a word.
struct Access {
  const Allocation *Meant;
  StoreKernel Kernel;
  bool IsInGraph;
  uint64_t Pointer, Address;

  /// Whether the device finds the bounds, and not the host at the launch.
  bool isLookedUp() const { return IsInGraph || Kernel == StoreKernel::Loaded; }
};

/// An access that must be stopped.
struct BadAccess : Access {
  bool IsAfterFree;
  /// How many allocations had been made before the launch.
  size_t Time;

  /// What the JSON line of its report holds.
  std::vector<std::string> fields() const {
    std::vector<std::string> All = {
        R"("event":"fault","kind":"write","function":")" +
            std::string(nameOf(Kernel)),
        Kernel == StoreKernel::Loaded ? R"("object_kind":"loaded")"
                                      : R"("object_kind":"argument")",
        IsAfterFree ? R"("cause":"use-after-free")"
                    : R"("cause":"out-of-bounds")"};
    char Place[64];
    if (IsAfterFree)
      std::snprintf(Place, sizeof Place, R"("address":"0x%llx")",
                    CUdeviceptr(Address));
    else
      std::snprintf(Place, sizeof Place, R"("offset":%lld,"size":%llu,)",
                    static_cast<long long>(Address - Meant->Begin),
                    CUdeviceptr(Meant->Size));
    All.emplace_back(Place);
    return All;
  }
};

/// Threads may allocate at once. A bad access is made by the only thread.
class Oracle {
public:
  explicit Oracle(const TestDriver &CUDA) : CUDA(CUDA) {}

  Allocation &allocated(Memory Kind, bool IsSeen, uint64_t Begin,
                        uint64_t Size) {
    std::lock_guard Held(Mutex);
    return All.emplace_back(Allocation{All.size(), Kind, IsSeen, Begin, Size});
  }

  void freed(Allocation &Old, bool IsSeen) {
    std::lock_guard Held(Mutex);
    Old.State = IsSeen ? Allocation::Freed : Allocation::FreedUnseen;
    Old.EarlierFrees = PooledFrees;
    PooledFrees += IsSeen && Old.isPooled();
  }

  void reset() {
    for (Allocation &Each : All)
      if (Each.State == Allocation::Live)
        Each.State = Allocation::LostInReset;
  }

  std::optional<BadAccess> judge(const Access &A) {
    bool IsAfterFree = A.Meant->State != Allocation::Live;
    if (!IsAfterFree && A.Meant->holds(A.Address, sizeof(int)))
      return std::nullopt;
    std::lock_guard Held(Mutex);
    return BadAccess{A, IsAfterFree, All.size()};
  }

  /// The stated limit, if any, under which \p Bad need not be found. Asked
  /// again later, it also counts what has happened since the launch.
  std::optional<Tally::Event> limitOn(const BadAccess &Bad) const {
    return Bad.IsAfterFree ? limitAfterFree(Bad) : limitOutOfBounds(Bad);
  }

  bool isAllocated(uint64_t Address) const {
    return startOfAllocationAt(Address).has_value();
  }

private:
  /// This knows the host runtime's own allocations too, and any padding.
  std::optional<uint64_t> startOfAllocationAt(uint64_t Address) const {
    CUdeviceptr Begin = 0;
    size_t Size = 0;
    if (CUDA.MemGetAddressRange(&Begin, &Size, Address))
      return std::nullopt;
    return Begin;
  }

  std::optional<Tally::Event> limitAfterFree(const BadAccess &Bad) const {
    for (uint64_t Address : {Bad.Pointer, Bad.Address}) {
      const Allocation &Latest =
          *std::find_if(All.rbegin(), All.rend(), [&](const Allocation &Each) {
            return &Each == Bad.Meant || Each.holds(Address);
          });
      // To the device, another thread's stream may not have freed it yet.
      if (Latest.Number >= Bad.Time || isAllocated(Address) ||
          (&Latest != Bad.Meant && Latest.isPooled() && Bad.isLookedUp()))
        return Tally::AddressReused;
      if (!Latest.IsSeen || Latest.State == Allocation::FreedUnseen)
        return Tally::FreedUnseen;
      if (Bad.isLookedUp() && Latest.isPooled() &&
          !isWatched(Latest, Bad.Pointer))
        return Tally::FreedToThePool;
    }
    if (isAllocated(Bad.Pointer - 1) || isAllocated(Bad.Pointer + Slack))
      return Tally::Touching;
    return std::nullopt;
  }

  bool isWatched(const Allocation &Old, uint64_t Pointer) const {
    return Old.State == Allocation::Freed && Pointer - Old.Begin < Alignment &&
           PooledFrees - Old.EarlierFrees <= WatchedFrees &&
           std::none_of(
               All.begin() + ptrdiff_t(Old.Number) + 1, All.end(),
               [&](auto &Later) { return Later.overlaps(Old); });
  }

  std::optional<Tally::Event> limitOutOfBounds(const BadAccess &Bad) const {
    const Allocation &Meant = *Bad.Meant;
    if (!Meant.IsSeen && Bad.isLookedUp())
      return Tally::AllocatedUnseen;
    if (Bad.isLookedUp() && Meant.isPooled() &&
        Meant.State == Allocation::FreedUnseen)
      return Tally::FreedUnseen;
    if (Bad.isLookedUp() && reachesUnseenNeighbour(Bad))
      return Tally::Touching;
    if (Bad.isLookedUp() && Meant.isPooled() && Meant.Kind != Memory::OfGraph &&
        Bad.Address < Meant.Begin && Meant.Begin % Page &&
        !followsSeenAllocation(Meant))
      return Tally::BeforePooled;
    if (Meant.Kind == Memory::OfGraph)
      return limitInGraph(Bad);
    if (Bad.isLookedUp() && Bad.Pointer == Meant.end() &&
        Bad.Pointer % Alignment == 0 && !isPadded(Meant.Begin))
      return Tally::Touching;
    if (Bad.Pointer == Meant.Begin)
      if (std::optional<uint64_t> Before = startOfAllocationAt(Meant.Begin - 1);
          Before && !isPadded(*Before))
        return Tally::Touching;
    if (!isPadded(Meant.Begin) &&
        startOfAllocationAt(Bad.Pointer + Slack).value_or(0) > Meant.Begin)
      return Tally::Touching;
    return std::nullopt;
  }

  bool followsSeenAllocation(const Allocation &Meant) const {
    return std::any_of(All.begin(), All.end(), [&](const Allocation &Other) {
      return Other.IsSeen && Other.State == Allocation::Live &&
             Meant.Begin - Other.end() <= Granule;
    });
  }

  /// The host runtime cannot tell that the pointer was not meant for that.
  bool reachesUnseenNeighbour(const BadAccess &Bad) const {
    return std::any_of(All.begin(), All.end(), [&](const Allocation &Other) {
      return !Other.IsSeen && Other.holds(Bad.Address) &&
             (Bad.Meant->Begin - Other.end() <= Slack ||
              Other.Begin - Bad.Meant->end() <= Slack);
    });
  }

  /// The driver knows nothing of a graph's temporaries.
  std::optional<Tally::Event> limitInGraph(const BadAccess &Bad) const {
    const Allocation &Meant = *Bad.Meant;
    if (Bad.Pointer == Meant.end() && Bad.Pointer % Alignment == 0)
      return Tally::Touching;
    for (const Allocation &Other : All) {
      if (&Other == &Meant || Other.Graph != Meant.Graph)
        continue;
      if (Other.overlaps(Meant))
        return Tally::SharedInGraph;
      if (Other.end() == Bad.Pointer ||
          (Other.Begin > Meant.Begin && Other.Begin <= Bad.Pointer + Slack))
        return Tally::Touching;
    }
    return std::nullopt;
  }

  bool isPadded(uint64_t Begin) const {
    auto Latest = std::find_if(All.rbegin(), All.rend(), [&](auto &Each) {
      return Each.Begin == Begin && Each.State == Allocation::Live;
    });
    return Latest != All.rend() && Latest->IsSeen &&
           Latest->Kind != Memory::LeftByGraph && Latest->Size <= LargestPadded;
  }

  /// A pointer this far before an allocation may be meant for it.
  static constexpr uint64_t Slack = 16;
  static constexpr uint64_t LargestPadded = 512 << 10;
  /// CUDA allocates at multiples of these: always, usually, and from the
  /// system.
  static constexpr uint64_t Alignment = 256, Granule = 512, Page = 2 << 20;
  static constexpr size_t WatchedFrees = 8;

  const TestDriver &CUDA;
  std::mutex Mutex;
  std::deque<Allocation> All;
  size_t PooledFrees = 0;
};

} // namespace ptxguard::host::random

#endif // PTXGUARD_HOST_RANDOM_ORACLE_H
