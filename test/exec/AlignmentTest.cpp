//===- AlignmentTest.cpp - Misaligned accesses ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CompiledTest.h"
#include "Random/Launchers.h"
#include "llvm/Support/Regex.h"
#include <gmock/gmock.h>

using namespace llvm;
using namespace ptxguard::exec;
using testing::HasSubstr;

namespace {
class Alignment : public CompiledTest {
protected:
  Alignment() : CompiledTest("alignment") {}

  /// "fine", or the offset of a misaligned access and the alignment it needs.
  std::string run(const char *Kernel, uint64_t P, int64_t A = 0,
                  int64_t B = 0) {
    random::HostedLauncher Host(program(), Kernel, {}, {});
    Host.prepare(Buffers);
    Outcome Result = Host.launch({1, 1, /*DynamicShared=*/64}, {&P, &A, &B});
    Report = Result.Output;
    WasProved = Host.wasProved();
    SmallVector<StringRef> Parts;
    if (Regex("error: misaligned .* at byte ([0-9]+) of .* multiple of "
              "([0-9]+) that")
            .match(Report, &Parts))
      return (Parts[1] + " needs " + Parts[2]).str();
    return Result.finished() && Report.empty() ? "fine"
                                               : testing::PrintToString(Result);
  }

  std::vector<std::shared_ptr<Buffer>> Buffers{
      std::make_shared<Buffer>(256, 16), std::make_shared<Buffer>(16, 16)};
  uint64_t Data = Buffers[0]->address(), Table = Buffers[1]->address();
  std::string Report;
  bool WasProved = false;
};
} // namespace

INSTANTIATE_TEST_SUITE_P(Levels, Alignment,
                         testing::Values(Setting{"default<O0>", ""},
                                         Setting{"default<O2>", ""}));

TEST_P(Alignment, AnArgumentIsToBlameForItself) {
  EXPECT_EQ(run("element", Data + 4, 3), "fine");
  EXPECT_TRUE(WasProved);
  EXPECT_EQ(run("element", Data + 6, 3), "18 needs 4");
  EXPECT_THAT(Report, HasSubstr("the pointer was already 2 bytes past"));
}

TEST_P(Alignment, AnOffsetMayMakeUpForItsPointer) {
  EXPECT_EQ(run("atByte", Data + 1, 3), "fine");
  EXPECT_EQ(run("atByte", Data + 1, 4), "5 needs 4");
  EXPECT_EQ(run("atByte", Data, 5), "5 needs 4");
  EXPECT_THAT(Report, HasSubstr("the pointer is aligned, but the offset"));
}

TEST_P(Alignment, APitchIsProvedAtLaunch) {
  EXPECT_EQ(run("row", Data, 3, 8), "fine");
  EXPECT_TRUE(WasProved);
  EXPECT_EQ(run("row", Data, 2, 6), "fine");
  EXPECT_EQ(run("row", Data, 3, 6), "72 needs 16");
  EXPECT_THAT(Report, HasSubstr("read of 16 bytes"));
  EXPECT_THAT(Report, HasSubstr("it depends on"));
}

TEST_P(Alignment, ALoopFailsInItsFirstBadIteration) {
  EXPECT_EQ(run("rows", Data, 9, 4), "fine");
  EXPECT_EQ(run("rows", Data, 1, 5), "fine");
  EXPECT_EQ(run("rows", Data + 4, 0, 4), "fine");
  EXPECT_EQ(run("rows", Data, 9, 5), "20 needs 16");
  EXPECT_EQ(run("rows", Data + 4, 9, 4), "4 needs 16");
}

TEST_P(Alignment, OffsetsAndPointersFromMemory) {
  int *Where = Buffers[1]->data<int>();
  std::copy_n(std::array{4, 8, 0, 14}.begin(), 4, Where);
  EXPECT_EQ(run("gathered", Data, Table, 3), "fine");
  EXPECT_EQ(run("gathered", Data, Table, 4), "14 needs 4");

  *Buffers[1]->data<uint64_t>() = Data + 8;
  EXPECT_EQ(run("loaded", Table, 9), "fine");
  *Buffers[1]->data<uint64_t>() = Data + 12;
  EXPECT_EQ(run("loaded", Table, 0), "fine");
  EXPECT_EQ(run("loaded", Table, 9), "12 needs 8");
}

TEST_P(Alignment, NeighboursKeepTheirOwnNeeds) {
  EXPECT_EQ(run("narrowThenWide", Data + 8), "fine");
  EXPECT_EQ(run("narrowThenWide", Data + 4), "4 needs 8");
  EXPECT_EQ(run("neverBoth", Data), "6 needs 4");
  EXPECT_EQ(run("neverBoth", Data + 2), "2 needs 4");
}

TEST_P(Alignment, DynamicSharedMemory) {
  EXPECT_EQ(run("carved", 0, 4), "fine");
  EXPECT_EQ(run("carved", 0, 5), "20 needs 8");
}

TEST_P(Alignment, APromiseIsNotBelieved) {
  EXPECT_EQ(run("byReference", Data, 4), "fine");
  EXPECT_EQ(run("byReference", Data, 5), "20 needs 16");
  EXPECT_EQ(run("promised", Data + 16), "fine");
  EXPECT_EQ(run("promised", Data + 8), "8 needs 16");
}

TEST_P(Alignment, CodeThatAllowsForItIsLeftAlone) {
  for (uint64_t Skew : {0, 4, 8})
    EXPECT_EQ(run("wideIfItCan", Data + Skew), "fine") << Skew;
  for (uint64_t Skew : {0, 1, 3}) {
    EXPECT_EQ(run("roundedUp", Data + Skew), "fine") << Skew;
    EXPECT_EQ(run("packed", Data + Skew, 3), "fine") << Skew;
  }
}
