//===- RefusedLaunchTest.cpp - Why a launch is refused --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/RefusedLaunch.h"
#include "Fixture.h"

using namespace ptxguard;
using namespace ptxguard::host;
using testing::HasSubstr;

namespace {
class RefusedLaunchTest : public RuntimeTest {
protected:
  RefusedLaunchTest() {
    auto Run = [](const ABI::LaunchShape &, void **) { return cu::Success; };
    Code.Functions["plain"] = {{}, Run};
    Code.Functions["bounded"] = {{}, Run, 128, 32};
    Code.Functions["heavy"] = {{}, Run, 512, 122};
    EXPECT_EQ(CUDA.ModuleLoadData(&Module, &Code), cu::Success);
  }
  ~RefusedLaunchTest() override { GPU.reset(); }

  CUfunction function(const char *Name) {
    CUfunction Function = nullptr;
    EXPECT_EQ(CUDA.ModuleGetFunction(&Function, Module, Name), cu::Success);
    return Function;
  }

  std::string why(const LaunchConfig &Config, CUresult Error,
                  const char *Name = "plain") {
    Text Out;
    bool IsExplained = explainLaunch(CUDA, function(Name), Config, Error, Out);
    EXPECT_EQ(IsExplained, Out.size() != 0);
    return Out.str();
  }

  /// Has the driver judge the launch.
  std::string why(ABI::LaunchShape Shape, const char *Name = "plain") {
    LaunchConfig Config{Shape, nullptr, nullptr, 0};
    return why(Config,
               CUDA.LaunchKernelEx(&Config, function(Name), nullptr, nullptr),
               Name);
  }

  static constexpr ABI::Dim3 One{1, 1, 1};
  standin::Image Code;
  CUmodule Module = nullptr;
};
} // namespace

TEST_F(RefusedLaunchTest, NamesTheAxisAndItsLimit) {
  EXPECT_EQ(why({{1, 70000, 1}, One, 0}),
            "the grid has 70000 blocks along y, and the limit is 65535; along "
            "x it is 2147483647");
  EXPECT_EQ(why({{-3U, 1, 1}, One, 0}),
            "the grid has 4294967293 blocks along x (-3 as an int), and the "
            "limit is 2147483647");
  EXPECT_THAT(why({{4, 4, 0}, One, 0}), HasSubstr("0 blocks along z"));
  EXPECT_THAT(why({One, {0, 1, 1}, 0}), HasSubstr("0 threads along x"));
  EXPECT_THAT(why({One, {1, 1, 65}, 0}),
              HasSubstr("65 threads along z, and the limit is 64"));
  EXPECT_EQ(why({One, {64, 32, 1}, 0}),
            "the block has 64 x 32 x 1 = 2048 threads, and the limit is 1024");
}

TEST_F(RefusedLaunchTest, TellsRegistersFromLaunchBounds) {
  EXPECT_THAT(why({One, {256, 1, 1}, 0}, "bounded"),
              HasSubstr("launch bounds allow 128"));
  EXPECT_THAT(why({One, {1024, 1, 1}, 0}, "heavy"),
              HasSubstr("at 122 registers each, the 65536 of a block suffice "
                        "for 512"));
}

TEST_F(RefusedLaunchTest, AdvisesOptingInOnlyWhereThatHelps) {
  EXPECT_THAT(why({One, One, 50000}),
              testing::EndsWith("MaxDynamicSharedMemorySize, 50000)"));
  EXPECT_THAT(why({One, One, 300000}),
              testing::EndsWith("can have 232448 in all"));
  EXPECT_EQ(why({One, One, -4U}),
            "it asks for -4 bytes of dynamic shared memory");
}

TEST_F(RefusedLaunchTest, ExplainsAttributes) {
  LaunchAttribute Cluster{cu::LaunchCluster, {2, 1, 1}};
  LaunchConfig Config{{{48, 1, 1}, {256, 1, 1}, 0}, nullptr, &Cluster, 1};
  EXPECT_THAT(why(Config, cu::CooperativeTooLarge),
              HasSubstr("holds 16: 8 on each of 2"));
  Cluster.Value[0] = 5;
  EXPECT_THAT(why(Config, cu::InvalidClusterSize),
              HasSubstr("48 blocks along x, which is no multiple of the 5"));
  Cluster.Value[0] = 16;
  EXPECT_THAT(why(Config, cu::InvalidClusterSize),
              HasSubstr("16 blocks, and the limit is 8"));
}

TEST_F(RefusedLaunchTest, DoesNotBlameALaunchForOtherErrors) {
  LaunchConfig Empty{{{0, 1, 1}, One, 0}, nullptr, nullptr, 0};
  for (CUresult Error :
       {cu::Success, cu::OutOfMemory, cu::LaunchFailed, cu::CaptureInvalidated})
    EXPECT_EQ(why(Empty, Error), "");
}
