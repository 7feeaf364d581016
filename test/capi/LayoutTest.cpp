//===- LayoutTest.cpp - Tests of where elements lie -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CAPI/Layout.h"
#include "gtest/gtest.h"

using namespace llvm;
using namespace ptxguard::capi;

namespace {

Layout strided(ArrayRef<int64_t> Shape, ArrayRef<int64_t> Strides, int Bytes) {
  return cantFail(Layout::make(Shape, Strides, Bytes, false));
}

Layout byColumn(ArrayRef<int64_t> Shape, int Bytes) {
  return cantFail(Layout::make(Shape, {}, Bytes, true));
}

TEST(Layout, FindsEachElementOfAViewByItsOffset) {
  // Views of a 4 x 5 x 6 array: transposed, stepped, reversed, and with axes of
  // one element.
  const std::pair<Numbers, Numbers> Views[] = {
      {{4, 5, 6}, {120, 24, 4}}, {{6, 5, 4}, {4, 24, 120}},
      {{2, 3, 5}, {120, 48, 4}}, {{4, 5, 3}, {-120, 24, -8}},
      {{4, 1, 6}, {120, 24, 4}}, {{6, 1, 1}, {4, 24, 120}},
      {{4, 1, 6}, {120, 0, 4}}};
  for (const auto &[Shape, Strides] : Views) {
    Layout L = strided(Shape, Strides, 4);
    int64_t Least = INT64_MAX, Most = 0;
    for (int64_t N = 0; N < Shape[0] * Shape[1] * Shape[2]; ++N) {
      Numbers Index{N % Shape[0], N / Shape[0] % Shape[1],
                    N / Shape[0] / Shape[1]};
      int64_t Offset = -L.Lowest;
      for (int Axis : {0, 1, 2})
        Offset += Index[Axis] * Strides[Axis];
      EXPECT_EQ(L.indexAt(Offset + 3), Index);
      Least = std::min(Least, Offset);
      Most = std::max(Most, Offset);
    }
    EXPECT_EQ(Least, 0);
    EXPECT_EQ(Most + 4, L.Bytes);
  }
}

TEST(Layout, LeavesTheRangeOfTheOutermostAxisAlone) {
  EXPECT_EQ(strided({10, 3}, {}, 8).indexAt(288), Numbers({12, 0}));
  EXPECT_EQ(strided({10, 3}, {}, 8).indexAt(-8), Numbers({-1, 2}));
  EXPECT_EQ(strided({10, 1}, {}, 8).indexAt(80), Numbers({10, 0}));
  EXPECT_EQ(strided({1, 32}, {}, 4).indexAt(128), Numbers({1, 0}));
  EXPECT_EQ(byColumn({10, 3}, 8).indexAt(240), Numbers({0, 3}));
  EXPECT_EQ(byColumn({1, 3}, 8).indexAt(24), Numbers({0, 3}));
  EXPECT_EQ(strided({4}, {-8}, 8).indexAt(-8), Numbers({4}));
}

TEST(Layout, HasNoElementInAGapOrWithoutAxes) {
  EXPECT_EQ(strided({4}, {16}, 8).indexAt(72), Numbers());
  EXPECT_EQ(strided({}, {}, 8).indexAt(4), Numbers());
  EXPECT_EQ(strided({4}, {0}, 8).indexAt(8), Numbers());
  EXPECT_EQ(strided({4}, {}, 0).indexAt(0), Numbers());
  EXPECT_EQ(strided({4}, {-1}, 1).indexAt(INT64_MIN), Numbers());
}

TEST(Layout, SpansOnlyWhatItsElementsDo) {
  EXPECT_EQ(strided({3, 0}, {8, 8}, 8).Bytes, 0);
  EXPECT_EQ(strided({0}, {-8}, 8).indexAt(0), Numbers({0}));
  EXPECT_EQ(strided({100, 3}, {0, 4}, 4).Bytes, 12);
}

TEST(Layout, RefusesWhatNoMemoryHolds) {
  auto Why = [](ArrayRef<int64_t> Shape, ArrayRef<int64_t> Strides,
                uint64_t Bytes) {
    return toString(Layout::make(Shape, Strides, Bytes, false).takeError());
  };
  const std::string TooLarge = "it spans more than 2^63 bytes";
  EXPECT_EQ(Why({-1}, {}, 4), "an extent is negative");
  EXPECT_EQ(Why({1LL << 40, 1LL << 40}, {}, 4), TooLarge);
  EXPECT_EQ(Why({3}, {INT64_MAX}, 4), TooLarge);
  EXPECT_EQ(Why({1}, {INT64_MIN}, 4), TooLarge);
  EXPECT_EQ(Why({}, {}, UINT64_MAX), TooLarge);
}

} // namespace
