//===- RacingKernel.h - Random kernels that share memory ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A kernel is a list of steps, which its threads go through some number of
// times. The line of a step is its place in the list, from 1. The kernel's
// parameters are a word for each thread to write, the bytes that copies read,
// and the number of rounds.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_EXEC_RANDOM_RACINGKERNEL_H
#define PTXGUARD_EXEC_RANDOM_RACINGKERNEL_H

#include "Random/Dice.h"
#include "llvm/ADT/ArrayRef.h"
#include <string>

namespace ptxguard::exec::random {

struct SharedStep {
  enum KindType {
    Read,
    Write,
    Atomic,
    Copy,
    Commit,
    /// For all groups of copies but the last Width.
    Wait,
    /// These three are of each aligned group of Width threads.
    WarpSync,
    Vote,
    NamedBarrier,
    /// The first warp arrives at a named barrier, and the last waits there.
    HandOver,
    Barrier,
    Nothing
  };

  KindType Kind = Nothing;
  unsigned Width = 0;

  // The rest is of an access.
  unsigned Array = 0, Bytes = 0;
  unsigned Factor = 0, Addend = 0, Drift = 0, Flip = 0;
  /// The threads from First on, of which there are Count, take part.
  unsigned First = 0, Count = 0;
  /// By how much the values of neighbouring threads differ.
  unsigned Spread = 0;
  /// Its pointer comes from a call, which hides its address space.
  bool IsHidden = false;

  bool isAccess() const { return Kind <= Copy; }
  bool has(unsigned Thread) const { return Thread - First < Count; }
  unsigned offset(unsigned Thread, unsigned Round) const;
  /// What each byte of a write gets, or an atomic adds.
  uint8_t value(unsigned Thread, unsigned Round) const {
    return Thread * Spread + Round * 3 + Addend;
  }
};

struct RacingKernel {
  /// Two arrays are static, and the last is dynamic.
  static constexpr unsigned NumArrays = 3, ArrayBytes = 2048;

  std::string Name;
  unsigned Threads, BlockWidth, Rounds;
  std::vector<SharedStep> Steps;
};

/// One whose steps race, unless by luck.
RacingKernel drawRacingKernel(Dice &D);

std::string emitModule(llvm::ArrayRef<RacingKernel> Kernels);

} // namespace ptxguard::exec::random

#endif // PTXGUARD_EXEC_RANDOM_RACINGKERNEL_H
