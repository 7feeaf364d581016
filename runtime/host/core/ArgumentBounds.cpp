//===- ArgumentBounds.cpp - The bounds of a pointer argument --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Allocations.h"
#include <sys/uio.h>
#include <unistd.h>

using namespace ptxguard;
using namespace ptxguard::host;
using ABI::Allocation;
using ABI::Bounds;
using ABI::Cause;

/// The driver reserves device addresses in the process too, but unreadably.
static bool isHostMemory(uint64_t Address) {
  char Byte = 0;
  iovec To{&Byte, 1}, From{reinterpret_cast<void *>(Address), 1};
  return process_vm_readv(getpid(), &To, 1, &From, 1, 0) == 1;
}

namespace {
class Choice {
public:
  Choice(uint64_t Pointer, const ReachedBytes &Reached,
         const Allocations &Known)
      : Pointer(Pointer), Reached(Reached), Known(Known) {}

  Bounds choose(bool ReachesHostMemory) const {
    std::optional<Allocation> Home = Known.find(Pointer);
    if (Home && isWithin(Reached.Possible, in(*Home)))
      return in(*Home);
    if (Home && Home->Begin == Pointer)
      return atStartOf(*Home);
    if (std::optional<Allocation> Next = justAfter())
      return justBefore(*Next, Home ? Home : Known.find(Pointer - 1));
    if (Home)
      return in(*Home);
    // A pointer that lies in no allocation may be biased far from its own.
    if (!Reached.Evident.isEmpty())
      if (std::optional<Allocation> Target =
              Known.find(Pointer + Reached.Evident.Low))
        return in(*Target);

    bool IsFreed = Known.wasFreed(Pointer);
    if (!IsFreed || share(Pointer) != Side::After)
      if (std::optional<Allocation> Ended = Known.find(Pointer - 1))
        return in(*Ended);
    if (isHostMemory(Pointer))
      return ReachesHostMemory
                 ? Bounds::unknown()
                 : Bounds::invalid(IsFreed ? Cause::Freed : Cause::Host,
                                   Pointer);
    return IsFreed ? Bounds::invalid(Cause::Freed, Pointer) : Bounds::unknown();
  }

private:
  enum class Side { Before, After, Open };

  Bounds in(const Allocation &A) const { return {Pointer - A.Begin, A.Size}; }

  Bounds inBoth(const Allocation &First, const Allocation &Second) const {
    return {Pointer - First.Begin, Second.end() - First.Begin};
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

  Bounds between(const Allocation &First, const Allocation &Second) const {
    Side Used = share(Second.Begin);
    return Used == Side::Before  ? in(First)
           : Used == Side::After ? in(Second)
                                 : inBoth(First, Second);
  }

  Bounds atStartOf(const Allocation &Home) const {
    if (share(Pointer) != Side::After)
      if (std::optional<Allocation> Ended = Known.find(Pointer - 1);
          Ended && Ended->end() == Pointer)
        return between(*Ended, Home);
    return in(Home);
  }

  /// The allocation that starts within an element or so after the pointer.
  std::optional<Allocation> justAfter() const {
    std::optional<Allocation> Next = Known.find(Pointer + ABI::OneBasedSlack);
    return Next && Next->Begin > Pointer ? Next : std::nullopt;
  }

  Bounds justBefore(const Allocation &Next,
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

Bounds host::boundsOfArgument(uint64_t Pointer, const ReachedBytes &Reached,
                              const Allocations &Known,
                              bool ReachesHostMemory) {
  constexpr uint64_t FirstPage = 4096;
  if (Pointer < FirstPage)
    return Bounds::null(Pointer);
  return Choice(Pointer, Reached, Known).choose(ReachesHostMemory);
}
