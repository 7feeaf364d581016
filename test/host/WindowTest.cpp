//===- WindowTest.cpp - Proofs that depend on a loaded value --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

using namespace ptxguard;
using namespace ptxguard::host;
using testing::HasSubstr;

namespace {
class Windows : public RuntimeTest {
protected:
  /// Launches one thread, and gives the first window that the entry got.
  template <typename... Types>
  std::string windowOf(Kernel &K, Types... Values) {
    void *Parameters[] = {static_cast<void *>(&Values)...};
    std::string Window;
    LaunchResult Result = Guard->launch(
        K, LaunchRequest{block(1).Shape, Parameters},
        [&](CUfunction, void **All) {
          auto *Words = static_cast<ABI::Window *>(All[sizeof...(Values)]);
          auto [First, Count] = Words[1 + K.Manifest.Header.NumPointers];
          Window = std::to_string(Count) + " from " + std::to_string(First);
          return cu::Success;
        });
    return Result.Started == Kernel::Proved ? Window : "not proved";
  }

  int *holding(std::initializer_list<int> Values) {
    int *Memory = allocate(Values.size());
    std::copy(Values.begin(), Values.end(), Memory);
    return Memory;
  }

  int *Null = nullptr;
};
} // namespace

TEST_F(Windows, HoldTheRowsThatFitAndNoMore) {
  Kernel &Sum = open("sumRow");
  int *Out = allocate(1), *Ids = allocate(1);
  EXPECT_EQ(windowOf(Sum, Out, allocate(35), Ids, 5), "7 from 0");
  EXPECT_EQ(windowOf(Sum, Out, allocate(34), Ids, 5), "6 from 0");
  int *Rows = allocate(35);
  EXPECT_EQ(windowOf(Sum, Out, Rows + 5, Ids, 5), "7 from -1");
  EXPECT_EQ(windowOf(Sum, Out, Rows + 5, Ids, 6), "5 from 0");
  EXPECT_EQ(windowOf(Sum, Out, allocate(4), Ids, 5), "0 from 0");
}

TEST_F(Windows, TakeInTheSentinelsThatAGuardStops) {
  int64_t First = -(int64_t(1) << 40);
  EXPECT_EQ(
      windowOf(open("sumUnless"), allocate(1), allocate(35), allocate(1), 5),
      std::to_string(7 - First) + " from " + std::to_string(First));
}

TEST_F(Windows, AreFoundThoughAnOffsetIsNotLinear) {
  EXPECT_EQ(
      windowOf(open("sumPacked"), allocate(1), allocate(35), allocate(1), 5),
      "57 from -1");
}

TEST_F(Windows, LetARowThroughOrHaveItChecked) {
  Kernel &Sum = open("sumRow");
  int *Out = allocate(1), *Rows = holding({1, 2, 3, 4, 5, 6});
  EXPECT_EQ(launch(Sum, block(1), Out, Rows, Null, 2).Started, Kernel::Proved);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(*Out, 3);

  // The last is outside the window, and yet in bounds.
  for (auto [Id, Total] : {std::pair(0, 11), {-2, 3}}) {
    launch(Sum, block(1), Out, Rows + 4, holding({Id}), 2);
    EXPECT_EQ(reports(), "");
    EXPECT_EQ(*Out, Total);
  }
  EXPECT_EQ(launch(Sum, block(1), Out, Rows, holding({3}), 2).Started,
            Kernel::Proved);
  EXPECT_THAT(reports(), HasSubstr("at byte 24"));
}

TEST_F(Windows, DoNotCoverALaunchThatOverrunsWithoutItsTable) {
  launch(open("sumRow"), block(1), allocate(1), allocate(4), Null, 5);
  EXPECT_THAT(reports(), HasSubstr("at byte 16"));
}

TEST_F(Windows, AreComparedWithEachValueOfALoop) {
  Kernel &Sum = open("sumPages");
  int *Out = allocate(1), *Rows = holding({1, 2, 3, 4});
  EXPECT_EQ(
      launch(Sum, block(1), Out, Rows, holding({1, 0, 1}), 3, 2, 0).Started,
      Kernel::Proved);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(*Out, 17);

  launch(Sum, block(1), Out, Rows, holding({1, 2, 0}), 3, 2, 0);
  EXPECT_THAT(reports(), HasSubstr("at byte 16"));
}

TEST_F(Windows, StartAtOneAndNoLater) {
  Kernel &Sum = open("sumPages");
  int *Out = allocate(1), *Rows = holding({1, 2, 3, 4});
  EXPECT_EQ(windowOf(Sum, Out, Rows, Out, 1, 2, 1), "2 from 1");
  EXPECT_EQ(windowOf(Sum, Out, Rows, Out, 1, 2, 2), "0 from 0");
  for (int First : {1, 2}) {
    launch(Sum, block(1), Out, Rows, holding({First + 1, First}), 2, 2, First);
    EXPECT_EQ(reports(), "");
    EXPECT_EQ(*Out, 10);
  }
  launch(Sum, block(1), Out, Rows, holding({0}), 1, 2, 1);
  EXPECT_THAT(reports(), HasSubstr("at byte -8"));
}

TEST_F(Windows, GiveTheReachOfALoadedPointer) {
  Kernel &Sum = open("sumThrough");
  int *Out = allocate(1), *Row = holding({1, 2, 3, 4, 5, 6, 7, 8});
  EXPECT_EQ(windowOf(Sum, Out, tableOf(Row), 3), "12 from -4");
  launch(Sum, block(1), Out, tableOf(Row + 1), 8);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(*Out, 36);

  launch(Sum, block(1), Out, tableOf(Row + 1), 9);
  EXPECT_THAT(reports(), HasSubstr("at byte 32"));
}

TEST_F(Windows, GiveWayToAPlainProofWhereALoopCannotBeCopied) {
  Kernel &Sum = open("sumRowInStep");
  int *Out = allocate(1), *Rows = allocate(5);
  EXPECT_NE(launch(Sum, block(1), Out, Rows, Null, 5).Started, Kernel::Checked);
  EXPECT_EQ(reports(), "");

  EXPECT_EQ(launch(Sum, block(1), Out, Rows, holding({1}), 5).Started,
            Kernel::Checked);
  EXPECT_THAT(reports(), HasSubstr("argument 2"));
}
