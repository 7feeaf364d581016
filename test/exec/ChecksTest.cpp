//===- ChecksTest.cpp - Each optimisation of checks, at its edge ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Random kernels meet these cases too, but some only once in thousands.
//
//===----------------------------------------------------------------------===//

#include "Executor/Executor.h"
#include "Random/Launchers.h"
#include "Random/Report.h"
#include <gtest/gtest.h>

using namespace llvm;
using namespace ptxguard::exec;

namespace {
class Checks : public testing::Test {
protected:
  /// \p Body has the 16 bytes of `@a`, the two indices in `@at`, and `%i`.
  void compile(const std::string &Body) {
    P = cantFail(Program::compile(R"(
      @a = addrspace(1) global [16 x i8] zeroinitializer, align 16
      @at = addrspace(1) global [2 x i64] zeroinitializer
      define ptx_kernel void @k(i64 %i) {
      entry:
        %p = getelementptr i8, ptr addrspace(1) @a, i64 %i
      )" + Body + "\nret void }",
                                  "ptxguard-check-bounds"));
  }

  bool remarked(StringRef Name) const {
    return any_of(P->remarks(),
                  [&](const Remark &R) { return R.Name == Name; });
  }

  /// "fine", or the size and offset of the access that was stopped.
  std::string run(int64_t I) {
    P->reset();
    Outcome Result = P->launch("k", {1, 1}, I);
    std::vector<random::Report> Reports = random::parseReports(Result.Output);
    if (Result.End == Outcome::AssertionFailed && Reports.size() == 1)
      return std::to_string(Reports[0].Bytes) + " at " +
             std::to_string(Reports[0].Offset);
    return Result.finished() ? "fine" : testing::PrintToString(Result);
  }

  std::optional<Program> P;
};
} // namespace

TEST_F(Checks, AnEarlierTestCoversOnlyItsOwnBytes) {
  compile(R"(
      store i16 1, ptr addrspace(1) %p, align 1
      br label %same
    same:
      store i8 2, ptr addrspace(1) %p
      br label %wider
    wider:
      store i32 3, ptr addrspace(1) %p, align 1
      br label %before
    before:
      %q = getelementptr i8, ptr addrspace(1) %p, i64 -1
      store i16 4, ptr addrspace(1) %q, align 1)");
  EXPECT_TRUE(remarked("Implied"));
  EXPECT_EQ(run(0), "2 at -1");
  EXPECT_EQ(run(1), "fine");
  EXPECT_EQ(run(12), "fine");
  EXPECT_EQ(run(13), "4 at 13");
}

TEST_F(Checks, TwoEarlierChecksCoverWhatLiesBetweenThem) {
  auto Compile = [&](const std::string &Distance) {
    compile(R"(
        store i8 1, ptr addrspace(1) %p
        br label %high
      high:
        %q = getelementptr i8, ptr addrspace(1) %p, i64 4
        store i8 2, ptr addrspace(1) %q
        br label %third
      third:
        %r = getelementptr i8, ptr addrspace(1) %p, i64 )" +
            Distance + "\nstore i16 3, ptr addrspace(1) %r, align 1");
  };
  Compile("3");
  EXPECT_TRUE(remarked("Implied"));
  EXPECT_EQ(run(11), "fine");
  Compile("4");
  EXPECT_EQ(run(11), "2 at 15");
}

TEST_F(Checks, UnsignedNeighboursShareACheckUnlessTheyCanWrap) {
  auto Compile = [&](const std::string &Mask) {
    compile(R"(
        %low = trunc i64 %i to i32
        %x = and i32 %low, )" +
            Mask + R"(
        %y = lshr i32 %low, 31
        %sum = add i32 %x, %y
        %next = add i32 %sum, 2
        %wide = zext i32 %sum to i64
        %wide.next = zext i32 %next to i64
        %q = getelementptr i8, ptr addrspace(1) @a, i64 %wide.next
        %r = getelementptr i8, ptr addrspace(1) @a, i64 %wide
        store i8 1, ptr addrspace(1) %q
        store i8 2, ptr addrspace(1) %r)");
  };
  Compile("255");
  EXPECT_TRUE(remarked("Merged"));
  EXPECT_EQ(run(13), "fine");
  EXPECT_EQ(run(14), "1 at 16");
  Compile("-1");
  EXPECT_EQ(run(-2), "1 at 4294967295");
}

TEST_F(Checks, AnUnsignedIndexThatWrapsInALoopIsStoppedWhereItLands) {
  compile(R"(
      %start = trunc i64 %i to i32
      br label %loop
    loop:
      %iteration = phi i32 [ 0, %entry ], [ %next, %loop ]
      %index = sub i32 %start, %iteration
      %offset = zext i32 %index to i64
      %q = getelementptr i8, ptr addrspace(1) @a, i64 %offset
      store i8 1, ptr addrspace(1) %q
      %next = add i32 %iteration, 1
      %more = icmp ne i32 %next, 5
      br i1 %more, label %loop, label %done
    done:)");
  EXPECT_TRUE(remarked("HoistedUnsigned"));
  EXPECT_EQ(run(4), "fine");
  EXPECT_EQ(run(15), "fine");
  EXPECT_EQ(run(16), "1 at 16");
  EXPECT_EQ(run(3), "1 at 4294967295");
}

TEST_F(Checks, AnIndexIsLoadedEarlyButNotAcrossAStoreToIt) {
  auto Compile = [&](const std::string &Stored) {
    compile(R"(
      %half = lshr i64 %i, 8
      %first = getelementptr i8, ptr addrspace(1) @a, i64 %half
      store i8 1, ptr addrspace(1) %first
      %slot = getelementptr i64, ptr addrspace(1) @at, i64 )" +
            Stored + R"(
      store i64 %i, ptr addrspace(1) %slot
      %j = load i64, ptr addrspace(1) @at
      %second = getelementptr i8, ptr addrspace(1) @a, i64 %j
      store i8 2, ptr addrspace(1) %second)");
  };
  Compile("1");
  EXPECT_TRUE(remarked("LoadedEarly"));
  EXPECT_EQ(run(16), "fine");

  Compile("0");
  EXPECT_EQ(run(15), "fine");
  EXPECT_EQ(P->global("a")->data()[15], 2);
  EXPECT_EQ(run(16), "1 at 16");
}

TEST_F(Checks, AnIndexIsNotLoadedBeforeTheCheckThatAlignsIt) {
  P = cantFail(Program::compile(R"(
    define ptx_kernel void @k(ptr %table, ptr %data) {
      %row = load i8, ptr %table
      %first = getelementptr i32, ptr %data, i8 %row
      %unused = load i32, ptr %first, align 4
      %index = load i32, ptr %data, align 4
      %second = getelementptr i8, ptr %table, i32 %index
      store i8 0, ptr %second
      ret void
    })",
                                "ptxguard-check-bounds"));
  EXPECT_TRUE(remarked("Batched"));
  auto Table = std::make_shared<Buffer>(1);
  auto Data = std::make_shared<Buffer>(4, 16, /*Skew=*/2);
  random::HostedLauncher Launcher(*P, "k", {}, {});
  Launcher.prepare({Table, Data});
  uint64_t Pointers[] = {Table->address(), Data->address()};
  Outcome Result = Launcher.launch({1, 1}, {&Pointers[0], &Pointers[1]});
  EXPECT_NE(Result.Output.find("misaligned global read"), std::string::npos)
      << Result;
}

TEST_F(Checks, ALoopWhoseReachOverflowsIsStoppedAtItsFirstBadIteration) {
  compile(R"(
      br label %loop
    loop:
      %iteration = phi i64 [ 0, %entry ], [ %next, %loop ]
      %offset = mul i64 %iteration, %i
      %q = getelementptr i8, ptr addrspace(1) @a, i64 %offset
      store i8 1, ptr addrspace(1) %q
      %next = add i64 %iteration, 1
      %more = icmp ne i64 %next, 5
      br i1 %more, label %loop, label %done
    done:)");
  EXPECT_TRUE(remarked("HoistedRange"));
  EXPECT_EQ(run(3), "fine");
  EXPECT_EQ(run(4), "1 at 16");
  EXPECT_EQ(run(-1), "1 at -1");
  // Four such steps lead back to the first byte.
  EXPECT_EQ(run(int64_t(1) << 62), "1 at 4611686018427387904");
}

TEST_F(Checks, AnExitTestProvesNothingOfAVariableThatWraps) {
  auto Compile = [&](const std::string &Step) {
    compile(R"(
        %low = trunc i64 %i to i32
        %start = and i32 %low, 15
        br label %loop
      loop:
        %j = phi i32 [ %start, %entry ], [ %next, %loop ]
        %q = getelementptr i8, ptr addrspace(1) @a, i32 %j
        store i8 1, ptr addrspace(1) %q
        %next = add i32 %j, )" +
            Step + R"(
        %more = icmp slt i32 %next, 16
        br i1 %more, label %loop, label %done
      done:)");
  };
  Compile("2147483632");
  EXPECT_TRUE(remarked("Proved"));
  EXPECT_EQ(run(15), "fine");

  Compile("2147483633");
  EXPECT_EQ(run(14), "fine");
  EXPECT_EQ(run(15), "1 at -2147483648");
}

TEST_F(Checks, APointerFromAnEarlierIterationKeepsTheBoundsOfThatIteration) {
  compile(R"(
      br label %loop
    loop:
      %bytes = phi i64 [ 16, %entry ], [ 4, %loop ]
      %previous = phi ptr [ undef, %entry ], [ %current, %loop ]
      %current = alloca i8, i64 %bytes
      %first = icmp eq i64 %bytes, 16
      %chosen = select i1 %first, ptr %current, ptr %previous
      %q = getelementptr i8, ptr %chosen, i64 %i
      store i8 1, ptr %q
      br i1 %first, label %loop, label %done
    done:)");
  EXPECT_EQ(run(15), "fine");
  EXPECT_EQ(run(16), "1 at 16");
}

TEST_F(Checks, AnIntegerThatMayLeadToAnotherObjectIsNoIndex) {
  for (std::string Step : {"select i1 %stays, i64 0, i64 %apart",
                           "freeze i64 %apart", "phi i64 [ %apart, %entry ]"}) {
    compile(R"(
        %from = ptrtoint ptr addrspace(1) %p to i64
        %apart = sub i64 ptrtoint (ptr addrspace(1) @at to i64), %from
        %stays = icmp eq i64 %i, 0
        br label %next
      next:
        %step = )" +
            Step + R"(
        %to = add i64 %from, %step
        %q = inttoptr i64 %to to ptr addrspace(1)
        store i8 7, ptr addrspace(1) %q)");
    EXPECT_EQ(run(1), "fine") << Step;
    EXPECT_EQ(P->global("at")->data()[0], 7) << Step;
  }
}
