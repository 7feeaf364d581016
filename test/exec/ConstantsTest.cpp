//===- ConstantsTest.cpp - Running with moved constants -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Executor/Device.h"
#include "host/core/Runtime.h"
#include "ptxguard/abi/LargeArguments.h"
#include <gtest/gtest.h>
#include <numeric>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::exec;

static std::vector<int> valuesOf(const Buffer &B) {
  return B.contents<int>().vec();
}

static void countUp(MutableArrayRef<int> Table) {
  std::iota(Table.begin(), Table.end(), 0);
}

namespace {
/// A `Curve` of the kernels, after its tag.
struct CurveCopy {
  uint64_t Tag = ABI::CopyTag;
  int *Out;
  int Entry[10000];

  explicit CurveCopy(const Buffer &Result) : Out(Result.data<int>()) {
    countUp(Entry);
  }
};

class MovedConstants : public testing::TestWithParam<const char *> {
protected:
  Program P =
      cantFail(Program::compileFile("constants", GetParam(), "locals=off"));
};
} // namespace

INSTANTIATE_TEST_SUITE_P(Levels, MovedConstants,
                         testing::Values("default<O0>", "default<O2>"));

TEST_P(MovedConstants, AreReadByNameByCallAndByPointer) {
  countUp(P.global("big")->contents<int>());
  Buffer Out(12 * sizeof(int));
  Outcome Result = P.launch("tables", {1, 4}, Out.data());
  ASSERT_TRUE(Result.finished()) << Result;
  EXPECT_EQ(valuesOf(Out), (std::vector<int>{19999, 0, 100, 19998, -2, -2,
                                             19997, 2, 102, 19996, -4, -4}));
}

TEST_P(MovedConstants, AnArgumentIsReadFromItsCopy) {
  Buffer Out(3 * sizeof(int));
  CurveCopy Copy(Out);
  Outcome Result = P.launch("reads", {1, 3}, &Copy.Out);
  ASSERT_TRUE(Result.finished()) << Result;
  EXPECT_EQ(valuesOf(Out), (std::vector<int>{9999, 9998, 9997}));
}

TEST_P(MovedConstants, EachThreadWritesItsOwnArgument) {
  Buffer Out(4 * sizeof(int));
  CurveCopy Copy(Out);
  Outcome Result = P.launch("writes", {1, 4}, &Copy.Out);
  ASSERT_TRUE(Result.finished()) << Result;
  EXPECT_EQ(valuesOf(Out), (std::vector<int>{19997, 19998, 19999, 20000}));
  EXPECT_EQ(Copy.Entry[9998], 9998);
}

TEST_P(MovedConstants, ALaunchWithoutACopyIsRefused) {
  Buffer Out(sizeof(int));
  *Out.data<int>() = 7;
  CurveCopy Copy(Out);
  Copy.Tag = 0;
  Outcome Result = P.launch("reads", {2, 32}, &Copy.Out);
  EXPECT_EQ(Result.End, Outcome::AssertionFailed) << Result;
  EXPECT_EQ(*Out.data<int>(), 7);
}

TEST_P(MovedConstants, TheRuntimeGivesEachLaunchAndGraphItsCopy) {
  const host::TestDriver &CUDA = Device::CUDA;
  Device GPU(P);
  host::Runtime Guard(CUDA, {});
  host::Kernel *K = nullptr;
  host::CUstream Stream = nullptr;
  ASSERT_FALSE(Guard.openKernel(GPU.function("reads"), K));
  ASSERT_FALSE(CUDA.StreamCreate(&Stream, host::cu::StreamNonBlocking));
  Buffer Out(3 * sizeof(int));
  host::standin::adopt(Out.data(), Out.size());
  CurveCopy Curve(Out);
  auto Write = [&](int Index, int Value) {
    Curve.Out = Out.data<int>() + Index;
    Curve.Entry[9999] = Value;
    void *Parameters[] = {static_cast<void *>(&Curve.Out)};
    host::LaunchConfig Config{{{1, 1, 1}, {1, 1, 1}, 0}, Stream, nullptr, 0};
    EXPECT_FALSE(Guard.launch(*K, Config, Parameters).Status);
  };

  host::CUgraph Graph = nullptr;
  host::CUgraphExec Instance = nullptr;
  ASSERT_FALSE(CUDA.StreamBeginCapture(Stream, 0));
  Write(0, 10);
  ASSERT_FALSE(CUDA.StreamEndCapture(Stream, &Graph));
  ASSERT_FALSE(CUDA.GraphInstantiate(&Instance, Graph, 0));
  ASSERT_FALSE(CUDA.GraphDestroy(Graph));
  Write(1, 20);
  Write(2, 30);
  ASSERT_FALSE(CUDA.GraphLaunch(Instance, Stream));
  ASSERT_FALSE(CUDA.StreamSynchronize(Stream)) << GPU.Last;
  EXPECT_EQ(valuesOf(Out), (std::vector<int>{10, 20, 30}));
  EXPECT_FALSE(CUDA.GraphExecDestroy(Instance));
  host::destroy(K);
}

TEST(TypedConstants, MixWithThoseThatStay) {
  Program P = cantFail(Program::compile(R"(
    target triple = "nvptx64-nvidia-cuda"
    @big = addrspace(4) externally_initialized global [20000 x i32] zeroinitializer
    @small = addrspace(4) constant [4 x i32] [i32 -1, i32 -2, i32 -3, i32 -4]

    define internal ptr addrspace(4) @at(ptr addrspace(4) %table, i32 %i) {
      %p = getelementptr i32, ptr addrspace(4) %table, i32 %i
      ret ptr addrspace(4) %p
    }

    define ptx_kernel void @k(ptr %out) {
      %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      %odd = trunc i32 %i to i1
      %table = select i1 %odd, ptr addrspace(4) @small,
          ptr addrspace(4) getelementptr (i32, ptr addrspace(4) @big, i32 50)
      %p = call ptr addrspace(4) @at(ptr addrspace(4) %table, i32 %i)
      %x = load i32, ptr addrspace(4) %p
      %slot = getelementptr i32, ptr %out, i32 %i
      store i32 %x, ptr %slot
      ret void
    })",
                                        "ptxguard-demote-constants"));
  ASSERT_EQ(P.warnings().size(), 1U);
  countUp(P.global("big")->contents<int>());
  Buffer Out(4 * sizeof(int));
  Outcome Result = P.launch("k", {1, 4}, Out.data());
  ASSERT_TRUE(Result.finished()) << Result;
  EXPECT_EQ(valuesOf(Out), (std::vector<int>{50, -2, 52, -4}));
}
