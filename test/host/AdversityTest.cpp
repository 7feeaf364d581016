//===- AdversityTest.cpp - Scarce memory, many threads and devices --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"
#include <thread>

using namespace ptxguard;
using namespace ptxguard::host;
using testing::HasSubstr;

using Adversity = RuntimeTest;

static auto holdings() {
  standin::Inventory Held = standin::inventory();
  return std::tuple(Held.Allocations, Held.Registrations, Held.Streams,
                    Held.Events);
}

/// Fails each call in turn. The runtime may refuse that once, but must then be
/// whole again: right results, every check, and nothing leaked.
TEST_F(Adversity, AnyOneFailedDriverCallIsSurvived) {
  unsigned &Countdown = standin::settings().FailingCall;
  for (unsigned Call = 1; Countdown == 0; ++Call) {
    SCOPED_TRACE(testing::Message() << "call " << Call << " fails");
    RuntimeOptions Options;
    Options.HaltOnError = false;
    restart(Options);
    CUfunction Function = GPU->function("everything");
    int *Out = allocate(70), **Table = tableOf(Out);
    auto Before = holdings();

    Countdown = Call;
    Kernel *&K = Opened.emplace_back();
    if (Guard->openKernel(Function, K))
      ASSERT_EQ(Guard->openKernel(Function, K), cu::Success);
    if (launch(*K, block(64), Table, 6).Status)
      ASSERT_EQ(launch(*K, block(64), Table, 6).Status, cu::Success);
    unsigned Unspent = std::exchange(Countdown, 0);
    EXPECT_EQ(reports(), "");
    EXPECT_EQ(std::count(Out, Out + 70, 6), 64);

    EXPECT_FALSE(launch(*K, block(64), Table, 7).LostChecks);
    EXPECT_THAT(reports(), HasSubstr("at byte 280"));
    if (!CUDA.CtxSynchronize()) {
      stop();
      EXPECT_EQ(holdings(), Before);
    }
    Countdown = Unspent;
  }
}

TEST_F(Adversity, APoolTooSmallForOneBlockRefusesTheLaunch) {
  Kernel &K = open("everything");
  int *Out = allocate(64), **Table = tableOf(Out);
  standin::settings().MemoryBytes = 1 << 20;
  LaunchResult Result = launch(K, block(64), Table, 0);
  EXPECT_EQ(Result.Status, cu::OutOfMemory);
  EXPECT_EQ(Result.Shortage.SlotBytes, 64U * 8192 * sizeof(int));
  EXPECT_EQ(reports(), "");
}

TEST_F(Adversity, BlocksTakeTurnsInThePoolThatMemoryAllows) {
  Kernel &K = open("everything");
  int *Out = allocate(16 * 64 + 3), **Table = tableOf(Out);
  standin::settings().MemoryBytes = 3 << 20;
  LaunchConfig Config = block(64);
  Config.Shape.Grid.X = 16;
  EXPECT_EQ(launch(K, Config, Table, 3).Status, cu::Success);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(std::count(Out + 3, Out + 16 * 64 + 3, 3), 16 * 64);
}

TEST_F(Adversity, ManyHostThreadsShareKernelsAndAddresses) {
  Kernel &Fill = open("fill"), &Store = open("storeThrough");
  auto Work = [&](int Self) {
    CUDA.CtxPushCurrent(GPU->Context);
    CUstream Stream = newStream();
    int **Table = tableOf(nullptr);
    for (int Round = 0; Round < 100; ++Round) {
      int Count = 2 + (Self * 31 + Round * 7) % 60;
      int *Out = *Table = allocate(Count);
      EXPECT_NE(launch(Fill, block(64, Stream), Out, Count, Self).Started,
                Kernel::Checked);
      launch(Store, block(1, Stream), Table, Count - 1, -1);
      ASSERT_EQ(CUDA.StreamSynchronize(Stream), cu::Success);
      EXPECT_EQ(std::count(Out, Out + Count, Self), Count - 1);
      release(Out);
    }
  };
  std::vector<std::thread> Threads;
  for (int Self = 1; Self <= 8; ++Self)
    Threads.emplace_back(Work, Self);
  for (std::thread &Each : Threads)
    Each.join();
  EXPECT_EQ(reports(), "");
}

TEST_F(Adversity, EachDeviceHasItsOwnFaults) {
  Kernel &OnFirst = open("fill");
  int *Good = allocate(8);
  launch(OnFirst, block(8), Good, 8, 1);
  {
    exec::Device Second(freshKernels(1), 1);
    Kernel &OnSecond = open(Second.function("fill"));
    EXPECT_NE(&OnSecond.Home, &OnFirst.Home);
    launch(OnSecond, block(9), allocate(8), 9, 2);
    EXPECT_THAT(reports(), HasSubstr("at byte 32"));
  }
  launch(OnFirst, block(4), Good, 4, 3);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(Good[3] * 10 + Good[4], 31);
}

TEST_F(Adversity, ANewContextAtAnOldAddressStartsAfresh) {
  launch(open("fill"), block(9), allocate(8), 9, 1);
  EXPECT_THAT(reports(), HasSubstr("at byte 32"));
  CUcontext Old = GPU->Context;
  GPU.reset();
  ASSERT_EQ(GPU.emplace(freshKernels()).Context, Old);
  launch(open("fill"), block(5), allocate(4), 5, 1);
  EXPECT_THAT(reports(), HasSubstr("at byte 16"));
}

TEST_F(Adversity, AManifestOfAnotherVersionIsRefused) {
  auto *Header = static_cast<ABI::Manifest *>(
      GPU->Image.Globals.at("fill$manifest").Address);
  ++Header->Version;
  Kernel *K = nullptr;
  EXPECT_EQ(Guard->openKernel(GPU->function("fill"), K), cu::InvalidImage);
  EXPECT_EQ(K, nullptr);
}

TEST(DriverLoading, NamesWhatIsMissing) {
  EXPECT_STREQ(Driver().load(), nullptr);
  EXPECT_STREQ(Driver().load("libno-such-driver.so.1"),
               "libno-such-driver.so.1");
  EXPECT_STREQ(Driver().load("libm.so.6"), "cuCtxGetCurrent");
}
