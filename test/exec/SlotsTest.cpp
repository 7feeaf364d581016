//===- SlotsTest.cpp - The protocol that hands out slots ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Executor/Executor.h"
#include "ptxguard/abi/Pool.h"
#include <cstring>
#include <gtest/gtest.h>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::exec;
using testing::IsSubstring;

namespace {
class Slots : public testing::Test {
protected:
  void compile(uint64_t StaticPages) {
    P = cantFail(
        Program::compileFile("slots", "default<O2>",
                             "bounds=off;local-threshold=1K;static-pool=" +
                                 std::to_string(StaticPages * ABI::PageBytes)));
    P->Order.ResidentBlocks = 8;
    ASSERT_EQ(count_if(P->warnings(),
                       [](const Diagnostic &D) {
                         return D.Id == Warning::LocalPromoted;
                       }),
              5);
  }

  Outcome launch(StringRef Kernel, Shape Size) {
    Counts = {};
    return P->launch(Kernel, Size, &Counts);
  }

  const Buffer &staticChunk() const {
    return *P->global("__ptxguard_static_pool");
  }

  /// Appends a chunk, as the host runtime does.
  void addChunk(uint64_t Pages) {
    uint64_t Bytes = ABI::chunkBytes(Pages);
    auto *New = Chunks.emplace_back(std::make_unique<Buffer>(Bytes))
                    ->data<ABI::Chunk>();
    std::memset(New, 0, ABI::leasesOffset(Pages));
    New->Pages = Pages;
    ABI::Chunk **Link = &staticChunk().data<ABI::Chunk>()->Next;
    while (*Link)
      Link = &(*Link)->Next;
    *Link = New;
  }

  bool staticChunkIsFree() const {
    const Buffer &Static = staticChunk();
    const char *Start = Static.data<char>();
    return std::all_of(Start + ABI::MasksOffset,
                       Start +
                           ABI::leasesOffset(Static.data<ABI::Chunk>()->Pages),
                       [](char Bits) { return Bits == 0; });
  }

  std::optional<Program> P;
  std::vector<std::unique_ptr<Buffer>> Chunks;
  struct {
    unsigned Intact, Inside, MostInside;
  } Counts{};
};
} // namespace

TEST_F(Slots, GoToWholeBlocksOfAnyShape) {
  compile(5);
  for (Dim3 Block : {Dim3(1), Dim3(33), Dim3(3, 5, 7), Dim3(1, 160)}) {
    ++P->Order.Seed;
    Outcome Result = launch("onePage", {12, Block});
    ASSERT_TRUE(Result.finished()) << Result;
    EXPECT_TRUE(Result.Disagreements.empty());
    EXPECT_EQ(Counts.Intact, 12 * Block.count());
    EXPECT_TRUE(staticChunkIsFree());
  }
}

TEST_F(Slots, ComeBackFromThreadsThatReturnOrExitEarly) {
  compile(2);
  Outcome Result = launch("leaveEarly", {10, 60});
  ASSERT_TRUE(Result.finished()) << Result;
  EXPECT_EQ(Counts.Intact, 10U * 20);
  EXPECT_TRUE(staticChunkIsFree());
}

TEST_F(Slots, AreSharedByKernelsOfDifferentSizes) {
  // Slots of 3 and of 21 pages straddle the masks of 64.
  compile(90);
  for (uint64_t Seed = 0; Seed < 4; ++Seed) {
    unsigned Intact = 0;
    auto Argument = reinterpret_cast<uintptr_t>(&Intact);
    Outcome Result = run({{P->kernel("onePage"), {40, 65}, {&Argument}},
                          {P->kernel("threePages"), {6, 193}, {&Argument}},
                          {P->kernel("threePages"), {60, 2}, {&Argument}}},
                         {Seed, /*ResidentBlocks=*/20});
    ASSERT_TRUE(Result.finished()) << Result;
    EXPECT_EQ(Intact, 40U * 65 + 6 * 193 + 60 * 2);
    EXPECT_TRUE(staticChunkIsFree());
  }
}

TEST_F(Slots, LimitTheBlocksInFlightUntilChunksAreAdded) {
  compile(2);
  unsigned Expected = 2;
  for (uint64_t Pages : {0, 1, 2}) {
    addChunk(Pages);
    Outcome Result = launch("overlap", {40, 1});
    ASSERT_TRUE(Result.finished()) << Result;
    EXPECT_EQ(Counts.Intact, 40U);
    EXPECT_EQ(Counts.MostInside, Expected += Pages);
  }
}

TEST_F(Slots, AreRefusedOnceIfNoBlockFits) {
  compile(2);
  Outcome Result = launch("threePages", {5, 20});
  EXPECT_EQ(Result.End, Outcome::AssertionFailed) << Result;
  EXPECT_EQ(StringRef(Result.Output).count("ptxguard: error:"), 1U);
  EXPECT_PRED_FORMAT2(IsSubstring,
                      "in threePages, a block of 20 threads with 6144 bytes "
                      "each needs 196608 bytes",
                      Result.Output);
  EXPECT_EQ(Counts.Intact, 0U);
}

TEST_F(Slots, ServeBlocksThatWaitForEachOther) {
  compile(3);
  Outcome Result = launch("waitForGrid", {3, 1});
  ASSERT_TRUE(Result.finished()) << Result;
  EXPECT_EQ(Counts.Intact, 3U);

  Result = launch("waitForGrid", {4, 1});
  EXPECT_EQ(Result.End, Outcome::AssertionFailed) << Result;
  EXPECT_PRED_FORMAT2(IsSubstring, "for blocks that wait for each other",
                      Result.Output);
  EXPECT_PRED_FORMAT2(IsSubstring, "the pool holds 3 of the launch's 4 blocks",
                      Result.Output);
}
