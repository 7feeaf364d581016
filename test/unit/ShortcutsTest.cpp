//===- ShortcutsTest.cpp - Shortcuts against the search -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/AllocationTable.h"
#include <gtest/gtest.h>
#include <random>

using namespace ptxguard;
using ABI::Shortcuts;

namespace {
class ShortcutsTest : public testing::Test {
protected:
  void add(uint64_t Gap, uint64_t Size, bool IsFreed = false) {
    ASSERT_TRUE(Entries.append({End + Gap, Size, IsFreed}));
    End += Gap + Size;
  }

  void fill() { Layout = host::fillShortcuts(Fast = {}, Entries); }

  /// Whether a slot matches. Any that does has to agree with the search.
  bool hits(uint64_t Address) {
    auto Expect = [&](ABI::Bounds Found) {
      ABI::Bounds Wanted = ABI::search(Entries.begin(), Layout.Count, Address);
      EXPECT_EQ(Found.Offset, Wanted.Offset) << Address;
      EXPECT_EQ(Found.Size, Wanted.Size) << Address;
      return true;
    };
    auto Start = Fast.ByStart[Shortcuts::startSlot(Address, Layout)];
    auto Inside = Fast.ByRegion[Shortcuts::regionSlot(Address, Layout)];
    bool AtStart =
        Start.Address == Address && Expect({Start.Offset, Start.Size});
    return (Inside.holds(Address) && Expect(Inside.boundsOf(Address))) ||
           AtStart;
  }

  host::Array<ABI::Allocation> Entries;
  uint64_t End = 0x7f0000000000;
  Shortcuts Fast;
  ABI::TableLayout Layout{};
};
} // namespace

TEST_F(ShortcutsTest, AgreeWithTheSearchAtEveryEdge) {
  std::mt19937_64 Random(1);
  for (int Round = 0; Round < 100; ++Round) {
    Entries.clear();
    for (int Count = 0; Count <= Round; ++Count)
      add(Random() % 2 ? 0 : Random() % 40,
          1 + Random() % (uint64_t(2) << Random() % 34), Random() % 5 == 0);
    fill();
    EXPECT_FALSE(hits(0));
    for (const ABI::Allocation &A : Entries)
      for (int Distance = -20; Distance <= 20; ++Distance) {
        hits(A.Begin + Distance);
        hits(A.end() + Distance);
      }
  }
}

TEST_F(ShortcutsTest, FindEachOfManyEqualBuffers) {
  for (int Count = 0; Count < 128; ++Count)
    add(0, 1 << 20);
  fill();
  for (const ABI::Allocation &A : Entries)
    EXPECT_TRUE(hits(A.Begin));
}

TEST_F(ShortcutsTest, FindTheNodesOfAPoolAmongOtherBuffers) {
  add(0, 1 << 30);
  add(0, 1 << 16);
  add(0, 1 << 30);
  fill();
  for (uint64_t At = Entries[1].Begin; At + 64 <= Entries[1].end(); At += 64)
    EXPECT_TRUE(hits(At));
}
