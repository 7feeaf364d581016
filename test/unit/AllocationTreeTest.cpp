//===- AllocationTreeTest.cpp - The tree against a map --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/AllocationTree.h"

#include <gtest/gtest.h>
#include <map>
#include <random>
#include <vector>

using namespace ptxguard;
using ABI::Bounds;
using ABI::Use;
using host::AllocationTree;

using Sizes = std::map<uint64_t, uint64_t>;

static Sizes contentsOf(const AllocationTree &Tree) {
  Sizes All;
  Tree.forEach([&](const ABI::TableEntry &Each) {
    EXPECT_TRUE(All.empty() || All.rbegin()->first < Each.Begin);
    All[Each.Begin] = Each.Size;
  });
  return All;
}

TEST(AllocationTree, EachVersionKeepsItsMoment) {
  AllocationTree Tree;
  Sizes Now;
  std::vector<std::pair<AllocationTree::Snapshot, Sizes>> Past;
  std::mt19937 Random(1);
  auto AnyStart = [&] { return uint64_t(1 + Random() % 300) * 1024; };
  unsigned NumCompared = 0;
  for (int Step = 0; Step < 20000; ++Step) {
    if (uint64_t Begin = AnyStart(); Random() % 3) {
      Tree.put({Begin, Now[Begin] = 1 + Random() % 1024});
    } else {
      Tree.erase(Begin);
      Now.erase(Begin);
    }
    AllocationTree::Snapshot Latest = Tree.publish();
    if (Step % 50 == 0) {
      ASSERT_EQ(contentsOf(Tree), Now);
      Past.emplace_back(Latest, Now);
    }

    auto &[Snapshot, Then] =
        Past.end()[-1 - Random() % std::min<size_t>(Past.size(), 8)];
    uint64_t Begin = AnyStart();
    auto Near = Tree.aroundIn(Snapshot.Version, Begin);
    ASSERT_EQ(Near.has_value(), Snapshot.Generation == Latest.Generation);
    if (!Near)
      continue;
    const ABI::TableEntry *Found = Near->holder(Begin);
    ASSERT_EQ(Found ? Found->Size : 0, Then.count(Begin) ? Then.at(Begin) : 0);
    ++NumCompared;
  }
  EXPECT_GT(NumCompared, 10000U);
  EXPECT_GT(Tree.publish().Generation, 3U);
}

TEST(AllocationTree, AChangeCopiesAShortPathAmongAMillion) {
  AllocationTree Tree;
  for (uint64_t I = 1; I <= 1000000; ++I)
    Tree.put({I * 512, 400});
  for (uint64_t I = 1; I <= 1000000; I += 997) {
    uint32_t Before = Tree.publish().NumEntries;
    Tree.put({I * 512, 100});
    ASSERT_LT(Tree.publish().NumEntries - Before, 64U);
    ASSERT_EQ(Tree.find(I * 512 + 99)->Size, 100U);
  }
}

TEST(AllocationTree, ATemporaryThatComesBackIsNoNewVersion) {
  AllocationTree Tree;
  Tree.put({4096, 100});
  uint64_t First = Tree.publish().Version;
  Tree.put({4096, 100, 0, 0, 0, Use::Freed});
  Tree.put({4096, 100});
  EXPECT_EQ(Tree.publish().Version, First);
  Tree.put({4096, 101});
  EXPECT_NE(Tree.publish().Version, First);
}

TEST(AllocationTree, APointerAtAnEdgeGetsBothCandidates) {
  AllocationTree Tree;
  Tree.put({4096, 1024});
  Tree.put({5120, 100});
  Tree.put({8192, 1024});
  Tree.put({9216, 512, 0, 0, 0, Use::Freed});
  auto At = [&](uint64_t Address) {
    Bounds Found = Tree.around(Address).boundsOf(Address);
    return std::pair(int64_t(Found.Offset), Found.Size);
  };
  auto Is = [](int64_t Offset, uint64_t Size) {
    return std::pair(Offset, Size);
  };
  EXPECT_EQ(At(4096), Is(0, 1024));
  EXPECT_EQ(At(5103), Is(1007, 1024));
  EXPECT_EQ(At(5104), Is(1008, 1124));
  EXPECT_EQ(At(5120), Is(1024, 1124));
  EXPECT_EQ(At(5121), Is(1, 100));
  EXPECT_EQ(At(5220), Is(100, 100));
  EXPECT_EQ(At(8188), Is(-4, 1024));
  EXPECT_EQ(At(9216), Is(1024, 1024));
  EXPECT_TRUE(Tree.around(6000).boundsOf(6000).isUnknown());
  EXPECT_EQ(Tree.around(9217).boundsOf(9217).cause(), ABI::Cause::Freed);
}
