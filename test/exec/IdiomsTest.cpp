//===- IdiomsTest.cpp - Unusual addresses, at their edges -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CompiledTest.h"
#include "Random/Launchers.h"
#include "Random/Report.h"
#include <gtest/gtest.h>

using namespace llvm;
using namespace ptxguard::exec;

namespace {
class Idioms : public CompiledTest {
protected:
  Idioms() : CompiledTest("idioms") {}

  /// An allocation that starts \p Skew bytes into a word.
  uint64_t allocate(size_t Bytes, size_t Skew = 0) {
    return Buffers.emplace_back(std::make_shared<Buffer>(Bytes, 16, Skew))
        ->address();
  }

  /// "fine", or the offset of the access that was stopped.
  template <typename... Types>
  std::string run(const char *Kernel, Types... Values) {
    random::HostedLauncher Host(program(), Kernel, {}, {});
    Host.prepare(Buffers);
    std::tuple<std::conditional_t<std::is_integral_v<Types>, int64_t, Types>...>
    Wide(Values...);
    Outcome Result = Host.launch(
        {1, 1},
        std::apply([](auto &...Each) { return std::vector<void *>{&Each...}; },
                   Wide));
    Seen = *program().global("seen")->data<int>();
    std::vector<random::Report> Reports = random::parseReports(Result.Output);
    if (Reports.size() == 1)
      return "at " + std::to_string(Reports[0].Offset);
    return Result.finished() ? "fine" : testing::PrintToString(Result);
  }

  std::vector<std::shared_ptr<Buffer>> Buffers;
  int Seen = 0;
};
} // namespace

// The last moves local and constant arrays to where addresses have 64 bits.
INSTANTIATE_TEST_SUITE_P(
    Levels, Idioms,
    testing::Values(Setting{"default<O0>", ""}, Setting{"default<O2>", ""},
                    Setting{"default<O2>",
                            "local-threshold=0;constant-limit=0"}));

TEST_P(Idioms, NoneIsWarnedOf) {
  for (const ptxguard::Diagnostic &Warning : program().warnings())
    EXPECT_NE(Warning.Id, ptxguard::Warning::OutOfBounds) << Warning.Message;
}

TEST_P(Idioms, AWordStandsForTheByteThatIsPickedFromIt) {
  // Both ends of this lie within a word.
  uint64_t P = allocate(6, 1);
  for (const char *Kernel : {"byteAtomic", "byteOfWord"}) {
    SCOPED_TRACE(Kernel);
    EXPECT_EQ(run(Kernel, P, -1, 0), "at -1");
    EXPECT_EQ(run(Kernel, P, 0, 0), "fine");
    EXPECT_EQ(run(Kernel, P, 5, 0), "fine");
    EXPECT_EQ(run(Kernel, P, 6, 0), "at 6");
  }
  EXPECT_EQ(Buffers[0]->contents(), ArrayRef<uint8_t>({1, 0, 0, 0, 0, 1}));

  EXPECT_EQ(run("sharedByteAtomic", 0, -1, 0), "at -1");
  EXPECT_EQ(run("sharedByteAtomic", 0, 0, 0), "fine");
  EXPECT_EQ(run("sharedByteAtomic", 0, 6, 0), "fine");
  EXPECT_EQ(run("sharedByteAtomic", 0, 7, 0), "at 7");

  uint64_t Halves = allocate(4, 2);
  EXPECT_EQ(run("halfAtomic", Halves, -1, 0), "at -2");
  EXPECT_EQ(run("halfAtomic", Halves, 0, 0), "fine");
  EXPECT_EQ(run("halfAtomic", Halves, 1, 0), "fine");
  EXPECT_EQ(run("halfAtomic", Halves, 2, 0), "at 4");
  EXPECT_TRUE(Buffers[1]->marginsAreIntact());
}

TEST_P(Idioms, AWordThatIsReadWholeNeedsOneByteOfItsObject) {
  uint64_t P = allocate(6, 3);
  EXPECT_EQ(run("words", P, 0, 6), "fine");
  EXPECT_EQ(run("words", P, -4, 6), "at -7");
  EXPECT_EQ(run("words", P, 0, 10), "at 9");
  EXPECT_EQ(run("tailWord", P, 6, 0), "fine");
  EXPECT_EQ(run("tailWord", P, 9, 0), "at 9");
  EXPECT_EQ(run("words", allocate(1, 2), 0, 1), "fine");

  EXPECT_EQ(run("localWords", 0, 1, 7), "fine");
  EXPECT_EQ(run("localWords", 0, -1, 7), "at -4");
  EXPECT_EQ(run("localWords", 0, 1, 9), "at 8");
  EXPECT_EQ(run("alignedWords", 0, 7, 0), "fine");
  EXPECT_EQ(run("alignedWords", 0, 9, 0), "at 8");
}

TEST_P(Idioms, OtherAccessesOfARoundedAddressAreCheckedWhole) {
  uint64_t P = allocate(7);
  for (const char *Kernel : {"clearWord", "carved"})
    EXPECT_EQ(run(Kernel, P, 0, 0), "fine") << Kernel;
  EXPECT_EQ(run("clearWord", P, 4, 0), "at 4");
  EXPECT_EQ(run("carved", P, 1, 0), "at 4");
}

TEST_P(Idioms, AnUnsignedIndexWrapsInA32BitSpace) {
  for (const char *Kernel : {"sharedWraps", "constantWraps", "localWraps"}) {
    SCOPED_TRACE(Kernel);
    EXPECT_EQ(run(Kernel, 0, -1, 0), "at 32");
    EXPECT_EQ(run(Kernel, 0, 0, 0), "fine");
    EXPECT_EQ(Seen, 49);
    EXPECT_EQ(run(Kernel, 0, 7, 0), "fine");
    EXPECT_EQ(run(Kernel, 0, 8, 0), "at -4");
  }
  EXPECT_EQ(run("sharedWrapsAtOnce", 0, 0, 0), "fine");
  EXPECT_EQ(Seen, 36);
  EXPECT_EQ(run("loopWraps", 0, 0, 0), "fine");
  EXPECT_EQ(Seen, 4950);
}

TEST_P(Idioms, NoOtherIndexWraps) {
  EXPECT_EQ(run("sharedSigned", 0, (1 << 30) - 1, 0), "at 4294967324");
  EXPECT_EQ(run("sharedWide", 0, UINT32_MAX, 0), "at 17179869212");
  EXPECT_EQ(run("globalWraps", allocate(32), 0, 0), "at 17179869212");
}

TEST_P(Idioms, AnIntegerAddressHasTheBoundsOfItsBase) {
  uint64_t P = allocate(40), Table = allocate(8);
  *Buffers[1]->data<uint64_t>() = P;
  for (auto [Kernel, Base] : {std::pair("integer", P),
                              {"integerWideIndex", P},
                              {"integerLoaded", Table}}) {
    SCOPED_TRACE(Kernel);
    EXPECT_EQ(run(Kernel, Base, -1, 0), "at -4");
    EXPECT_EQ(run(Kernel, Base, 9, 0), "fine");
    EXPECT_EQ(run(Kernel, Base, 10, 0), "at 40");
  }
  std::array<uint64_t, 2> Span{10, P};
  EXPECT_EQ(run("integerField", Span, 9), "fine");
  EXPECT_EQ(run("integerField", Span, 10), "at 40");
  EXPECT_EQ(run("integerWalk", P, 10, 0), "fine");
  EXPECT_EQ(run("integerWalk", P, 11, 0), "at 40");
  uint64_t Odd = allocate(7);
  EXPECT_EQ(run("integerByte", Odd, 6, 0), "fine");
  EXPECT_EQ(run("integerByte", Odd, 8, 0), "at 8");
}

TEST_P(Idioms, NeitherOfTwoIntegersIsTakenForTheAddress) {
  uint64_t P = allocate(40), Other = allocate(40);
  // The kernel computes their distance in an int.
  while (!llvm::isInt<31>(int64_t(P - Other)))
    P = std::exchange(Other, allocate(40));
  EXPECT_EQ(run("integerTwoTerms", P, 8, 7), "fine");
  EXPECT_EQ(run("integerTwoTerms", P, 8, 8), "at 40");
  EXPECT_EQ(run("integerTwoTerms", 8, P, 7), "fine");
  EXPECT_EQ(run("integerTwoTerms", 8, P, 8), "at 40");
  // A sum, or a part of it, may lead from one allocation to another.
  EXPECT_EQ(run("integerTwoTerms", P, Other - P, 1), "fine");
  EXPECT_EQ(run("integerTwoTerms", Other, P - Other, 1), "fine");
  EXPECT_EQ(run("integerTwoTerms", P, Other - P, int64_t(P - Other) / 4),
            "fine");
  EXPECT_EQ(run("integerTwoTerms", Other, P - Other, int64_t(Other - P) / 4),
            "fine");
  EXPECT_EQ(run("integerScaled", P >> 4, 8, 0), "fine");
  EXPECT_EQ(run("integerScaled", (P >> 4) - 512, 8192, 0), "fine");
}

TEST_P(Idioms, TheLastOfManyPointersIsChecked) {
  std::array<uint64_t, 70> Many;
  std::array<uint64_t, 530> Crowd;
  Many.fill(allocate(44));
  Crowd.fill(Many.front());
  Many.back() = Crowd.back() = allocate(40);
  EXPECT_EQ(run("manyFields", Many, 9), "fine");
  EXPECT_EQ(run("manyFields", Many, 10), "at 40");
  EXPECT_EQ(run("crowdedFields", Crowd, 9), "fine");
  EXPECT_EQ(run("crowdedFields", Crowd, 10), "at 40");
  EXPECT_EQ(run("chosenField", Many, 68, 10), "fine");
  EXPECT_EQ(run("chosenField", Many, 69, 10), "at 40");
}
