//===- RacesTest.cpp - Launches that are checked for races ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

using namespace ptxguard;
using namespace ptxguard::host;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

namespace {
class Races : public RuntimeTest {
protected:
  static constexpr unsigned None = ~0U;

  Races() { start(/*Samples=*/true); }

  void start(bool Samples) {
    static exec::Program Compiled = llvm::cantFail(exec::Program::compileFile(
        "races", "default<O2>", "races;warnings=off"));
    RuntimeOptions Options;
    Options.SampleRaces = Samples;
    Options.HaltOnError = false;
    stop();
    GPU.reset();
    Compiled.reset();
    GPU.emplace(Compiled);
    Guard.emplace(CUDA, Options);
    Out = allocate(1024);
  }

  std::string run(const char *Name, unsigned Threads, unsigned Argument,
                  unsigned Blocks = 1) {
    LaunchConfig Config = block(Threads);
    Config.Shape.Grid.X = Blocks;
    EXPECT_TRUE(launch(open(Name), Config, Out, Argument).ChecksRaces);
    std::string Said = reports();
    Guard->currentContext()->clearFaults();
    return Said;
  }

  int *Out = nullptr;
};
} // namespace

TEST_F(Races, AReportNamesBothAccessesAndTheKernelGoesOn) {
  EXPECT_THAT(
      run("mirror", 2, 0),
      AllOf(HasSubstr("error: race shared read of 4 bytes at races.cu:8:"),
            HasSubstr("  in mirror, block (0,0,0), thread ("),
            HasSubstr(" of shared array 'row'\n  nothing orders it with the "
                      "write of 4 bytes by thread ("),
            HasSubstr(") at races.cu:6:"), HasSubstr("__syncwarp() will do")));
  EXPECT_EQ(run("mirror", 64, None), "");
  EXPECT_EQ(Out[0], 63);
}

TEST_F(Races, InJSON) {
  launch(open("lastRound"), block(2), Out, 1U);
  ASSERT_EQ(CUDA.CtxSynchronize(), cu::Success);
  Text Line;
  Guard->currentContext()->takeNewFaults(
      [&](const Fault &F) { describeFaultAsJSON(F, Line); });
  EXPECT_THAT(
      Line.str(),
      AllOf(
          HasSubstr(R"("cause":"race","space":"shared")"),
          HasSubstr(
              R"("offset":0,"size":4,"other":{"kind":"write","bytes":4,"file":"races.cu","line":15,)"),
          HasSubstr(R"("thread":[0,0,0]},"block":[0,0,0],"thread":[1,0,0])")));
}

TEST_F(Races, TheSampleOfLaunches) {
  Kernel &K = open("mirror");
  std::vector<unsigned> Checked;
  for (unsigned Number = 1; Number <= 520; ++Number)
    if (launch(K, block(Number == 40 ? 2 : 1), Out, None).ChecksRaces)
      Checked.push_back(Number);
  EXPECT_THAT(Checked, ElementsAre(1, 16, 40, 256, 512));
  EXPECT_EQ(reports(), "");
}

TEST_F(Races, AGridThatHasDoubledIsCheckedTwice) {
  Kernel &K = open("mirror");
  std::vector<unsigned> Checked;
  for (unsigned Blocks : {2, 1, 3, 4, 7, 8, 16}) {
    LaunchConfig Config = block(1);
    Config.Shape.Grid.X = Blocks;
    if (launch(K, Config, Out, None).ChecksRaces)
      Checked.push_back(Blocks);
  }
  EXPECT_THAT(Checked, ElementsAre(2, 4, 8));
}

TEST_F(Races, TheSampleOfBlocks) {
  unsigned Found = 0;
  for (unsigned Racy = 0; Racy < 16; ++Racy) {
    bool IsFound = !run("mirror", 2, Racy, 16).empty();
    EXPECT_TRUE(IsFound || (Racy != 0 && Racy != 8 && Racy != 15)) << Racy;
    Found += IsFound;
  }
  EXPECT_LT(Found, 16U);

  start(/*Samples=*/false);
  for (unsigned Racy = 0; Racy < 16; ++Racy)
    EXPECT_THAT(run("mirror", 2, Racy, 16),
                HasSubstr("block (" + std::to_string(Racy) + ",0,0)"));
  EXPECT_EQ(Guard->takeRaceGap(), nullptr);
}

TEST_F(Races, OnlyTheStartOfALoopIsInTheSample) {
  EXPECT_NE(run("lastRound", 2, 100), "");
  EXPECT_EQ(run("lastRound", 2, 600), "");
  start(/*Samples=*/false);
  EXPECT_NE(run("lastRound", 2, 600), "");
}

TEST_F(Races, ABlockThatRunsOutOfStampsSaysSo) {
  start(/*Samples=*/false);
  GPU->Order.Patience *= 10;
  EXPECT_EQ(run("lastRound", 2, 33000), "");
  EXPECT_THAT(Guard->takeRaceGap(), HasSubstr("only in part"));
  EXPECT_EQ(Guard->takeRaceGap(), nullptr);
}

TEST_F(Races, AnOverrunIsStoppedAndIsNoRace) {
  // Each of these blocks loses a thread, and so keeps its slot until then.
  for (int Round = 0; Round < 20; ++Round)
    EXPECT_THAT(run("overrun", 2, 1),
                AllOf(HasSubstr("out-of-bounds shared write"),
                      HasSubstr("  in overrun, "),
                      Not(HasSubstr("error: race"))));
  EXPECT_NE(run("mirror", 2, 0), "");
}

TEST_F(Races, WhatSynchronisesWithoutABarrier) {
  for (GPU->Order.Seed = 0; GPU->Order.Seed < 8; ++GPU->Order.Seed) {
    EXPECT_EQ(run("lookingFirst", 64, 0), "");
    EXPECT_EQ(Out[0], 64);
    EXPECT_EQ(run("underLock", 64, 64), "");
    EXPECT_EQ(Out[0], 2);
    EXPECT_NE(run("underLock", 64, 32), "");
    EXPECT_EQ(run("barrierInRecursion", 64, 3), "");
    EXPECT_NE(run("barrierInRecursion", 64, 0), "");
  }
}

TEST_F(Races, ANodeOfAGraphIsNotCheckedAndSaysSo) {
  Kernel &K = open("mirror");
  CUstream Stream = newStream();
  CUDA.StreamBeginCapture(Stream, cu::CaptureModeGlobal);
  LaunchResult Result = launch(K, block(2, Stream), Out, 0U);
  CUgraph Graph = nullptr;
  ASSERT_EQ(CUDA.StreamEndCapture(Stream, &Graph), cu::Success);
  EXPECT_EQ(Result.Status, cu::Success);
  EXPECT_THAT(Result.RacesUnchecked, HasSubstr("node of a graph"));
  CUDA.GraphDestroy(Graph);
}

TEST_F(Races, WithoutRoomTheKernelItselfRuns) {
  Kernel &K = open("mirror");
  standin::settings().MemoryBytes = standin::inventory().AllocatedBytes + 4096;
  LaunchResult Result = launch(K, block(64), Out, None);
  EXPECT_THAT(Result.RacesUnchecked, HasSubstr("no room"));
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(Out[0], 63);
}

TEST_F(Races, OneLanesAtomicDoesNotOrderItsWarp) {
  for (unsigned Leader : {0, 1}) {
    start(/*Samples=*/false);
    EXPECT_THAT(run("lastBlock", 2, Leader), HasSubstr("error: race"));
  }
}
