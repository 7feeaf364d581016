//===- LimitsTest.cpp - More shared memory, and more stack ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

using namespace ptxguard;
using namespace ptxguard::host;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

namespace {
class Limits : public RuntimeTest {
protected:
  /// The threads that the stand-in's device holds.
  static constexpr size_t Resident = 4096;

  Limits() { start({}); }

  void start(RuntimeOptions Options) {
    static exec::Program Compiled = llvm::cantFail(
        exec::Program::compileFile("limits", "default<O2>", "warnings=off"));
    Options.HaltOnError = false;
    standin::settings().MemoryBytes = size_t(2) << 30;
    stop();
    GPU.reset();
    Compiled.reset();
    GPU.emplace(Compiled);
    Guard.emplace(CUDA, Options);
    Out = allocate<unsigned>(1);
  }

  static LaunchConfig withShared(unsigned Bytes) {
    LaunchConfig Config = block(1);
    Config.Shape.SharedBytes = Bytes;
    return Config;
  }

  static size_t stackBytes() {
    size_t Bytes = 0;
    EXPECT_EQ(CUDA.CtxGetLimit(&Bytes, cu::LimitOfStack), cu::Success);
    return Bytes;
  }

  unsigned *Out = nullptr;
};
} // namespace

TEST_F(Limits, MovedArraysLieBesideDynamicMemoryOfAnySize) {
  for (int Bytes : {0, 1, 127, 100'000}) {
    EXPECT_FALSE(launch(open("mixed"), withShared(Bytes), Out, 59'999, Bytes)
                     .HasOptedIn);
    EXPECT_EQ(reports(), "");
    EXPECT_EQ(*Out, 160'000 + 3 * Bytes);
  }
  launch(open("alone"), block(1), Out, 59'999);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(*Out, 5);
}

TEST_F(Limits, EachArrayKeepsItsBounds) {
  launch(open("mixed"), withShared(5), Out, 60'000, 5);
  EXPECT_THAT(reports(),
              HasSubstr("byte 60000 of shared array 'large', which has 60000"));
  launch(open("mixed"), withShared(5), Out, 59'999, 6);
  EXPECT_THAT(reports(),
              AllOf(HasSubstr("launched as <<<1, 1, 5>>>"),
                    HasSubstr("dynamic shared memory 'own', which has 5 b")));
}

TEST_F(Limits, PastTheDeviceTheArraysAreListed) {
  Kernel &Mixed = open("mixed");
  EXPECT_EQ(launch(Mixed, withShared(200'000), Out, 0, 0).Status,
            cu::InvalidValue);
  Text Cause;
  EXPECT_FALSE(Mixed.explainMovedShared(0, Cause));
  ASSERT_TRUE(Mixed.explainMovedShared(200'000, Cause));
  EXPECT_THAT(Cause.str(),
              HasSubstr("can have 232448: 'large' (60,000 bytes), 'aligned' "
                        "(50,000 bytes), and 200000 dynamic bytes"));
}

TEST_F(Limits, OptingInIsSaidOnce) {
  Kernel &K = open("dynamicOnly");
  EXPECT_FALSE(launch(K, withShared(49'152), Out, 0).HasOptedIn);
  EXPECT_TRUE(launch(K, withShared(49'153), Out, 49'152).HasOptedIn);
  LaunchResult Again = launch(K, withShared(200'000), Out, 199'999);
  EXPECT_EQ(Again.Status, cu::Success);
  EXPECT_FALSE(Again.HasOptedIn);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(launch(K, withShared(300'000), Out, 0).Status, cu::InvalidValue);
}

TEST_F(Limits, OnlyARecursiveKernelRaisesTheStack) {
  launch(open("alone"), block(1), Out, 0);
  EXPECT_EQ(stackBytes(), 1024);
  launch(open("rally"), block(1), Out, 200U);
  EXPECT_EQ(stackBytes(), 64 << 10);
  EXPECT_EQ(reports(), "");
  unsigned Expected = 1;
  for (unsigned Left = 1; Left <= 200; ++Left)
    Expected = (Expected ^ Left) * 3;
  EXPECT_EQ(*Out, Expected);
}

TEST_F(Limits, AnOverflowNamesTheFunctionAndTheDepth) {
  RuntimeOptions Options;
  Options.StackBudget = 15 * 1024 * Resident;
  start(Options);
  launch(open("rally"), block(1), Out, 1'000'000U);
  EXPECT_EQ(stackBytes(), 16 << 10);
  EXPECT_THAT(reports(),
              AllOf(HasSubstr("error: stack-overflow"),
                    ContainsRegex("recursion of p[io]ng.* is [0-9]{2,4} calls "
                                  "deep, and has filled the thread's stack")));
}

TEST_F(Limits, TheStackGivesWayToAnAllocation) {
  Kernel &Rally = open("rally");
  launch(Rally, block(1), Out, 9U);
  size_t Free = 0, Total = 0;
  CUDA.MemGetInfo(&Free, &Total);
  Guard->currentContext()->Stacks.yieldTo(2 << 20);
  EXPECT_EQ(stackBytes(), 64 << 10);
  Guard->currentContext()->Stacks.yieldTo(Free + 1);
  EXPECT_EQ(stackBytes(), 1024);
  launch(Rally, block(1), Out, 9U);
  Guard->currentContext()->Stacks.keep();
  Guard->currentContext()->Stacks.yieldTo(Free + 1);
  EXPECT_EQ(stackBytes(), 64 << 10);
}

TEST_F(Limits, AReplayHasTheStackThatItsGraphWasMadeWith) {
  launch(open("rally"), block(1), Out, 9U);
  Guard->currentContext()->Stacks.keep();
  CUDA.CtxSetLimit(cu::LimitOfStack, 2048);
  size_t AtReplay = 0;
  Guard->launchGraph(nullptr, [&] { AtReplay = stackBytes(); }, nullptr);
  EXPECT_EQ(AtReplay, 64 << 10);
}

TEST_F(Limits, WithoutRoomTheKernelRunsAsItWould) {
  RuntimeOptions Options;
  Options.StackBudget = 1;
  start(Options);
  EXPECT_TRUE(launch(open("rally"), block(1), Out, 1U).LacksStack);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(stackBytes(), 1024);
  EXPECT_EQ(*Out, 0);
}
