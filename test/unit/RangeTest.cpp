//===- RangeTest.cpp - The arithmetic that proofs rest on -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ptxguard/abi/Range.h"
#include <functional>
#include <gtest/gtest.h>
#include <optional>
#include <vector>

using ptxguard::Range;

namespace {
struct Sample {
  Range R;
  std::vector<int64_t> Values;
};
} // namespace

static bool holds(const Range &R, int64_t Value) {
  return R.Low <= Value && Value <= R.High &&
         (R.Stride <= 1 || (Value - R.Residue) % R.Stride == 0);
}

static std::vector<Sample> samples() {
  std::vector<Sample> All;
  for (int64_t First : {-9, -4, -1, 0, 1, 3, 8})
    for (int64_t Stride : {1, 2, 4, 6})
      for (int64_t Count : {1, 2, 5}) {
        Sample &S = All.emplace_back();
        S.R =
            Range::between(First, First + (Count - 1) * Stride, Stride, First);
        for (int64_t I = 0; I < Count; ++I)
          S.Values.push_back(First + I * Stride);
      }
  return All;
}

TEST(Range, HoldsEveryResultOfItsOperands) {
  using Result = std::optional<int64_t>;
  struct Operation {
    const char *Name;
    std::function<Range(Range, Range)> OnRanges;
    std::function<Result(int64_t, int64_t)> OnValues;
  };
  const Operation Operations[] = {
      {"+", std::plus<>(), std::plus<>()},
      {"*", std::multiplies<>(), std::multiplies<>()},
      {"&", Range::both, std::bit_and<>()},
      {"|", Range::either, std::bit_or<>()},
      {"^", Range::either, std::bit_xor<>()},
      {"/", &Range::dividedBy,
       [](int64_t X, int64_t Y) { return Y ? X / Y : Result(); }},
      {"%", &Range::remainderBy,
       [](int64_t X, int64_t Y) { return Y ? X % Y : Result(); }},
      {">>", [](Range A, Range) { return A.shiftedRight(2); },
       [](int64_t X, int64_t) { return X >> 2; }},
      {"<<", [](Range A, Range B) { return A * B.powersOfTwo(); },
       [](int64_t X, int64_t Y) { return Y < 0 ? Result() : X * (1LL << Y); }},
      {"min", Range::min, [](int64_t X, int64_t Y) { return std::min(X, Y); }},
      {"max", Range::max, [](int64_t X, int64_t Y) { return std::max(X, Y); }},
      {"join", Range::join, [](int64_t X, int64_t Y) { return X % 2 ? X : Y; }},
      {"meet", Range::meet,
       [](int64_t X, int64_t Y) { return X == Y ? X : Result(); }}};
  const std::vector<Sample> All = samples();
  for (const Operation &Op : Operations)
    for (const Sample &A : All)
      for (const Sample &B : All) {
        Range R = Op.OnRanges(A.R, B.R);
        for (int64_t X : A.Values)
          for (int64_t Y : B.Values) {
            Result Value = Op.OnValues(X, Y);
            ASSERT_TRUE(!Value || holds(R, *Value)) << X << Op.Name << Y;
          }
      }
}

TEST(Range, AStrideTightensALimit) {
  Range Multiples = Range::between(0, 1000) * Range::of(4);
  EXPECT_EQ(Range::meet(Multiples, Range::between(0, 99)).High, 96);
}

TEST(Range, OverflowLosesTheEndRatherThanWrapping) {
  Range Large = Range::between(0, int64_t(1) << 40);
  EXPECT_FALSE((Large * Large).hasHigh());
  EXPECT_FALSE((Large * Large + Range::of(-5)).hasHigh());
  EXPECT_FALSE((Large * Large).fitsIn(Range::any()));
}
