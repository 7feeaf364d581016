//===- RefusedMemoryTest.cpp - Why a copy or a free is refused ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/RefusedMemory.h"
#include "Fixture.h"

using namespace ptxguard;
using namespace ptxguard::host;
using testing::HasSubstr;

namespace {
class RefusedMemoryTest : public RuntimeTest {
protected:
  std::string why(CUresult Error,
                  llvm::function_ref<bool(MemoryRefusal &)> Ask) {
    Text Out;
    Provenance Calls;
    MemoryRefusal Refusal(*Guard, Error, Out, Calls);
    bool IsExplained = Ask(Refusal);
    EXPECT_EQ(IsExplained, Out.size() != 0);
    return Out.str();
  }
  std::string why(const Transfer &Wanted, CUresult Error = cu::InvalidValue) {
    return why(Error, [&](MemoryRefusal &R) { return R.ofTransfer(Wanted); });
  }
  std::string whyNotCopied(const void *To, const void *From, uint64_t Bytes,
                           Direction Way) {
    return why({{{To, Bytes}}, {{From, Bytes}}, Way});
  }
  std::string whyNotFreed(const void *Pointer, bool IsForHost = false) {
    return why(cu::InvalidValue, [&](MemoryRefusal &R) {
      return R.ofFree(uint64_t(Pointer), IsForHost);
    });
  }

  char *Device = allocate<char>(200);
  alignas(8) char Host[400] = {};
};
} // namespace

TEST_F(RefusedMemoryTest, GivesTheSizesOfAnOverrun) {
  EXPECT_EQ(why({{{Device, 204}}, {}, {}}),
            "it needs 204 bytes of its destination, which has 200 bytes");
  EXPECT_EQ(whyNotCopied(Host, Device + 200, 1, Direction::DeviceToHost),
            "it needs 1 byte from byte 200 of its source, which has 200 bytes");
  EXPECT_THAT(why({{{Device, 60, 21, 4}}, {}, {}}),
              HasSubstr("201 bytes (4 rows of 21, at a pitch of 60)"));
  EXPECT_THAT(why({{{Device, 10, 20, 2}}, {}, {}}, cu::InvalidPitch),
              HasSubstr("pitch of its destination is only 10"));
  EXPECT_THAT(why({{{Device, -4ULL}}, {}, {}}), HasSubstr("(-4 if signed)"));
}

TEST_F(RefusedMemoryTest, ADeclaredPartIsNoLimitOfCUDAs) {
  Guard->Known.declare(uint64_t(Device), 16);
  EXPECT_EQ(whyNotCopied(Device, nullptr, 100, Direction::HostToDevice),
            "its source is null");
}

TEST_F(RefusedMemoryTest, KnowsTheUsualMixUps) {
  EXPECT_THAT(whyNotCopied(Host, Device, 4, Direction::HostToDevice),
              HasSubstr("seem swapped"));
  EXPECT_THAT(whyNotCopied(static_cast<void *>(&Device), Host, 4,
                           Direction::HostToDevice),
              HasSubstr("an & too many"));
  static int Variable;
  EXPECT_THAT(whyNotCopied(&Variable, Host, 4, Direction::HostToDevice),
              HasSubstr("cudaGetSymbolAddress"));
  EXPECT_EQ(whyNotCopied(Device, Host, 4, Direction::DeviceToDevice),
            "its source is ordinary host memory, and the direction is "
            "cudaMemcpyDeviceToDevice");
  EXPECT_THAT(why({{}, {}, Direction(7)}, cu::InvalidDirection),
              HasSubstr("7, is no cudaMemcpyKind"));
}

TEST_F(RefusedMemoryTest, ExplainsAFree) {
  void *Pinned = nullptr;
  ASSERT_EQ(CUDA.MemHostAlloc(&Pinned, 8, 0), cu::Success);
  Guard->Known.noteAllocated(uint64_t(Pinned), 8);
  EXPECT_THAT(whyNotFreed(Pinned), HasSubstr("which cudaFreeHost frees"));
  EXPECT_THAT(whyNotFreed(Device, /*IsForHost=*/true),
              HasSubstr("which cudaFree frees"));
  EXPECT_THAT(whyNotFreed(Device + 8),
              HasSubstr("is byte 8 of an allocation of 200 bytes"));
  EXPECT_THAT(whyNotFreed(Host), HasSubstr("ordinary host memory"));
  release(Device);
  EXPECT_THAT(whyNotFreed(Device), HasSubstr("freed already"));
  EXPECT_THAT(why({{{Device, 4}}, {}, {}}), HasSubstr("has been freed"));
}

TEST_F(RefusedMemoryTest, OrdinaryAnswersDrawNothing) {
  auto OfSize = [&](uint64_t Bytes) {
    return why(cu::OutOfMemory,
               [&](MemoryRefusal &R) { return R.ofAllocation(Host, Bytes); });
  };
  for (uint64_t Bytes : {uint64_t(1) << 40, SIZE_MAX / 2, SIZE_MAX})
    EXPECT_EQ(OfSize(Bytes), "");
  EXPECT_THAT(OfSize(-400), HasSubstr("-400 bytes"));
  EXPECT_EQ(why({{{Device, 204}}, {}, {}}, cu::LaunchFailed), "");
}

TEST_F(RefusedMemoryTest, FindsEachByteOfPadding) {
  for (uint64_t Size = 490; Size < 520; ++Size) {
    uint8_t Padding = Guard->Known.paddingFor(Size);
    char *Memory = allocateUnseen<char>(Size + Padding);
    Guard->Known.noteAllocated(uint64_t(Memory), Size, Padding);
    for (uint64_t End = Size - 1; End < Size + Padding + 2; ++End)
      for (bool MayKnow : {false, true})
        for (Region Bytes : {Region(Memory, End), Region(Memory + End - 1, 1)})
          EXPECT_EQ(endsInPadding(Guard->Known, Bytes, MayKnow),
                    End > Size && End + MayKnow <= Size + Padding)
              << Size << ' ' << End;
  }
}
