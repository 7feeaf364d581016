//===- RecoveryTest.cpp - Threads that go on after a fault ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CompiledTest.h"
#include "Random/Launchers.h"
#include <gmock/gmock.h>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::exec;
using testing::ElementsAre;
using testing::HasSubstr;

namespace {
class Recovery : public CompiledTest {
protected:
  Recovery() : CompiledTest("recovery") {}

  /// Returns the number of reports. Out starts as -1s, and In as four 7s.
  size_t run(const char *Kernel, int64_t Index, bool Halts = false) {
    std::fill_n(Out->data<int>(), 6, -1);
    std::fill_n(In->data<int>(), 4, 7);
    host::RuntimeOptions Options;
    Options.HaltOnError = Halts;
    Schedule Order;
    Order.Patience *= 10;
    random::HostedLauncher Host(program(), Kernel, Order, Options);
    Host.prepare({Out, In});
    uint64_t To = Out->address(), From = In->address();
    Result = Host.launch({1, 1}, {&To, &From, &Index});
    EXPECT_TRUE(Out->marginsAreIntact() && In->marginsAreIntact());
    EXPECT_EQ(Result.finished(), !Halts) << Result;
    return StringRef(Result.Output).count("ptxguard: error:");
  }

  std::vector<int> out(size_t Count = 1) const {
    return {Out->data<int>(), Out->data<int>() + Count};
  }

  std::shared_ptr<Buffer> Out = std::make_shared<Buffer>(24, 8),
                          In = std::make_shared<Buffer>(16, 8);
  Outcome Result;
};
} // namespace

INSTANTIATE_TEST_SUITE_P(
    Levels, Recovery,
    testing::Values(Setting{"default<O0>", "recover"},
                    Setting{"default<O2>", "recover"},
                    Setting{"default<O2>",
                            "recover;local-threshold=0;constant-limit=0"}));

TEST_P(Recovery, InEverySpace) {
  EXPECT_EQ(run("everySpace", 3), 0U);
  EXPECT_THAT(out(5), ElementsAre(6, 7, 8, 16, 21));
  // Three reads and writes, and then four reads.
  EXPECT_EQ(run("everySpace", 4), 10U) << Result;
  EXPECT_THAT(out(5), ElementsAre(0, 0, 0, 0, 18));
}

TEST_P(Recovery, TheGoodIterationsOfALoopRun) {
  EXPECT_EQ(run("inLoop", 40), 2U) << Result;
  EXPECT_THAT(out(6), testing::Each(28));
}

TEST_P(Recovery, ACopyReadsZerosOrIsDropped) {
  EXPECT_EQ(run("copied", 2), 2U) << Result;
  EXPECT_THAT(out(6), ElementsAre(0, 0, -1, -1, -1, -1));
}

TEST_P(Recovery, NoPartOfAMisalignedVectorIsWritten) {
  EXPECT_EQ(run("misalignedVector", 1), 1U) << Result;
  EXPECT_THAT(out(6), testing::Each(-1));
}

TEST_P(Recovery, AReadOfAnyKindGivesZero) {
  for (auto [Kernel, Index] :
       {std::pair("atomic", 4), {"called", 4}, {"misaligned", 2}}) {
    EXPECT_EQ(run(Kernel, Index), 1U) << Kernel;
    EXPECT_THAT(out(), ElementsAre(1)) << Kernel;
  }
  EXPECT_EQ(run("linked", 2), 2U) << Result;
  EXPECT_THAT(Result.Output, HasSubstr("null-pointer"));
  EXPECT_THAT(out(), ElementsAre(1));
}

TEST_P(Recovery, ALoopThatAZeroMakesEndlessIsLeft) {
  EXPECT_EQ(run("endless", 3), 0U);
  EXPECT_THAT(out(), ElementsAre(16));
  EXPECT_EQ(run("endless", 4), 1U);
  EXPECT_THAT(out(), ElementsAre(-1));
}

TEST_P(Recovery, TheFirstFaultStillHaltsByDefault) {
  EXPECT_EQ(run("inLoop", 40, /*Halts=*/true), 1U);
  EXPECT_THAT(out(), ElementsAre(-1));
}
