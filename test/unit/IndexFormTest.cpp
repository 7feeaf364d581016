//===- IndexFormTest.cpp - Index forms against real arithmetic ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Uniformity/IndexForm.h"
#include <gtest/gtest.h>
#include <random>

using namespace ptxguard::barriers;

namespace {
/// An expression's form, and its value in each thread of one block.
struct Sample {
  IndexForm Form;
  std::vector<int64_t> Values;
  std::string Text;
};

class RandomExpressions {
public:
  Sample make(unsigned Depth) {
    if (!Depth)
      return leaf();
    Sample Left = make(Depth - 1);
    switch (Random() % 5) {
    case 0:
      return combine(Left, "+", make(Random() % Depth), std::plus<>());
    case 1:
      return combine(Left, "*", Random() % 4 ? number() : leaf(),
                     std::multiplies<>());
    case 2:
      return combine(Left, "/", number(), std::divides<>());
    case 3:
      return combine(Left, "%", number(), std::modulus<>());
    default:
      return combine(Left, "&", number(), std::bit_and<>());
    }
  }

  Sample number() {
    constexpr int64_t Numbers[] = {1,  2,  3,  4,  7,  8,  16,
                                   24, 31, 32, 48, 64, 96, 128};
    int64_t N = Numbers[Random() % std::size(Numbers)];
    return {IndexForm::constant(N), std::vector(Threads, N), std::to_string(N)};
  }

  static constexpr unsigned Threads = 256;

private:
  Sample leaf() {
    if (Random() % 3 == 0) {
      int64_t Step = number().Values[0], N = Step * int64_t(Random() % 9);
      return {IndexForm::opaque(varies::Never, Step), std::vector(Threads, N),
              "(k*" + std::to_string(Step) + ")"};
    }
    Sample Index{IndexForm::index(Threads - 1), {}, "x"};
    for (unsigned Thread = 0; Thread < Threads; ++Thread)
      Index.Values.push_back(Thread);
    return Index;
  }

  template <typename Operation>
  static Sample combine(Sample A, const char *Sign, const Sample &B,
                        Operation Apply) {
    for (unsigned Thread = 0; Thread < Threads; ++Thread)
      A.Values[Thread] = Apply(A.Values[Thread], B.Values[Thread]);
    return {Apply(A.Form, B.Form), A.Values,
            "(" + A.Text + Sign + B.Text + ")"};
  }

  // NOLINTNEXTLINE(bugprone-random-generator-seed): failures must repeat.
  std::mt19937 Random{1};
};
} // namespace

/// The bits of the thread index that change \p Values.
static Variation measure(const std::vector<int64_t> &Values) {
  Variation V = varies::Never;
  for (unsigned Thread = 0; Thread < Values.size(); ++Thread)
    for (unsigned Bit = 1; Bit < Values.size(); Bit *= 2)
      if (Values[Thread] != Values[Thread ^ Bit])
        V |= Bit;
  return V;
}

TEST(IndexForm, NeverDropsABitThatMatters) {
  RandomExpressions Source;
  for (unsigned Round = 0; Round < 3000; ++Round) {
    Sample S = Source.make(1 + Round % 3), Bound = Source.number();
    ASSERT_EQ(measure(S.Values) & ~S.Form.variation(), 0) << S.Text;
    for (int64_t &Value : S.Values)
      Value = Value < Bound.Values[0];
    Variation Claimed =
        (S.Form - Bound.Form).signVariation(RandomExpressions::Threads);
    ASSERT_EQ(measure(S.Values) & ~Claimed, 0) << S.Text << " < " << Bound.Text;
  }
}

TEST(IndexForm, SplitsAGlobalIndexIntoWarpAndLane) {
  IndexForm Global =
      IndexForm::opaque(varies::ByBlock) * IndexForm::blockWidth(32) +
      IndexForm::index(varies::ByIndex);
  IndexForm Lanes = IndexForm::constant(WarpSize);
  Variation ByWarp = (varies::ByIndex & ~varies::ByLane) | varies::ByBlock;
  EXPECT_EQ((Global / Lanes).variation(), ByWarp);
  EXPECT_EQ((Global % Lanes).variation(), varies::ByLane);
  EXPECT_EQ((Global - Global % Lanes).variation(), ByWarp);
  EXPECT_EQ((Global / IndexForm::blockWidth(32)).variation(), varies::ByBlock);
}

TEST(IndexForm, SurvivesExtremeConstants) {
  IndexForm Index = IndexForm::index(varies::ByIndex);
  for (int64_t N :
       {INT64_MIN, int64_t(INT32_MIN), int64_t(1) << 30, INT64_MAX}) {
    IndexForm Huge = IndexForm::constant(N);
    EXPECT_EQ((Index * Huge * Huge + Huge).variation(), varies::ByIndex) << N;
    EXPECT_EQ((Huge % IndexForm::constant(0)).variation(), varies::Never) << N;
  }
}
