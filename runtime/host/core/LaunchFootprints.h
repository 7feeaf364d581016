//===- LaunchFootprints.h - What one launch can reach ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_LAUNCHFOOTPRINTS_H
#define PTXGUARD_HOST_CORE_LAUNCHFOOTPRINTS_H

#include "host/core/ArgumentBounds.h"
#include "host/core/Windows.h"

namespace ptxguard::host {

/// How much of what a manifest assumes holds for a launch.
enum class Proof {
  None,
  /// All that `k` itself does not check.
  ForPlain,
  Whole
};

/// Runs a manifest's program. A kernel is mostly launched again with the same
/// sizes, so the last result is kept. Thread-safe.
class LaunchFootprints {
public:
  [[nodiscard]] bool reset(const ManifestView &Manifest);

  struct PerPointer {
    ReachedBytes Reached;
    /// What the proved entry does not check.
    Range Assumed;
  };

  /// Fills \p Out, which has an element for each pointer. Returns what
  /// holds of all other objects.
  Proof evaluate(const ABI::LaunchShape &Shape, void *const *Parameters,
                 PerPointer *Out);

  /// A second try at a proof, in which the first, the last and the other blocks
  /// along each axis are taken apart. Kernels often treat the edges specially.
  /// \p Reachable has the bounds of each pointer. Returns at least \p Known.
  Proof proveInParts(const ABI::LaunchShape &Shape, void *const *Parameters,
                     const ABI::Bounds *Reachable, Proof Known);

  /// Fills \p Out, which has an element for each window.
  void findWindows(const ABI::LaunchShape &Shape, void *const *Parameters,
                   const ABI::Bounds *Reachable, ABI::Window *Out);

private:
  /// What some blocks can reach.
  struct Summary {
    Array<PerPointer> Pointers;
    Proof OfOtherObjects = Proof::None;

    void clear(const ManifestView &Manifest);
    void add(const ManifestView &Manifest, const Range *Results,
             uint32_t SharedBytes);
    Proof proof(const ABI::Bounds *Reachable) const;
  };

  void update(const ABI::LaunchShape &Shape, void *const *Parameters);
  uint32_t countParts() const;
  void addPart(uint32_t Number);

  Mutex ResultsMutex;
  ManifestView Manifest;
  Array<Range> Results, ResultsOfPart;
  Summary Whole, Parts;
  /// Parts has that many. They are added only while that may help.
  uint32_t PartsDone = 0;
  WindowFinder Windows;
  uint32_t LastSharedBytes = 0;
  bool HasResults = false;
};

/// A loop often launches one kernel with a few sizes in turn, so each of the
/// latest has its own results. Thread-safe.
class RecentFootprints {
public:
  [[nodiscard]] bool reset(const ManifestView &Manifest);

  /// Any of them gives the right answers. This one is likely to have them.
  LaunchFootprints &of(const ABI::LaunchShape &Shape, void *const *Parameters);

private:
  static constexpr unsigned NumKept = 4;

  ManifestView Manifest;
  LaunchFootprints Kept[NumKept];
  /// Of the inputs that each was last given.
  std::atomic<uint64_t> Hashes[NumKept] = {};
  std::atomic<unsigned> NumMisses{0};
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_LAUNCHFOOTPRINTS_H
