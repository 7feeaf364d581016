//===- RaceOracle.h - The races of a random kernel ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The oracle keeps every access of every byte, and a whole vector clock for
// each thread. It shares nothing with the device's shadow.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_EXEC_RANDOM_RACEORACLE_H
#define PTXGUARD_EXEC_RANDOM_RACEORACLE_H

#include "Random/RacingKernel.h"
#include <optional>
#include <set>

namespace ptxguard::exec::random {

/// A line and a thread.
using RacingAccess = std::pair<unsigned, unsigned>;

struct RaceVerdict {
  /// The lesser access comes first.
  std::set<std::pair<RacingAccess, RacingAccess>> Races;
  /// The first step at which one shows.
  size_t FirstRacing = 0;
  /// Some race is on a byte in which no two threads may store the same value.
  bool IsPlain = false;
  /// What each thread writes, if there is no race; empty if it has read a byte
  /// that was never set.
  std::vector<std::optional<uint64_t>> Sums;
};

/// A copy reads the low byte of its offset.
RaceVerdict findRaces(const RacingKernel &K);

/// Adds to \p K what orders its threads, and each time the least that will do.
/// Returns false if nothing does.
bool repair(RacingKernel &K, Dice &D);

} // namespace ptxguard::exec::random

#endif // PTXGUARD_EXEC_RANDOM_RACEORACLE_H
