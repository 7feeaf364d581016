//===- Tally.h - What a run of random programs has tried ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_RANDOM_TALLY_H
#define PTXGUARD_HOST_RANDOM_TALLY_H

#include <atomic>
#include <string>

namespace ptxguard::host::random {

/// Thread-safe, and fit for memory that processes share.
struct Tally {
  enum Event {
    CorrectProgram,
    Overrun,
    Underrun,
    UseAfterFree,
    UseAfterReset,
    FaultInGraph,
    FaultInTemporary,
    ReplayAfterFree,
    Reset,
    Threads,
    Gate,
    Regrown,
    ReplayIntoNewBuffer,
    NodeUpdate,
    // Those of Limits.h.
    FirstLimit,
    AddressReused = FirstLimit,
    OfOtherCode,
    Touching,
    Biased,
    FreedToThePool,
    AlongThePool,
    Overtaken,
    SharedInGraph,
    NumEvents
  };

  static const char *nameOf(int Which) {
    static constexpr const char *Names[NumEvents] = {
        "correct programs",
        "overruns found",
        "underruns found",
        "uses after a free found",
        "uses after a reset found",
        "faults found in a graph",
        "faults found in a graph's temporary",
        "replays after a free found",
        "resets",
        "rounds of several threads",
        "gates",
        "buffers regrown at their address",
        "nodes replayed into a new buffer",
        "updates of nodes",
        "limit: the freed address is allocated again",
        "limit: other code has allocated or freed it",
        "limit: the pointer is where two allocations can touch",
        "limit: a pointer at the end of its buffer is used only far beyond it",
        "limit: a pointer that is looked up lies in freed pooled memory",
        "limit: a pointer that is looked up steps into unused pooled memory",
        "limit: pooled memory has changed hands while a graph was queued",
        "limit: temporaries of a graph share addresses"};
    return Names[Which];
  }

  std::string describe() const {
    std::string Lines;
    for (int Which = 0; Which < NumEvents; ++Which)
      Lines += std::to_string(Counts[Which]) + '\t' + nameOf(Which) + '\n';
    return Lines;
  }

  std::atomic<unsigned> Counts[NumEvents] = {};
};

} // namespace ptxguard::host::random

#endif // PTXGUARD_HOST_RANDOM_TALLY_H
