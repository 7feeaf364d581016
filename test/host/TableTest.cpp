//===- TableTest.cpp - Pointers that a kernel looks up --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

using namespace ptxguard;
using namespace ptxguard::host;
using testing::AllOf;
using testing::HasSubstr;

namespace {
class Table : public RuntimeTest {
protected:
  /// Stores 7 at \p Index of what \p Slot holds when the kernel runs.
  LaunchResult store(int **Slot, int Index, CUstream Stream = nullptr) {
    return launch(Store, block(1, Stream), Slot, Index, 7);
  }

  Kernel &Store = open("storeThrough");
};

/// The table is out of date by the time the kernel runs.
using Confirmation = Table;
} // namespace

TEST_F(Table, BoundsAPointerThatIsLoadedFromMemory) {
  int *Row = allocate(10), **Slot = tableOf(Row);
  store(Slot, 9);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(Row[9], 7);
  store(Slot, 10);
  EXPECT_THAT(reports(), HasSubstr("at byte 40"));
}

TEST_F(Table, KnowsThePartsThatAnAllocatorDeclares) {
  int *Part = allocate(100) + 20;
  Guard->Known.declare(uint64_t(Part), 40);
  store(tableOf(Part), 10);
  EXPECT_THAT(reports(), HasSubstr("which has 40 bytes"));
}

TEST_F(Table, KnowsAPartThatIsForgottenBeforeTheKernelRuns) {
  standin::settings().Stalled = true;
  int *Part = allocate(100) + 20;
  Guard->Known.declare(uint64_t(Part), 40);
  store(tableOf(Part), 10);
  Guard->Known.undeclare(uint64_t(Part));
  EXPECT_THAT(reports(), HasSubstr("which has 40 bytes"));
}

TEST_F(Table, KeepsWhatStartsInThePaddingOfAnAllocationThatHasVanished) {
  char *Old = allocateUnseen<char>(513);
  Guard->Known.noteAllocated(uint64_t(Old), 512, /*Padding=*/1);
  ASSERT_EQ(CUDA.MemFree(CUdeviceptr(Old)), cu::Success);
  char *Small = allocateUnseen<char>(100), *Next = allocate<char>(4096);
  ASSERT_EQ(Next, Old + 512);
  for (char *Each : {Small, Next})
    ASSERT_EQ(CUDA.MemFree(CUdeviceptr(Each)), cu::Success);
  Guard->Known.verifyAll();
  EXPECT_TRUE(Guard->Known.wasFreed(uint64_t(Next) + 4000));
}

TEST_F(Table, IsThatOfTheLaunchHoweverLateItRuns) {
  standin::settings().Stalled = true;
  int *Pool = allocate(100), **Slot = tableOf(Pool);
  for (int Count = 100; Count > 90; --Count) {
    Guard->Known.declare(uint64_t(Pool), Count * sizeof(int));
    store(Slot, Count - 1, newStream());
  }
  ASSERT_EQ(Pool[99], 0);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(std::count(Pool, Pool + 100, 7), 10);
}

TEST_F(Table, HoldsLittleMemoryHoweverOftenAllocationsChange) {
  int **Slot = tableOf(nullptr);
  for (int Round = 1; Round <= 5000; ++Round) {
    *Slot = allocate(Round);
    store(Slot, Round - 1);
    ASSERT_EQ(reports(), "");
    release(*Slot);
  }
  EXPECT_LT(standin::inventory().AllocatedBytes, 2U << 20);
  EXPECT_LE(standin::inventory().Events, 4U);
  store(Slot, 0);
  EXPECT_THAT(reports(), HasSubstr("error: use-after-free"));
}

TEST_F(Table, ChangesWithoutAnyWaitBehindStreamsThatAreHeld) {
  std::vector<CUstream> Streams(16);
  std::generate(Streams.begin(), Streams.end(), newStream);
  standin::settings().Stalled = standin::settings().AreCopiesStalled = true;
  uint64_t Before = standin::waits();
  int *Last = nullptr;
  for (int Round = 0; Round < 160; ++Round) {
    // Enough that the table has to move several times.
    for (int More = 0; More < 100; ++More)
      Last = allocate(10);
    CUstream Stream = Streams[Round % Streams.size()];
    int *Temporary = allocateInStream(1 + Round, Stream);
    ASSERT_FALSE(store(tableOf(Temporary), Round, Stream).LacksTable);
    releaseInStream(Temporary, Stream);
  }
  store(tableOf(Last), 10, Streams.back());
  EXPECT_EQ(standin::waits(), Before);
  EXPECT_THAT(reports(), AllOf(HasSubstr("at byte 40"), HasSubstr("has 40")));
}

/// Most are declared parts, which take no memory of the test's.
TEST_F(Table, TakesAMillionAllocationsAndUploadsOnlyWhatChanges) {
  constexpr int Parts = 1'000'000, Words = 8, Rounds = 100;
  standin::settings().MemoryBytes = size_t(2) << 30;
  int *Pool = allocate(size_t(Parts) * Words);
  for (int *Part = Pool; Part < Pool + ptrdiff_t(Parts) * Words; Part += Words)
    Guard->Known.declare(uint64_t(Part), 3 * sizeof(int));
  int **Slot = tableOf(Pool + ptrdiff_t(765'432) * Words);
  EXPECT_FALSE(store(Slot, 2).LacksTable);

  size_t Before = standin::inventory().UploadedBytes;
  for (int Round = 1; Round <= Rounds; ++Round) {
    int *Temporary = allocateInStream(Round, nullptr);
    store(tableOf(Temporary), Round - 1);
    releaseInStream(Temporary, nullptr);
  }
  EXPECT_LT(standin::inventory().UploadedBytes - Before, Rounds * 8192U);
  EXPECT_EQ(reports(), "");
  store(Slot, 3);
  EXPECT_THAT(reports(), HasSubstr("which has 12 bytes"));
}

TEST_F(Table, IsSaidToBeLackingWhileThereIsNoRoom) {
  int *Row = allocate(1), **Slot = tableOf(Row);
  standin::settings().MemoryBytes = standin::inventory().AllocatedBytes;
  EXPECT_TRUE(store(Slot, 0).LacksTable);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(*Row, 7);
  standin::settings() = {};
  EXPECT_FALSE(store(Slot, 1).LacksTable);
  EXPECT_THAT(reports(), HasSubstr("at byte 4"));
}

TEST_F(Table, IsSaidToBeLackingIfTheDriverDeniesAnEvent) {
  int **Slot = tableOf(allocate(1));
  EXPECT_FALSE(store(Slot, 0).LacksTable);
  // The first launch on a stream needs one.
  CUstream Stream = newStream();
  standin::settings().FailingCall = 1;
  EXPECT_TRUE(store(Slot, 0, Stream).LacksTable);
  EXPECT_EQ(reports(), "");
}

TEST_F(Confirmation, FindsThatOtherCodeHasTakenAFreedAddress) {
  int **Slot = tableOf(allocate(1));
  store(Slot, 0);
  int *Freed = *Slot = allocate(10);
  release(Freed);
  *Slot = Freed;
  store(Slot, 19);
  ASSERT_EQ(allocateUnseen(20), Freed);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(Freed[19], 7);
}

TEST_F(Confirmation, AllowsAPartThatHasBeenDeclaredAgainLarger) {
  standin::settings().Stalled = true;
  int *Whole = allocate(64);
  Guard->Known.declare(uint64_t(Whole), 32 * sizeof(int));
  store(tableOf(Whole), 63);
  Guard->Known.declare(uint64_t(Whole), 64 * sizeof(int));
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(Whole[63], 7);
}

TEST_F(Confirmation, FindsThatOtherCodeHasRegrownABuffer) {
  int *Old = allocateInStream(10, nullptr);
  store(tableOf(Old), 19);
  CUdeviceptr New = 0;
  CUDA.MemFreeAsync(CUdeviceptr(Old), nullptr);
  CUDA.MemAllocAsync(&New, 20 * sizeof(int), nullptr);
  ASSERT_EQ(New, CUdeviceptr(Old));
  EXPECT_EQ(reports(), "");
}

TEST_F(Confirmation, TrustsNoNeighbourThatOtherCodeHasRegrown) {
  int *Old = allocate(100), *Next = allocate(100), **Slot = tableOf(Next);
  store(Slot, 0);
  CUDA.MemFree(CUdeviceptr(Old));
  ASSERT_EQ(allocateUnseen(128) + 128, Next);
  store(Slot, -100);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(Old[28], 7);
}

TEST_F(Confirmation, AllowsTheEndOfPoolMemoryThatOtherCodeHasFreedSince) {
  standin::settings().Stalled = true;
  CUdeviceptr Theirs = 0;
  CUDA.MemAllocAsync(&Theirs, 512, nullptr);
  int *Next = allocateInStream(100, nullptr);
  ASSERT_EQ(CUdeviceptr(Next), Theirs + 512);
  store(tableOf(Next), -1);
  CUDA.MemFreeAsync(Theirs, nullptr);
  EXPECT_EQ(reports(), "");
  EXPECT_EQ(Next[-1], 7);
}

TEST_F(Confirmation, AllowsAFreedAddressThatIsNowHostMemoryWithinReach) {
  // Pinned memory of the stand-in stays readable, as if malloc had taken it.
  auto StoreIntoFreed = [&] {
    void *Pinned = nullptr;
    CUDA.MemHostAlloc(&Pinned, 40, 0);
    Guard->Known.noteAllocated(uint64_t(Pinned), 40);
    int **Slot = tableOf(static_cast<int *>(Pinned));
    Kernel &K = open("storeThrough");
    launch(K, block(1), Slot, 0, 6);
    Guard->Known.noteFreed(uint64_t(Pinned),
                           [&](auto *) { return CUDA.MemFreeHost(Pinned); });
    launch(K, block(1), Slot, 0, 7);
    std::string Reported = reports();
    return Reported + std::to_string(**Slot);
  };
  EXPECT_THAT(StoreIntoFreed(),
              AllOf(HasSubstr("use-after-free"), testing::EndsWith("6")));
  standin::settings().ReachesPageableMemory = true;
  restart();
  EXPECT_EQ(StoreIntoFreed(), "7");
}

TEST_F(Confirmation, GoesByTheOrderOfTheStreamAndNotOfTheHost) {
  standin::settings().Stalled = true;
  int *Old = allocateInStream(10, nullptr);
  store(tableOf(Old), 10);
  releaseInStream(Old, nullptr);
  ASSERT_EQ(allocateInStream(20, nullptr), Old);
  EXPECT_THAT(reports(), HasSubstr("which has 40 bytes"));
}

TEST_F(Confirmation, IsNotMisledByTheMemoryOfTheRuntimeItself) {
  int **Slot = tableOf(allocate(1 << 20));
  release(*Slot);
  // The first table lands at the address that has just been freed.
  store(Slot, 0);
  CUdeviceptr Begin = 0;
  size_t Size = 0;
  ASSERT_EQ(CUDA.MemGetAddressRange(&Begin, &Size, CUdeviceptr(*Slot)),
            cu::Success);
  EXPECT_THAT(reports(), HasSubstr("error: use-after-free"));
}
