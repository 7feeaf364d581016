//===- Shortcuts.cpp - Hash tables of allocations -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/AllocationTable.h"

using namespace ptxguard;
using namespace ptxguard::host;
using ABI::Allocation;
using ABI::Shortcuts;
using ABI::TableLayout;

static unsigned countCollisions(const Array<Allocation> &Entries,
                                TableLayout Layout) {
  bool IsTaken[1 << Shortcuts::StartBits] = {};
  unsigned Collisions = 0;
  for (const Allocation &A : Entries)
    Collisions +=
        !A.IsFreed &&
        std::exchange(IsTaken[Shortcuts::startSlot(A.Begin, Layout)], true);
  return Collisions;
}

/// Buffers of one size lie at even steps, which one hash spreads perfectly and
/// another badly.
static uint32_t chooseMultiplier(const Array<Allocation> &Entries) {
  constexpr uint32_t GoldenRatio = 0x9e3779b9, Tries = 16;
  uint32_t Best = 0, Next = GoldenRatio;
  unsigned Fewest = ~0U;
  for (unsigned Try = 0; Try < Tries && Fewest; ++Try, Next *= GoldenRatio)
    if (unsigned Collisions = countCollisions(Entries, {Next, 0, 0});
        Collisions < Fewest) {
      Fewest = Collisions;
      Best = Next;
    }
  return Best;
}

/// The smallest regions of which the allocations fill at most half.
static uint16_t chooseRegionBits(const Array<Allocation> &Entries) {
  uint64_t Bytes = 0;
  for (const Allocation &A : Entries)
    Bytes += A.IsFreed ? 0 : A.Size;
  uint16_t Bits = 0;
  while (Bytes >> Bits > Shortcuts::Regions / 2)
    ++Bits;
  return Bits;
}

/// A slot that several allocations want goes to the smallest. A larger one has
/// others.
static void addRegions(Shortcuts &Out, const Allocation &A,
                       TableLayout Layout) {
  if (A.Size <= Shortcuts::EdgeBytes)
    return;
  Shortcuts::Inside Own{A.Begin + 1, A.Size - Shortcuts::EdgeBytes};
  uint64_t Step = uint64_t(1) << Layout.RegionBits;
  for (uint64_t At = A.Begin & -Step; At < A.end(); At += Step)
    if (Shortcuts::Inside &Held =
            Out.ByRegion[Shortcuts::regionSlot(At, Layout)];
        !Held.Count || Own.Count < Held.Count)
      Held = Own;
}

TableLayout host::fillShortcuts(Shortcuts &Out,
                                const Array<Allocation> &Entries) {
  TableLayout Layout{chooseMultiplier(Entries), chooseRegionBits(Entries),
                     uint16_t(Entries.size())};
  for (const Allocation &A : Entries) {
    if (A.IsFreed)
      continue;
    addRegions(Out, A, Layout);
    if (ABI::Bounds Found = ABI::search(Entries.begin(), Layout.Count, A.Begin);
        Found.Size <= UINT32_MAX)
      Out.ByStart[Shortcuts::startSlot(A.Begin, Layout)] = {
          A.Begin, uint32_t(Found.Offset), uint32_t(Found.Size)};
  }
  return Layout;
}
