//===- ArgumentBounds.cpp - The bounds of a pointer argument --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/ArgumentBounds.h"

using namespace ptxguard;
using namespace ptxguard::host;
using ABI::Bounds;
using ABI::Cause;
using Allocation = Allocations::Entry;

namespace {
class Choice {
public:
  Choice(uint64_t Pointer, const ReachedBytes &Reached,
         const Allocations &Known)
      : Pointer(Pointer), Reached(Reached), Known(Known) {}

  ArgumentBounds choose(bool ReachesHostMemory) const {
    std::optional<Allocation> Home = Known.find(Pointer);
    if (Home && isWithin(Reached.Possible, Home->boundsOf(Pointer)))
      return in(*Home);
    if (Home && Home->Begin == Pointer)
      return atStartOf(*Home);
    if (std::optional<Allocation> Next = justAfter())
      return justBefore(*Next, Home ? Home : Known.find(Pointer - 1));
    if (Home)
      return in(*Home);
    if (!Reached.Evident.isEmpty() && Reached.Evident.Low < 0)
      if (std::optional<Allocation> Ended = Known.find(Pointer - 1))
        return in(*Ended);

    // A pointer that lies in no allocation may be biased far from its own.
    if (!Reached.Evident.isEmpty())
      if (std::optional<Allocation> Target =
              Known.find(Pointer + Reached.Evident.Low))
        return in(*Target);

    std::optional<Allocation> Freed = Known.findFreed(Pointer);
    if (!Freed || Pointer % ABI::AllocationAlignment ||
        share(Pointer) != Side::After)
      if (std::optional<Allocation> Ended = Known.find(Pointer - 1))
        return in(*Ended);
    if (isHostMemory(Pointer) && (ReachesHostMemory || !Freed))
      return ReachesHostMemory ? Bounds::unknown()
                               : Bounds::invalid(Cause::Host, Pointer);
    if (Freed)
      return {Bounds::invalid(Cause::Freed, Pointer), *Freed};
    // The driver knows nothing of the device's heap either, but that has pages
    // of its own.
    std::optional<Allocation> Near = Known.findOnSamePage(Pointer);
    return Near && reachesNothing() ? in(*Near)
                                    : ArgumentBounds(Bounds::unknown());
  }

private:
  enum class Side { Before, After, Open };

  ArgumentBounds in(const Allocation &A) const {
    return {A.boundsOf(Pointer), A};
  }

  ArgumentBounds inBoth(const Allocation &First,
                        const Allocation &Second) const {
    ArgumentBounds Both = in(Pointer < First.end() ? First : Second);
    Both.Checked = {Pointer - First.Begin, Second.end() - First.Begin};
    return Both;
  }

  bool reachesNothing() const {
    constexpr int64_t Step = ABI::AllocationAlignment, Most = 16 << 20;
    const Range &All = Reached.Possible;
    if (!All.hasLow() || !All.hasHigh() || All.High - Most > All.Low)
      return false;
    // Each allocation that starts in the range starts at one of these.
    for (int64_t At = All.Low; At <= All.High;
         At += Step - (Pointer + At) % Step)
      if (Known.find(Pointer + At))
        return false;
    return true;
  }

  /// On which side of \p Edge the kernel works. Footprints can be too wide, so
  /// one that straddles the edge counts only if it lies mostly on one side.
  Side share(uint64_t Edge) const {
    auto At = int64_t(Edge - Pointer);
    if (Reached.Possible.Low >= At)
      return Side::After;
    if (Reached.Possible.High < At)
      return Side::Before;
    const Range &Evident = Reached.Evident;
    if (Evident.isEmpty())
      return Side::Open;
    int64_t Before = At - Evident.Low, After = Evident.High + 1 - At;
    return After / 4 >= Before   ? Side::After
           : Before / 4 >= After ? Side::Before
                                 : Side::Open;
  }

  ArgumentBounds between(const Allocation &First,
                         const Allocation &Second) const {
    Side Used = share(Second.Begin);
    return Used == Side::Before  ? in(First)
           : Used == Side::After ? in(Second)
                                 : inBoth(First, Second);
  }

  ArgumentBounds atStartOf(const Allocation &Home) const {
    if (share(Pointer) != Side::After)
      if (std::optional<Allocation> Ended = Known.find(Pointer - 1);
          Ended && Ended->end() == Pointer)
        return between(*Ended, Home);
    return in(Home);
  }

  /// The allocation that starts within an element or so after the pointer.
  std::optional<Allocation> justAfter() const {
    uint64_t Farthest = Pointer + ABI::OneBasedSlack;
    std::optional<Allocation> Next = Known.find(Farthest);
    // A tiny one has ended by then.
    if (uint64_t Start = Farthest - Farthest % ABI::AllocationAlignment;
        !Next && Start > Pointer)
      Next = Known.find(Start);
    return Next && Next->Begin > Pointer ? Next : std::nullopt;
  }

  ArgumentBounds justBefore(const Allocation &Next,
                            const std::optional<Allocation> &Previous) const {
    // A declared part lies inside the pool that holds the pointer.
    return Previous && Previous->end() <= Next.Begin ? between(*Previous, Next)
                                                     : in(Next);
  }

  uint64_t Pointer;
  const ReachedBytes &Reached;
  const Allocations &Known;
};
} // namespace

ArgumentBounds host::boundsOfArgument(uint64_t Pointer,
                                      const ReachedBytes &Reached,
                                      const Allocations &Known,
                                      bool ReachesHostMemory) {
  constexpr uint64_t FirstPage = 4096;
  if (Pointer < FirstPage)
    return Bounds::null(Pointer);
  return Choice(Pointer, Reached, Known).choose(ReachesHostMemory);
}

static uint64_t hashOf(const ABI::LaunchShape &Shape,
                       const ABI::PointerSlot &Slot, uint64_t Size) {
  uint64_t Hash = 0;
  for (uint64_t Part : {Size, Shape.Grid.volume(), Shape.Block.volume(),
                        uint64_t(Slot.Parameter) << 32 | Slot.Offset})
    Hash = mix(Hash, Part);
  return Hash >> 33;
}

void OpenChoices::note(const ABI::LaunchShape &Shape,
                       const ABI::PointerSlot &Slot,
                       const ArgumentBounds &Chosen) {
  Bounds Checked = Chosen.Checked, Likely = Chosen.Likely;
  uint64_t Hash = hashOf(Shape, Slot, Checked.Size);
  std::atomic<Choice> &Held = Latest[Hash % std::size(Latest)];
  uint64_t Start = Checked.Offset - Likely.Offset;
  if (Checked.Size != Likely.Size)
    Held = {Hash >> 8, Start != 0, Start ? Start : Likely.Size};
  else if (Held.load().Key == Hash >> 8)
    Held = Choice{};
}

Bounds OpenChoices::narrow(const ABI::LaunchShape &Shape,
                           const ABI::PointerSlot &Slot, Bounds Reached) const {
  uint64_t Hash = hashOf(Shape, Slot, Reached.Size);
  Choice Held = Latest[Hash % std::size(Latest)];
  if (Held.Key != Hash >> 8 || !Held.Edge || Held.Edge >= Reached.Size)
    return Reached;
  return Held.IsSecond
             ? Bounds{Reached.Offset - Held.Edge, Reached.Size - Held.Edge}
             : Bounds{Reached.Offset, Held.Edge};
}
