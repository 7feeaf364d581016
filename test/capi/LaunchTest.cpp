//===- LaunchTest.cpp - Tests of the C API for launching ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The library finds the stand-in driver, whose kernels run on the executor.
//
//===----------------------------------------------------------------------===//

#include "Executor/Device.h"
#include "StandIn/StandIn.h"
#include "ptxguard/ptxguard.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

using namespace ptxguard;
using testing::HasSubstr;

namespace {

constexpr char Fill[] = R"(
  target triple = "nvptx64-nvidia-cuda"
  define ptx_kernel void @fill(i32 %value, ptr %out) {
    %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
    %element = getelementptr i32, ptr %out, i32 %i
    store i32 %value, ptr %element
    ret void
  })";

using Fault = std::unique_ptr<ptxguard_fault, decltype(&ptxguard_fault_free)>;

Fault takeFault() { return {ptxguard_take_fault(), ptxguard_fault_free}; }

class Launch : public testing::Test {
protected:
  static constexpr unsigned Elements = 32;

  void SetUp() override {
    ASSERT_EQ(ptxguard_kernel_open(GPU.function("fill"), &Kernel), 0)
        << ptxguard_last_error();
    ASSERT_EQ(GPU.CUDA.MemAlloc(&Out, Elements * sizeof(int)), 0);
  }
  void TearDown() override { ptxguard_kernel_close(Kernel); }

  /// Launches and waits.
  int fill(int Value, unsigned Threads, const ptxguard_bounds *View = nullptr) {
    ptxguard_launch_config Config{{1, 1, 1}, {Threads, 1, 1}, 0,
                                  nullptr,   nullptr,         0};
    void *Parameters[] = {&Value, &Out};
    int Status = ptxguard_launch(Kernel, &Config, Parameters, View,
                                 View != nullptr, nullptr);
    return Status ? Status : GPU.CUDA.CtxSynchronize();
  }
  int element(unsigned Index) const {
    return reinterpret_cast<int *>(Out)[Index];
  }

  exec::Program Code =
      llvm::cantFail(exec::Program::compile(Fill, "default<O2>"));
  exec::Device GPU{Code};
  ptxguard_kernel *Kernel = nullptr;
  host::CUdeviceptr Out = 0;
};

TEST_F(Launch, RunsACorrectKernel) {
  EXPECT_EQ(fill(7, Elements), 0);
  EXPECT_EQ(element(Elements - 1), 7);
  EXPECT_EQ(takeFault(), nullptr);
}

TEST_F(Launch, ReturnsAFaultAsDataAndPrintsNothing) {
  testing::internal::CaptureStderr();
  EXPECT_EQ(fill(7, Elements + 1), 0);
  Fault F = takeFault();
  EXPECT_EQ(testing::internal::GetCapturedStderr() + GPU.Last.Output, "");
  ASSERT_NE(F, nullptr);
  EXPECT_THAT(F->report, HasSubstr("out-of-bounds global write of 4 bytes"));
  EXPECT_STREQ(F->cause, "out-of-bounds");
  EXPECT_STREQ(F->function, "fill");
  EXPECT_STREQ(F->object_kind, "argument");
  EXPECT_EQ(F->parameter, 1);
  EXPECT_EQ(F->argument, 2U);
  EXPECT_EQ(F->array, nullptr);
  EXPECT_FALSE(F->is_ambiguous);
  EXPECT_EQ(F->offset, 128);
  EXPECT_EQ(F->size, 128U);
  EXPECT_EQ(F->thread[0], Elements);
  EXPECT_EQ(F->block_dim[0], Elements + 1);
  EXPECT_FALSE(F->context_lost);
  EXPECT_EQ(takeFault(), nullptr);
}

TEST_F(Launch, KeepsToTheBoundsThatItIsGiven) {
  fill(1, Elements);
  ptxguard_bounds View{1, 0, Out + 4, 40};
  EXPECT_EQ(fill(2, 11, &View), 0);
  Fault F = takeFault();
  ASSERT_NE(F, nullptr);
  EXPECT_EQ(F->offset, -4);
  EXPECT_EQ(F->size, 40U);
  EXPECT_EQ(element(0), 1);
  EXPECT_EQ(element(10), 2);
}

TEST_F(Launch, ReportsAPlaceAgainOnlyOnceRearmed) {
  fill(1, Elements + 1);
  fill(2, Elements + 1);
  EXPECT_EQ(ptxguard_rearm(), 0);
  fill(3, Elements + 1);
  EXPECT_NE(takeFault(), nullptr);
  EXPECT_NE(takeFault(), nullptr);
  EXPECT_EQ(takeFault(), nullptr);
  EXPECT_EQ(element(0), 3);
}

TEST_F(Launch, LimitsOccupancyAndNeverRaisesIt) {
  int Many = 1000, One = 1;
  EXPECT_EQ(ptxguard_limit_occupancy(Kernel, 256, 0, &Many), 0);
  EXPECT_EQ(ptxguard_limit_occupancy(Kernel, 256, 0, &One), 0);
  EXPECT_GT(Many, 0);
  EXPECT_LT(Many, 1000);
  EXPECT_EQ(One, 1);
  EXPECT_NE(ptxguard_limit_occupancy(Kernel, 256, 0, nullptr), 0);
}

TEST_F(Launch, SaysWhyItFails) {
  EXPECT_NE(fill(1, 2048), 0);
  EXPECT_THAT(ptxguard_last_error(), HasSubstr("refused the launch"));
  ptxguard_kernel *None = Kernel;
  EXPECT_NE(ptxguard_kernel_open(nullptr, &None), 0);
  EXPECT_EQ(None, nullptr);
  EXPECT_NE(ptxguard_launch(Kernel, nullptr, nullptr, nullptr, 0, nullptr), 0);
  EXPECT_THAT(ptxguard_last_error(), HasSubstr("null"));
}

/// Launches `k(ptr)` on a device whose memory has run out since it was opened.
class StarvedLaunch : public testing::Test {
protected:
  int launch(const std::string &Body) {
    exec::Program Code = llvm::cantFail(
        exec::Program::compile("target triple = \"nvptx64-nvidia-cuda\"\n"
                               "define ptx_kernel void @k(ptr %p) {\n" +
                                   Body + "\nret void }",
                               "default<O2>", "static-pool=1M"));
    exec::Device GPU(Code);
    ptxguard_kernel *Kernel = nullptr;
    EXPECT_EQ(ptxguard_kernel_open(GPU.function("k"), &Kernel), 0);
    host::CUdeviceptr Memory = 0;
    EXPECT_EQ(GPU.CUDA.MemAlloc(&Memory, 16), 0);
    *reinterpret_cast<host::CUdeviceptr *>(Memory) = Memory + 8;

    host::standin::settings().MemoryBytes =
        host::standin::inventory().AllocatedBytes;
    void *Parameters[] = {&Memory};
    ptxguard_launch_config Config{{1, 1, 1}, {64, 1, 1}, 0,
                                  nullptr,   nullptr,    0};
    int Status =
        ptxguard_launch(Kernel, &Config, Parameters, nullptr, 0, &Lost);
    host::standin::settings() = {};
    EXPECT_EQ(GPU.CUDA.CtxSynchronize(), 0) << GPU.Last;
    ptxguard_kernel_close(Kernel);
    return Status;
  }

  int Lost = -1;
};

TEST_F(StarvedLaunch, SaysThatLoadedPointersGoUnchecked) {
  EXPECT_EQ(launch("store i32 1, ptr %p"), 0);
  EXPECT_EQ(Lost, 0);
  EXPECT_EQ(launch("%q = load ptr, ptr %p\nstore i32 1, ptr %q"), 0);
  EXPECT_EQ(Lost, PTXGUARD_LOST_LOADED_POINTERS);
  EXPECT_THAT(ptxguard_last_loss(), HasSubstr("the pointers that 'k' loads"));
}

TEST_F(StarvedLaunch, SaysThatThePoolIsTooSmall) {
  EXPECT_NE(launch(R"(%history = alloca [8192 x i32]
                      %at = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
                      %entry = getelementptr i32, ptr %history, i32 %at
                      store volatile i32 1, ptr %entry)"),
            0);
  EXPECT_THAT(ptxguard_last_error(), HasSubstr("the local arrays of k need"));
}

TEST(PooledLaunch, AFaultingThreadGivesBackItsSlot) {
  // All blocks but the last two fault, which is more than the pool holds.
  exec::Program Code = llvm::cantFail(exec::Program::compile(
      R"(target triple = "nvptx64-nvidia-cuda"
      define ptx_kernel void @recall(i32 %last, ptr %out) {
        %history = alloca [8192 x i32]
        %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
        %at = sub i32 %last, %block
        %entry = getelementptr i32, ptr %history, i32 %at
        store volatile i32 %block, ptr %entry
        atomicrmw add ptr %out, i32 1 monotonic
        ret void
      })",
      "default<O2>", "static-pool=2M"));
  exec::Device GPU(Code);
  ptxguard_kernel *Kernel = nullptr;
  ASSERT_EQ(ptxguard_kernel_open(GPU.function("recall"), &Kernel), 0);
  host::CUdeviceptr Out = 0;
  ASSERT_EQ(GPU.CUDA.MemAlloc(&Out, sizeof(int)), 0);
  int &Finished = *reinterpret_cast<int *>(Out) = 0;

  int Last = 8191 + 98;
  void *Parameters[] = {&Last, &Out};
  ptxguard_launch_config Config{{100, 1, 1}, {3, 1, 1}, 0, nullptr, nullptr, 0};
  EXPECT_EQ(ptxguard_launch(Kernel, &Config, Parameters, nullptr, 0, nullptr),
            0);
  EXPECT_EQ(GPU.CUDA.CtxSynchronize(), 0) << GPU.Last;
  Fault F = takeFault();
  ASSERT_NE(F, nullptr);
  EXPECT_STREQ(F->space, "local");
  EXPECT_FALSE(F->context_lost);
  EXPECT_EQ(Finished, 6);
  ptxguard_kernel_close(Kernel);
}

} // namespace
