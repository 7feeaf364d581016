//===- LocalsTest.cpp - Arrays mean the same in the pool ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Executor/Executor.h"
#include "ptxguard/abi/Manifest.h"
#include "llvm/Support/FormatVariadic.h"
#include <gtest/gtest.h>
#include <numeric>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::exec;

namespace {
class Locals : public testing::TestWithParam<std::tuple<const char *, bool>> {};
} // namespace

INSTANTIATE_TEST_SUITE_P(, Locals,
                         testing::Combine(testing::Values("default<O0>",
                                                          "default<O2>"),
                                          testing::Bool()));

TEST_P(Locals, GiveTheResultsOfLocalMemory) {
  auto [Pipeline, CheckBounds] = GetParam();
  Program Stock = cantFail(Program::compileFile("locals", "", "locals=off"));
  Program Pooled = cantFail(Program::compileFile(
      "locals", Pipeline,
      std::string("local-threshold=0;static-pool=256K;bounds=") +
          (CheckBounds ? "on" : "off")));

  constexpr unsigned Blocks = 3, Threads = 35;
  for (std::string Name :
       {"words", "bytes", "wideElements", "records", "punned", "bulk",
        "aligned", "disjointScopes", "nestedCalls", "mixedPointers",
        "linkedList", "throughIntegers", "byValue", "recursiveCallee",
        "escapingAndNot"}) {
    SCOPED_TRACE(Name += "Kernel");
    ASSERT_TRUE(Pooled.global(Name + "$manifest")
                    ->data<ABI::Manifest>()
                    ->Pool.FrameBytes);
    std::vector<unsigned> Expected(Blocks * Threads), Got(Blocks * Threads);
    ASSERT_TRUE(
        Stock.launch(Name, {Blocks, Threads}, Expected.data()).finished());
    Outcome Result = Pooled.launch(Name, {Blocks, Threads}, Got.data());
    ASSERT_TRUE(Result.finished()) << Result;
    EXPECT_EQ(Got, Expected);
  }

  // Only the array that is given to a weak function is contiguous.
  std::vector<std::string> Notes;
  for (const Diagnostic &D : Pooled.warnings())
    for (const Diagnostic::Note &Note : D.Notes)
      if (StringRef(Note.Message).contains("not interleaved"))
        Notes.push_back(D.Function);
  EXPECT_EQ(Notes, std::vector<std::string>{"escapingAndNotKernel"});
}

TEST(LocalsInIR, TakeEveryTypeAtEveryAlignment) {
  for (StringRef Type :
       {"i1", "i24", "half", "i48", "double", "ptr", "i128", "<3 x float>",
        "<8 x i8>", "<2 x ptr>", "<12 x i1>", "{i8, [3 x i16], i64}"})
    for (unsigned Offset : {1, 2, 4}) {
      std::string IR = formatv(R"(
        target triple = "nvptx64-nvidia-cuda"
        define ptx_kernel void @k(ptr %in, ptr %out) {{
          %a = alloca [64 x i8], align 16
          %p = getelementptr i8, ptr %a, i64 {1}
          call void @llvm.memset(ptr %a, i8 0, i64 64, i1 false)
          %v = load {0}, ptr %in
          store {0} %v, ptr %p, align {1}
          %w = load {0}, ptr %p, align {1}
          store {0} %w, ptr %out
          %image = getelementptr i8, ptr %out, i64 64
          call void @llvm.memcpy(ptr %image, ptr %a, i64 64, i1 false)
          ret void
        })",
                               Type, Offset);
      SCOPED_TRACE(IR);
      auto Run = [&](StringRef Pipeline) {
        Buffer In(64), Out(128);
        std::iota(In.data<uint8_t>(), In.data<uint8_t>() + 64, 1);
        std::fill_n(Out.data<uint8_t>(), 128, 0);
        Program P = cantFail(Program::compile(
            IR, Pipeline, "local-threshold=0;static-pool=64K"));
        Outcome Result = P.launch("k", {1, 1}, In.data(), Out.data());
        EXPECT_TRUE(Result.finished()) << Result;
        return std::vector(Out.data<uint8_t>(), Out.data<uint8_t>() + 128);
      };
      EXPECT_EQ(Run("ptxguard-promote-locals"), Run(""));
    }
}

TEST(LocalsInIR, KeepTheMeaningOfAtomics) {
  Program P = cantFail(Program::compile(
      R"(
    target triple = "nvptx64-nvidia-cuda"
    define ptx_kernel void @k(ptr %out, i32 %private) {
      %a = alloca [4 x i64]
      store [4 x i64] [i64 4294967295, i64 0, i64 0, i64 0], ptr %a
      %choice = trunc i32 %private to i1
      %p = select i1 %choice, ptr %a, ptr %out
      %old = atomicrmw add ptr %p, i64 1 monotonic
      %lost = cmpxchg ptr %p, i64 7, i64 9 monotonic monotonic
      %now = extractvalue {i64, i1} %lost, 0
      %twice = shl i64 %now, 1
      %won = cmpxchg ptr %p, i64 %now, i64 %twice monotonic monotonic
      %last = load i64, ptr %p
      store i64 %last, ptr %out
      ret void
    })",
      "ptxguard-promote-locals<local-threshold=0;static-pool=64K>"));
  uint64_t Out = 20;
  ASSERT_TRUE(P.launch("k", {1, 1}, &Out, 0).finished());
  EXPECT_EQ(Out, 42U);
  ASSERT_TRUE(P.launch("k", {1, 1}, &Out, 1).finished());
  EXPECT_EQ(Out, uint64_t(1) << 33);
}

TEST(LocalsInIR, ShareASpaceOnlyWhileItIsFree) {
  // Either of the later arrays can have the place of the first, but not both.
  Program P = cantFail(Program::compile(
      R"(
    declare void @llvm.lifetime.start.p0(i64, ptr)
    declare void @llvm.lifetime.end.p0(i64, ptr)
    define ptx_kernel void @k(ptr %out) {
      %first = alloca [64 x i8]
      %second = alloca [32 x i8]
      %third = alloca [16 x i8]
      call void @llvm.lifetime.start.p0(i64 -1, ptr %first)
      store i8 1, ptr %first
      call void @llvm.lifetime.end.p0(i64 -1, ptr %first)
      call void @llvm.lifetime.start.p0(i64 -1, ptr %second)
      call void @llvm.lifetime.start.p0(i64 -1, ptr %third)
      store i8 2, ptr %second
      store i8 3, ptr %third
      %kept = load i8, ptr %second
      store i8 %kept, ptr %out
      ret void
    })",
      "ptxguard-promote-locals<local-threshold=0;static-pool=64K>"));
  EXPECT_EQ(P.global("k$manifest")->data<ABI::Manifest>()->Pool.FrameBytes,
            64U + 16);
  uint8_t Out = 0;
  ASSERT_TRUE(P.launch("k", {1, 1}, &Out).finished());
  EXPECT_EQ(Out, 2);
}
