//===- Store.h - The arguments of one launch ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_RANDOM_STORE_H
#define PTXGUARD_HOST_RANDOM_STORE_H

#include "Buffers.h"
#include <array>

namespace ptxguard::host::random {

/// Each of a few threads stores a word, at `pointer()[first() + thread]`.
struct Store {
  /// Where the stores lie. All but the first make a fault.
  enum Aim { Within, PastTheEnd, BeforeTheStart, Freed };

  StoreKernel Kernel;
  unsigned Threads;
  int *Target;
  StoreSlot *Slot;
  int First, Value;

  static Store choose(Trial &T, Dice &Roll, StoreKernel Kernel,
                      const Allocation &In, Aim How) {
    auto Words = int(In.Size / sizeof(int));
    auto Threads = int(Roll.between(1, std::min(Words, 6)));
    Store New{Kernel,      unsigned(Threads),       nullptr, T.newSlot(),
              /*First=*/0, int(Roll.below(1 << 30))};
    auto Anywhere = [&](int Last) { return int(Roll.between(0, Last)); };

    // A pointer to the end of a freed buffer lies outside it.
    int Last = Words - (How == Freed);
    int From = Roll.pick(
        {0, 0, 0, Last, Last, Anywhere(Last), std::max(Last - Anywhere(4), 0)});
    int Fits = Words - Threads, To = Roll.pick({0, Fits, Fits, Anywhere(Fits)});
    if (How == PastTheEnd || How == BeforeTheStart) {
      int Further = Roll.oneIn(3) ? Anywhere(300) : 0;
      if (Further)
        New.Threads = 1;
      To = How == PastTheEnd ? Words - int(New.Threads) + 1 + Further
                             : -1 - Further;
    }
    (Kernel == StoreKernel::Loaded ? New.Slot->target : New.Target) =
        reinterpret_cast<int *>(In.Begin) + From;
    (Kernel == StoreKernel::Indexed ? New.Slot->first : New.First) = To - From;
    return New;
  }

  uint64_t pointer() const {
    return uint64_t(Kernel == StoreKernel::Loaded ? Slot->target : Target);
  }
  int first() const {
    return Kernel == StoreKernel::Indexed ? Slot->first : First;
  }
  uint64_t address(unsigned Thread) const {
    return pointer() + (int64_t(first()) + Thread) * sizeof(int);
  }
  bool isWithin(const Allocation &A) const {
    return A.holds(pointer(), 0) && A.holds(address(0), Threads * sizeof(int));
  }

  ABI::LaunchShape shape() const { return {{1, 1, 1}, {Threads, 1, 1}, 0}; }

  /// Nothing may read the null that follows the arguments.
  std::array<void *, 5> arguments() {
    return {static_cast<void *>(&Target), static_cast<void *>(&Slot), &First,
            &Value, nullptr};
  }

  bool hasArguments(void *const *List) const {
    return List && *static_cast<int **>(List[0]) == Target &&
           *static_cast<StoreSlot **>(List[1]) == Slot &&
           *static_cast<int *>(List[2]) == First &&
           *static_cast<int *>(List[3]) == Value;
  }

  std::string describe(const Allocation &In) const {
    return std::string(nameOf(Kernel)) + "<<<" + std::to_string(Threads) +
           ">>> from byte " + std::to_string(int64_t(address(0) - In.Begin)) +
           " of #" + std::to_string(In.Number) + ", pointer at byte " +
           std::to_string(int64_t(pointer() - In.Begin));
  }
};

inline StoreKernel anyKernel(Dice &Roll) {
  return Roll.pick(
      {StoreKernel::Direct, StoreKernel::Indexed, StoreKernel::Loaded});
}

} // namespace ptxguard::host::random

#endif // PTXGUARD_HOST_RANDOM_STORE_H
