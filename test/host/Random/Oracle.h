//===- Oracle.h - What is true of a random program's memory ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_RANDOM_ORACLE_H
#define PTXGUARD_HOST_RANDOM_ORACLE_H

#include "Backend.h"
#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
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
  bool isOfGraph() const {
    return Kind == Memory::OfGraph || Kind == Memory::LeftByGraph;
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
  /// How many had been made before the launch.
  size_t Allocations;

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

/// Lasts as long as the process, as what the host runtime remembers does.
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
    // A reset does not wait for other devices, so it takes this to end a doubt.
    if (IsSeen && !Old.isPooled())
      FirstInDoubt = FirstOfContext;
  }

  void reset() {
    noteIdle();
    FirstOfContext = All.size();
    for (Allocation &Each : All)
      if (Each.State == Allocation::Live && Each.Kind != Memory::Pooled)
        Each.State = Allocation::LostInReset;
  }

  std::optional<BadAccess> judge(const Access &A) {
    bool IsAfterFree = A.Meant->State != Allocation::Live;
    if (!IsAfterFree && A.Meant->holds(A.Address, sizeof(int)))
      return std::nullopt;
    std::lock_guard Held(Mutex);
    return BadAccess{A, IsAfterFree, All.size()};
  }

  void noteReplay() { ++UsesOfGraphs; }
  void noteChangeOfGraph() { UsesOfGraphs += UsesOfGraphs > 0; }
  void noteIdle() { UsesOfGraphs = 0; }

  /// This knows what CUDA has allocated for itself too, and any padding.
  bool isAllocated(uint64_t Address) const {
    CUdeviceptr Begin = 0;
    size_t Size = 0;
    return !CUDA.MemGetAddressRange(&Begin, &Size, Address);
  }

private:
  friend class Limits;

  const TestDriver &CUDA;
  std::mutex Mutex;
  std::deque<Allocation> All;
  size_t PooledFrees = 0, FirstOfContext = 0;
  /// Other code's free of an earlier allocation has ceased to matter.
  size_t FirstInDoubt = 0;
  /// Replays and changes, from the first replay since the device was idle.
  std::atomic<size_t> UsesOfGraphs{0};
};

} // namespace ptxguard::host::random

#endif // PTXGUARD_HOST_RANDOM_ORACLE_H
