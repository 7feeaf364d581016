//===- LaunchTest.cpp - Bounds and entries at a launch --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

using namespace ptxguard;
using namespace ptxguard::host;
using testing::HasSubstr;

using Launches = RuntimeTest;

TEST_F(Launches, AreProvedUpToTheLastByteAndNoFurther) {
  Kernel &Fill = open("fill");
  int *Out = allocate(100);
  EXPECT_NE(launch(Fill, block(128), Out, 100, 7).Started, Kernel::Checked);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(Out[99], 7);

  char *OneShort = allocate<char>(399);
  EXPECT_EQ(launch(Fill, block(128), OneShort, 100, 7).Started,
            Kernel::Checked);
  EXPECT_THAT(reports(), HasSubstr("at byte 396"));
}

TEST_F(Launches, ReportAStepBeforeATinyBuffer) {
  launch(open("fill"), block(4), allocate(3) - 1, 4, 7);
  EXPECT_THAT(reports(), HasSubstr("at byte -4"));
}

TEST_F(Launches, AreProvedThroughAQuotientAndItsRemainder) {
  Kernel &Mark = open("markRows");
  int *Out = allocate(56);
  EXPECT_NE(launch(Mark, block(32), Out, 12, 4, 5).Started, Kernel::Checked);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(Out[55], 1);

  launch(Mark, block(32), allocate(55), 12, 4, 5);
  EXPECT_THAT(reports(), HasSubstr("at byte 220"));
}

TEST_F(Launches, AreProvedThroughAReciprocalThatSuitsItsDivisor) {
  Kernel &Mark = open("markCyclically");
  std::array<unsigned, 3> Seventh{(1ULL << 32) / 7 + 1, 3, 7};
  int *Out = allocate(7);
  EXPECT_NE(launch(Mark, block(32), Out, Seventh).Started, Kernel::Checked);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(Out[6], 1);

  --Seventh[0];
  launch(Mark, block(8), Out, Seventh);
  EXPECT_THAT(reports(), HasSubstr("at byte 28"));
}

TEST_F(Launches, AreProvedIfAGuardInALoopLimitsWhereAnIndexBegan) {
  Kernel &Mark = open("markPlanes");
  int *Out = allocate(5 * 3 * 7);
  EXPECT_NE(launch(Mark, block(32), Out, 5, 3, 7).Started, Kernel::Checked);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(Out[5 * 3 * 7 - 1], 6);

  launch(Mark, block(32), allocate(5 * 3 * 7 - 1), 5, 3, 7);
  EXPECT_THAT(reports(), HasSubstr("at byte 416"));
}

TEST_F(Launches, AreProvedThoughTheLastBlocksHaveLimitsOfTheirOwn) {
  Kernel &Mark = open("markTiles");
  LaunchConfig Tiles = block(4);
  Tiles.Shape.Grid = {4, 3, 1};
  int *Out = allocate(14 * 9);
  EXPECT_NE(launch(Mark, Tiles, Out, 14, 9).Started, Kernel::Checked);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(Out[14 * 9 - 1], 1);

  launch(Mark, Tiles, allocate(14 * 9 - 1), 14, 9);
  EXPECT_THAT(reports(), HasSubstr("at byte 500"));
  EXPECT_NE(launch(Mark, Tiles, Out, 14, 9).Started, Kernel::Checked);
}

TEST_F(Launches, AreCheckedIfOnlyABlockBeforeTheLastOverruns) {
  LaunchConfig Tiles = block(1);
  Tiles.Shape.Grid = {1, 4, 1};
  launch(open("markTiles"), Tiles, allocate(4 * 11), 4, 11);
  EXPECT_THAT(reports(), HasSubstr("at byte 176"));
}

TEST_F(Launches, KeepTheProofOfBuffersWhenThatOfSharedMemoryFails) {
  Kernel &Stage = open("stagePairs");
  int *Out = allocate(8);
  EXPECT_EQ(launch(Stage, block(7), Out, 64).Started, Kernel::Proved);
  EXPECT_EQ(launch(Stage, block(8), Out, 49).Started, Kernel::Plain);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(Out[6], 7);
  EXPECT_EQ(launch(Stage, block(8), allocate(7), 49).Started, Kernel::Checked);
  EXPECT_EQ(reports(), "");

  EXPECT_EQ(launch(Stage, block(8), Out, 50).Started, Kernel::Plain);
  EXPECT_THAT(reports(), HasSubstr("at byte 32"));
}

TEST_F(Launches, AreProvedWithoutTheBuffersThatTheirArgumentsRuleOut) {
  struct Extras {
    const int *Scale;
    bool IsScaled;
  };
  Kernel &K = open("withOptions");
  int *Out = allocate(8), *Short = allocate(7), *Null = nullptr;
  for (int *Unused : {Null, Short})
    EXPECT_NE(launch(K, block(8), Out, Null, Extras{Unused, false}).Started,
              Kernel::Checked);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(Out[7], 1);

  launch(K, block(8), Out, Short, Extras{Null, false});
  EXPECT_THAT(reports(), HasSubstr("at byte 28"));
}

TEST_F(Launches, AreCheckedIfAFlagAsksForANullBuffer) {
  struct {
    const int *Scale = nullptr;
    bool IsScaled = true;
  } Extras;
  launch(open("withOptions"), block(8), allocate(8), allocate(8), Extras);
  EXPECT_THAT(reports(), HasSubstr("null"));
}

TEST_F(Launches, AreProvedWholeThoughTheKernelChecksEachIndexItself) {
  Kernel &K = open("selfChecked");
  EXPECT_EQ(
      launch(K, block(64), allocate(35), allocate(35), 7L, 5L, 35L).Started,
      Kernel::Plain);
  EXPECT_EQ(reports(), "");

  launch(K, block(64), allocate(35), allocate(34), 7L, 5L, 35L);
  EXPECT_THAT(reports(), HasSubstr("at byte 136"));
}

TEST_F(Launches, AreProvedIfAGuardIsClampedToTheEdges) {
  Kernel &K = open("clampedTile");
  LaunchConfig Tiles = block(16);
  Tiles.Shape.Grid.X = 3;
  int *Out = allocate(3 * 30);
  EXPECT_NE(launch(K, Tiles, Out, 30, 2).Started, Kernel::Checked);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(Out[29], 2);

  launch(K, Tiles, allocate(3 * 30 - 1), 30, 2);
  EXPECT_THAT(reports(), HasSubstr("at byte 356"));
}

TEST_F(Launches, OfALargeKernelAreProvedByItsSharedMemory) {
  Kernel &K = open("manyTiles");
  int *Out = allocate(2), *Index = allocate(2);
  LaunchConfig Config = block(2);
  Config.Shape.SharedBytes = 280 * sizeof(int);
  Index[0] = Index[1] = 1;
  EXPECT_EQ(launch(K, Config, Out, Index, 140).Started, Kernel::Proved);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(Out[1], 1);

  EXPECT_EQ(launch(K, Config, Out, Index, 200).Started, Kernel::Checked);
  EXPECT_THAT(reports(), HasSubstr("at byte 1120 of dynamic shared memory"));
}

TEST_F(Launches, OfALargeKernelCheckItsBuffersAfterAProof) {
  LaunchConfig Config = block(1);
  Config.Shape.SharedBytes = 140 * sizeof(int);
  int *Index = allocate(2);
  Index[0] = Index[1] = 1;
  EXPECT_EQ(launch(open("manyTiles"), Config, allocate(1), Index, 0).Started,
            Kernel::Proved);
  EXPECT_THAT(reports(), HasSubstr("at byte 4 of"));
}

TEST_F(Launches, AreCheckedIfTheProofIsTurnedOff) {
  RuntimeOptions Options;
  Options.LaunchProof = false;
  restart(Options);
  EXPECT_EQ(launch(open("fill"), block(8), allocate(8), 8, 7).Started,
            Kernel::Checked);
  EXPECT_EQ(reports(), "");
}

TEST_F(Launches, CannotRunOverIntoTheNextBuffer) {
  int *First = allocate(128), *Second = allocate(128);
  ASSERT_EQ(First + 128, Second);
  launch(open("fill"), block(129), First, 129, 7);
  EXPECT_THAT(reports(), HasSubstr("out-of-bounds global write of 4 bytes"));
  EXPECT_EQ(Second[0], 0);
}

TEST_F(Launches, TakePointersAtTheEdgeBetweenTwoBuffers) {
  int *First = allocate(128), *Second = allocate(128);
  ASSERT_EQ(First + 128, Second);
  launch(open("fillBackwards"), block(128), First + 128, 1);
  launch(open("fillFromOne"), block(128), Second - 1, 2);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(std::count(First, First + 128, 1), 128);
  EXPECT_EQ(std::count(Second, Second + 128, 2), 128);

  launch(open("fillBackwards"), block(129), First + 128, 1);
  EXPECT_THAT(reports(), HasSubstr("at byte -4"));
}

TEST_F(Launches, NameAFreedPointer) {
  Kernel &Fill = open("fill");
  int *Freed = allocate(8);
  release(Freed);
  launch(Fill, block(1), Freed, 0, 7);
  EXPECT_EQ(reports(), "");
  launch(Fill, block(1), Freed, 1, 7);
  EXPECT_THAT(reports(), HasSubstr("error: use-after-free"));
}

TEST_F(Launches, NameANullPointer) {
  launch(open("fill"), block(1), nullptr, 1, 7);
  EXPECT_THAT(reports(), HasSubstr("error: null-pointer"));
}

TEST_F(Launches, AllowHostMemoryOnlyWhereTheDeviceReachesIt) {
  int OnHost = 0;
  launch(open("fill"), block(1), &OnHost, 1, 7);
  EXPECT_THAT(reports(), HasSubstr("error: host-pointer"));
  EXPECT_EQ(OnHost, 0);

  standin::settings().ReachesPageableMemory = true;
  restart();
  launch(open("fill"), block(1), &OnHost, 1, 7);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(OnHost, 7);
}

TEST_F(Launches, PreferGivenBounds) {
  int *View = allocate(100) + 10, Count = 6, Value = 7;
  void *Parameters[] = {static_cast<void *>(&View), &Count, &Value};
  GivenBounds Given{0, 0, uint64_t(View), 5 * sizeof(int)};
  Guard->launch(open("fill"), block(6), Parameters, &Given, 1);
  EXPECT_THAT(reports(), HasSubstr("which has 20 bytes"));
}

TEST_F(Launches, BelieveNoBoundsThatAreGivenForNull) {
  int *Null = nullptr, Count = 1, Value = 7;
  void *Parameters[] = {static_cast<void *>(&Null), &Count, &Value};
  GivenBounds Given{0, 0, 0, 5 * sizeof(int)};
  Guard->launch(open("fill"), block(1), Parameters, &Given, 1);
  EXPECT_THAT(reports(), HasSubstr("null-pointer"));
}

TEST_F(Launches, StillSucceedWhenOnlyThePlainEntryFitsTheBlock) {
  for (auto &[Name, Function] : GPU->Image.Functions)
    if (Name.find('$') != std::string::npos)
      Function.MaxThreads = 64;
  Kernel &Store = open("storeThrough");
  int *Row = allocate(1), **Table = tableOf(Row);
  EXPECT_FALSE(launch(Store, block(64), Table, 0, 6).LostChecks);
  LaunchResult Result = launch(Store, block(65), Table, 0, 7);
  EXPECT_EQ(Result.Status, cu::Success);
  EXPECT_TRUE(Result.LostChecks);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(*Row, 7);
  EXPECT_EQ(launch(Store, block(1025), Table, 0, 7).Status, cu::InvalidValue);
}

TEST_F(Launches, FollowAnAttributeThatWasSetUnseen) {
  RuntimeOptions Options;
  Options.SharedOptIn = false;
  restart(Options);
  Kernel &Stage = open("stage");
  LaunchConfig Config = block(1);
  Config.Shape.SharedBytes = 100'000;
  EXPECT_EQ(launch(Stage, Config, allocate(1), 0).Status, cu::InvalidValue);
  CUDA.FuncSetAttribute(GPU->function("stage"), cu::FunctionMaxDynamicShared,
                        100'000);
  EXPECT_EQ(launch(Stage, Config, allocate<char>(3), 24'999).Started,
            Kernel::Checked);
  EXPECT_THAT(reports(), HasSubstr("global write"));
}

TEST_F(Launches, ReportAnOverrunThatLiesWhollyInAnotherBuffer) {
  int *First = allocate(128), *Second = allocate(128);
  ASSERT_EQ(Second, First + 128);
  launch(open("twoSites"), block(1), First + 28, 1);
  EXPECT_EQ(Second[0], 0);
  EXPECT_THAT(reports(), HasSubstr("error: out-of-bounds"));
}

TEST_F(Launches, NameAPointerThatWasFreedLongAgo) {
  std::vector<int *> Buffers(2000);
  for (int *&Each : Buffers)
    Each = allocate(8);
  for (int *Each : Buffers)
    release(Each);
  launch(open("fill"), block(1), Buffers[100], 1, 7);
  EXPECT_THAT(reports(), HasSubstr("error: use-after-free"));
}

TEST_F(Launches, NameAPointerIntoWhatASmallerBufferHasLeftFreed) {
  int *Freed = allocate(60);
  release(Freed);
  release(allocate(40));
  launch(open("fill"), block(1), Freed + 55, 1, 7);
  EXPECT_THAT(reports(), HasSubstr("error: use-after-free"));
}

TEST_F(Launches, NameAPointerThatWasLostWithItsContext) {
  int *Lost = allocate(100'000) + 90'000;
  GPU.reset();
  GPU.emplace(freshKernels());
  launch(open("fill"), block(1), Lost, 1, 7);
  EXPECT_THAT(reports(), HasSubstr("error: use-after-free"));
}

TEST_F(Launches, SkipABadLoadInALoopAndStopAtItsEnd) {
  EXPECT_THAT(freshKernels().remarks(), testing::Contains(testing::Field(
                                            &exec::Remark::Name, "Deferred")));
  int *Sum = allocate(1), *Values = allocate(10), *Index = allocate(100);
  Values[9] = 5;
  Index[32] = 9;
  launch(open("gatherSum"), block(1), Sum, Values, Index, 0, 100);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(std::exchange(*Sum, -1), 5);

  Index[32] = 1 << 28;
  launch(open("gatherSum"), block(1), Sum, Values, Index, 0, 100);
  EXPECT_THAT(reports(), HasSubstr("at byte 1073741824"));
  EXPECT_EQ(*Sum, -1);
}
