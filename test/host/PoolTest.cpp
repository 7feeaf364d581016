//===- PoolTest.cpp - How far the host grows the pool ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The stand-in holds 4,096 threads or 8 blocks at once.
//
//===----------------------------------------------------------------------===//

#include "Fixture.h"

using namespace ptxguard;
using namespace ptxguard::host;

namespace {
class HostPool : public RuntimeTest {
protected:
  /// A block of 512 threads takes 1 MiB.
  static constexpr uint64_t FrameBytes = 2048, SlotPages = 16, MiB = 1 << 20;

  HostPool() {
    // That prepares the context.
    open("fill");
    Link.User = {allocate<ABI::Chunk>(1), "k", 0, FrameBytes, 0};
  }

  PoolShortage prepare(unsigned Blocks, unsigned Threads = 512) {
    Request.Shape = {{Blocks, 1, 1}, {Threads, 1, 1}, 0};
    return Guard->currentContext()->LocalArrays.prepare(Link, Request);
  }

  /// The slots of the host's chunks, as the device finds them.
  uint64_t slots(uint64_t Pages = SlotPages) const {
    CUDA.CtxSynchronize();
    uint64_t Slots = 0;
    for (ABI::Chunk *C = Link.User.Static->Next; C; C = C->Next) {
      EXPECT_EQ(uintptr_t(C) % ABI::ChunkAlignment, 0U);
      EXPECT_EQ(reinterpret_cast<char *>(C)[ABI::MasksOffset], 0);
      Slots += C->Pages / Pages;
    }
    return Slots;
  }

  static void leaveFree(uint64_t Bytes) {
    standin::settings().MemoryBytes =
        standin::inventory().AllocatedBytes + Bytes;
  }

  PoolLink Link;
  PoolRequest Request{};
};
} // namespace

TEST_F(HostPool, AddsNothingWhereTheStaticPoolSuffices) {
  Link.User.StaticPages = SlotPages;
  size_t Before = standin::inventory().AllocatedBytes;
  EXPECT_FALSE(prepare(1).Blocks);
  EXPECT_EQ(standin::inventory().AllocatedBytes, Before);
}

TEST_F(HostPool, GrowsWithTheGridUpToAQuarterOfLocalMemory) {
  for (unsigned Blocks : {1, 3, 1000}) {
    EXPECT_FALSE(prepare(Blocks, 128).Blocks);
    EXPECT_EQ(slots(SlotPages / 4), std::min(Blocks, 7U));
  }
}

TEST_F(HostPool, FollowsTheBudgetInsteadIfThereIsOne) {
  Request.Budget = 5 * MiB + MiB / 2;
  prepare(1000);
  EXPECT_EQ(slots(), 5U);
  Request.Budget = 50 * MiB;
  prepare(1000);
  EXPECT_EQ(slots(), 8U);
}

TEST_F(HostPool, MakesRoomForEachStream) {
  for (uint64_t Streams = 1; Streams <= 3; ++Streams) {
    Request.Stream = newStream();
    prepare(2, 128);
    prepare(2, 128);
    EXPECT_EQ(slots(SlotPages / 4), 2 * Streams);
  }
}

TEST_F(HostPool, MakesRoomBesideAKernelThatWaits) {
  Link.User.BlocksMayWait = true;
  prepare(6);
  ASSERT_EQ(slots(), 6U);
  Link.User.BlocksMayWait = false;
  Request.Stream = newStream();
  prepare(1);
  EXPECT_EQ(slots(), 7U);
}

TEST_F(HostPool, LeavesHalfOfTheFreeMemoryHoweverOftenItIsAsked) {
  leaveFree(2 * MiB + MiB / 4);
  for (int Launch = 0; Launch < 3; ++Launch) {
    prepare(1000, 128);
    EXPECT_EQ(slots(SlotPages / 4), 4U);
  }
}

TEST_F(HostPool, TakesMoreThanHalfForTheOneBlockThatMustFit) {
  leaveFree(MiB + MiB / 2);
  EXPECT_FALSE(prepare(1000).Blocks);
  EXPECT_EQ(slots(), 1U);
}

TEST_F(HostPool, GivesASlotToEveryBlockThatOthersMayWaitFor) {
  Link.User.BlocksMayWait = true;
  leaveFree(9 * MiB);
  prepare(1000);
  EXPECT_EQ(slots(), 8U);
}

TEST_F(HostPool, RefusesACooperativeLaunchThatDoesNotFitWhole) {
  Link.User.BlocksMayWait = Request.IsCooperative = true;
  leaveFree(4 * MiB);
  Text Message;
  prepare(6).describe(Message, "k");
  EXPECT_STREQ(Message.str(), "the local arrays of k need 6291456 bytes for 6 "
                              "blocks, and 4194304 bytes are free");
  EXPECT_FALSE(prepare(3).Blocks);
  EXPECT_EQ(slots(), 3U);
}

TEST_F(HostPool, SettlesForLessWhenAnAllocationFails) {
  Request.Budget = 50 * MiB;
  standin::settings().FailingCall = 1;
  EXPECT_FALSE(prepare(8).Blocks);
  EXPECT_EQ(slots(), 4U);
}

TEST_F(HostPool, LeavesShapesThatCannotRunToTheDriver) {
  EXPECT_FALSE(prepare(0).Blocks);
  EXPECT_FALSE(prepare(1, 0).Blocks);
  EXPECT_FALSE(prepare(1, 4096).Blocks);
  EXPECT_EQ(slots(), 0U);
}
