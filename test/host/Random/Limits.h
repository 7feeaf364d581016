//===- Limits.h - The faults that need not be found -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// These are in docs/bounds.md, under "What is not detected". Nothing excuses a
// correct program.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_RANDOM_LIMITS_H
#define PTXGUARD_HOST_RANDOM_LIMITS_H

#include "Oracle.h"
#include "Tally.h"
#include <algorithm>

namespace ptxguard::host::random {

class Limits {
public:
  /// Once it \p HasRun, what has happened since its launch counts too.
  Limits(const Oracle &Truth, const BadAccess &Bad, bool HasRun)
      : Truth(Truth), Bad(Bad), Meant(*Bad.Meant), HasRun(HasRun) {}

  std::optional<Tally::Event> first() const {
    const std::pair<Tally::Event, bool> All[] = {
        {Tally::AddressReused, isAddressReused()},
        {Tally::OfOtherCode, isOfOtherCode()},
        {Tally::Touching, isWhereAllocationsTouch()},
        {Tally::Biased, seemsBiased()},
        {Tally::FreedToThePool, isFreedToThePool()},
        {Tally::AlongThePool, stepsAlongThePool()},
        {Tally::Overtaken, isOvertaken()},
        {Tally::SharedInGraph, sharesAddressesInGraph()}};
    for (auto [Limit, Applies] : All)
      if (Applies)
        return Limit;
    return std::nullopt;
  }

private:
  template <typename Predicate> bool any(Predicate Holds) const {
    return std::any_of(Truth.All.begin(), Truth.All.end(), [&](auto &Other) {
      return &Other != &Meant && Holds(Other);
    });
  }

  const Allocation &lastOwnerOf(uint64_t Address) const {
    return *std::find_if(Truth.All.rbegin(), Truth.All.rend(), [&](auto &Each) {
      // The rest of its last granule, and its padding, are nobody else's.
      uint64_t Size = Each.Size + (isPadded(Each) ? Slack + 1 : 0);
      return &Each == &Meant || Address - Each.Begin < Size + -Size % Granule;
    });
  }

  static bool isPadded(const Allocation &A) {
    return A.IsSeen && !A.isOfGraph() && A.Size <= LargestPadded;
  }

  /// Whether the host runtime may take \p A for live.
  bool seemsLive(const Allocation &A) const {
    return A.State == Allocation::Live || A.Number >= Bad.Allocations ||
           (A.State == Allocation::FreedUnseen && !any([&](auto &Later) {
              return Later.Number > A.Number && Later.IsSeen &&
                     Later.overlaps(A);
            }));
  }

  bool isAddressReused() const {
    auto IsReused = [&](uint64_t Address) {
      // To the device, another thread's stream may not have freed it yet.
      const Allocation &Last = lastOwnerOf(Address);
      return Last.Number >= Bad.Allocations || Truth.isAllocated(Address) ||
             Last.State == Allocation::Live ||
             (&Last != &Meant && Last.isPooled() && Bad.isLookedUp());
    };
    return Bad.IsAfterFree && (IsReused(Bad.Pointer) || IsReused(Bad.Address));
  }

  bool isOfOtherCode() const {
    if (Bad.isLookedUp() && any([&](auto &Old) {
          return Old.State == Allocation::FreedUnseen && Old.isPooled() &&
                 Old.holds(Bad.Address) && Old.Number >= Truth.FirstInDoubt;
        }))
      return true;
    auto WasTheirs = [&](const Allocation &Last) {
      return Last.State == Allocation::FreedUnseen ||
             (!Last.IsSeen &&
              (Bad.isLookedUp() || Last.State == Allocation::LostInReset));
    };
    if (Bad.IsAfterFree)
      return WasTheirs(lastOwnerOf(Bad.Pointer)) ||
             (Bad.isLookedUp() && WasTheirs(lastOwnerOf(Bad.Address)));
    return Bad.isLookedUp() &&
           (!Meant.IsSeen ||
            (Meant.isPooled() && Meant.State == Allocation::FreedUnseen));
  }

  bool isWhereAllocationsTouch() const {
    // One that the host runtime knows nothing of, or takes for freed, could
    // start there.
    if (Bad.Pointer == Meant.end() && Bad.Pointer % Alignment == 0 &&
        (!isPadded(Meant) || Bad.Pointer % Granule) &&
        (Bad.isLookedUp() ||
         any([&](auto &Old) { return Old.holds(Bad.Pointer); })))
      return true;
    // CUDA allocates for itself too, as it does for a module's variables.
    if (Bad.IsAfterFree && (Truth.isAllocated(Bad.Pointer - 1) ||
                            Truth.isAllocated(Bad.Pointer + Slack)))
      return true;
    return any([&](const Allocation &Other) {
      bool IsAtItsEdge =
          Other.end() == Bad.Pointer || Other.Begin - Bad.Pointer <= Slack;
      bool IsBefore = Meant.Begin - Other.end() <= Slack;
      bool IsAfter = Other.Begin - Meant.end() <= Slack;
      // A kernel that asks the host says where it went, and not from where.
      bool MayBeItsPointer =
          Bad.isLookedUp() &&
          (!Other.IsSeen || Other.Number >= Bad.Allocations) &&
          Other.holds(Bad.Address) && (IsBefore || IsAfter);
      bool IsKeptApart = !Bad.IsAfterFree &&
                         (Other.State == Allocation::Live &&
                          isPadded(Other.Begin < Meant.Begin ? Other : Meant));
      return MayBeItsPointer ||
             (IsAtItsEdge && !IsKeptApart &&
              (Bad.isLookedUp() ? seemsLive(Other)
                                : Other.State == Allocation::Live));
    });
  }

  /// The launch shows that the pointer, which lies in no allocation, is used
  /// only further on.
  bool seemsBiased() const {
    return !Bad.IsAfterFree && !Bad.IsInGraph &&
           Bad.Kernel == StoreKernel::Direct && Bad.Pointer == Meant.end() &&
           Bad.Address > Meant.end() &&
           (Truth.isAllocated(Bad.Address) || !isPadded(Meant));
  }

  /// The host runtime watches the start of the latest few for a new owner.
  bool isFreedToThePool() const {
    return Bad.IsAfterFree && Bad.isLookedUp() && Meant.isPooled() &&
           (Meant.State != Allocation::Freed ||
            Bad.Pointer - Meant.Begin >= Alignment ||
            Truth.PooledFrees - Meant.EarlierFrees > WatchedFrees ||
            any([&](auto &Later) {
              return Later.Number > Meant.Number && Later.overlaps(Meant);
            }));
  }

  /// Other code may have had a buffer there, of which no trace is left.
  bool stepsAlongThePool() const {
    if (!Bad.isLookedUp() || !Meant.isPooled() || Meant.Kind == Memory::OfGraph)
      return false;
    if (uint64_t Edge = Meant.end() + -Meant.end() % Granule;
        Bad.Address >= Edge)
      return !isPadded(Meant) && Edge - Meant.end() < Slack &&
             any([&](auto &Other) { return Other.holds(Edge); });
    return Bad.Address < Meant.Begin && Meant.Begin % Page &&
           !any([&](auto &Before) {
             return Before.IsSeen && Before.State == Allocation::Live &&
                    Before.Number < Bad.Allocations &&
                    Meant.Begin - Before.end() <= Granule;
           });
  }

  /// A queued graph may get a later table than that of its launch. So while one
  /// is queued, the host runtime doubts whatever has changed in a pool.
  bool isOvertaken() const {
    return HasRun && Bad.isLookedUp() && Meant.isPooled() &&
           Meant.Kind != Memory::OfGraph && Truth.UsesOfGraphs > 1;
  }

  bool sharesAddressesInGraph() const {
    return Meant.Graph && any([&](auto &Other) {
             return Other.Graph == Meant.Graph && Other.overlaps(Meant);
           });
  }

  /// A pointer this far before an allocation may be meant for it.
  static constexpr uint64_t Slack = 16;
  /// CUDA allocates at multiples of the first, in steps of the second, from
  /// pages of the third.
  static constexpr uint64_t Alignment = 256, Granule = 512, Page = 2 << 20;
  static constexpr uint64_t LargestPadded = 512 << 10;
  static constexpr size_t WatchedFrees = 4;

  const Oracle &Truth;
  const BadAccess &Bad;
  const Allocation &Meant;
  bool HasRun;
};

} // namespace ptxguard::host::random

#endif // PTXGUARD_HOST_RANDOM_LIMITS_H
