//===- RaceSampling.h - Which launches are checked for races --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_RACESAMPLING_H
#define PTXGUARD_HOST_CORE_RACESAMPLING_H

#include "host/core/Driver.h"
#include "host/core/Standard.h"
#include <atomic>

namespace ptxguard::host {

class Context;
class Kernel;

/// Counts the launches of one kernel. Thread-safe.
class RaceSample {
public:
  /// Whether the next launch, which has \p Shape, is to be checked.
  bool takes(const ABI::LaunchShape &Shape);
  bool isEmpty() const { return !NumLaunches; }

private:
  Mutex Guard;
  std::atomic<uint64_t> NumLaunches{0};
  /// The first few sizes of its blocks and their shared memory.
  uint64_t Shapes[4] = {};
  /// Of the launches that were taken for their shape.
  uint64_t LargestGrid = 0, NumGrowths = 0;
};

/// The memory in which the blocks of a context keep their shadows. The caller
/// keeps threads apart.
class Shadows {
public:
  explicit Shadows(Context &Home) : Home(Home) {}

  /// Sees to it that the twin of \p K finds slots for a launch. Returns why it
  /// cannot start, or null.
  const char *prepare(Kernel &K, const ABI::LaunchShape &Shape, bool ChecksAll);

  /// Takes back the slots of blocks whose threads were stopped. No guarded
  /// kernel may be running.
  CUresult reclaim();
  void release();

private:
  /// Returns whether there is at least one slot of \p Bytes.
  bool provide(uint32_t Bytes, uint32_t Wanted);
  bool add(uint32_t SlotBytes, uint32_t NumSlots);
  CUresult clear(const ABI::ShadowArena &Arena);

  Context &Home;
  ABI::ShadowArenas Held{};
};

/// The text of a warning.
const char *describe(ABI::RaceGap Gap);

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_RACESAMPLING_H
