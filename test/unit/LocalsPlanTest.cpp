//===- LocalsPlanTest.cpp - Which local objects move, and where to --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Locals/Plan.h"
#include "Locals/Promotion.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"
#include <gtest/gtest.h>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::locals;

namespace {
class LocalsPlan : public testing::Test {
protected:
  /// Plans the kernel @k of \p IR.
  KernelPlan plan(const std::string &IR, uint64_t Threshold = 1000) {
    SMDiagnostic Problem;
    M = parseAssemblyString("target triple = \"nvptx64-nvidia-cuda\"\n" + IR,
                            Problem, Context);
    if (!M)
      report_fatal_error(Problem.getMessage());
    Frames Known;
    return planKernel(*M->getFunction("k"), Known, Threshold);
  }

  /// Plans a kernel that has the array %a, the pointer %p and then \p Body.
  KernelPlan planBody(const std::string &Body) {
    return plan(R"(
      @text = constant [6 x i8] c"%-8s\0A\00"
      @number = constant [4 x i8] c"%p\0A\00"
      declare void @unknown(ptr)
      declare i32 @cudaCGSynchronize(i64, i32)
      declare i32 @vprintf(ptr, ptr)
      define ptx_kernel void @k(ptr %p) {
        %a = alloca [2000 x i8]
        %slot = alloca ptr
        br label %body
      body:
      )" + Body +
                "\nret void }");
  }

  /// "NAME@OFFSET ...", with a ! after what is contiguous.
  static std::string moves(const KernelPlan &Plan) {
    std::string Text;
    for (const Move &M : Plan.Moves)
      Text += (Text.empty() ? "" : " ") + M.Object.Alloca->getName().str() +
              "@" + std::to_string(M.Offset) + (M.Escape ? "!" : "");
    return Text;
  }

  LLVMContext Context;
  std::unique_ptr<Module> M;
};
} // namespace

TEST_F(LocalsPlan, MovesTheFewestObjects) {
  KernelPlan Plan = plan(R"(define ptx_kernel void @k() {
    %a = alloca [400 x i8]
    %b = alloca [800 x i8]
    %c = alloca [500 x i8]
    ret void })");
  EXPECT_EQ(moves(Plan), "b@0");
  EXPECT_EQ(Plan.BytesBefore, 1700U);
  EXPECT_EQ(Plan.BytesAfter, 900U);
}

TEST_F(LocalsPlan, AddsFramesAlongCallsButNotAcrossThem) {
  const char *IR = R"(
    define void @left() { %l = alloca [640 x i8]
      ret void }
    define void @right() { %r = alloca [608 x i8]
      ret void }
    define ptx_kernel void @k() { %own = alloca [512 x i8]
      call void @left()
      call void @right()
      ret void })";
  EXPECT_EQ(moves(plan(IR, 1152)), "");
  KernelPlan All = plan(IR, 0);
  EXPECT_EQ(moves(All), "l@0 r@0 own@640");
  EXPECT_EQ(All.pooledBytes(), 1152U);
  // Both chains pass through the kernel's array, though it is the smallest.
  EXPECT_EQ(moves(plan(IR, 1000)), "own@0");
}

TEST_F(LocalsPlan, PrefersTwoLargeObjectsToManySharedOnes) {
  EXPECT_EQ(moves(plan(R"(
    define void @left() { %l = alloca [900 x i8]
      ret void }
    define void @right() { %r = alloca [900 x i8]
      ret void }
    define ptx_kernel void @k() {
      %a = alloca [100 x i8]
      %b = alloca [100 x i8]
      %c = alloca [100 x i8]
      %d = alloca [100 x i8]
      call void @left()
      call void @right()
      ret void })")),
            "r@0 l@0");
}

TEST_F(LocalsPlan, LimitsRegistersUnlessACalleeCouldNeedMore) {
  EXPECT_TRUE(
      planBody("call i32 @vprintf(ptr @number, ptr %p)").LimitsRegisters);
  EXPECT_FALSE(planBody("call void @unknown(ptr %p)").LimitsRegisters);
}

TEST_F(LocalsPlan, SharesSpaceBetweenDisjointLifetimes) {
  KernelPlan Plan = plan(R"(
    declare void @llvm.lifetime.start.p0(i64, ptr)
    declare void @llvm.lifetime.end.p0(i64, ptr)
    define ptx_kernel void @k() {
    %a = alloca [4000 x i8]
    %b = alloca [3000 x i8]
    %c = alloca [2000 x i8]
    call void @llvm.lifetime.start.p0(i64 -1, ptr %c)
    call void @llvm.lifetime.start.p0(i64 -1, ptr %a)
    call void @llvm.lifetime.end.p0(i64 -1, ptr %a)
    call void @llvm.lifetime.start.p0(i64 -1, ptr %b)
    call void @llvm.lifetime.end.p0(i64 -1, ptr %b)
    call void @llvm.lifetime.end.p0(i64 -1, ptr %c)
    ret void })");
  EXPECT_EQ(moves(Plan), "a@0 b@0 c@4000");
  EXPECT_EQ(Plan.BytesBefore, 6000U);
  EXPECT_EQ(Plan.pooledBytes(), 6000U);
}

TEST_F(LocalsPlan, LeavesSmallObjectsNextToOneThatMustStay) {
  KernelPlan Plan = plan(R"(define ptx_kernel void @k() {
    %pinned = alloca [9000 x i8]
    %large = alloca [5000 x i8]
    %small = alloca [100 x i8]
    %local = addrspacecast ptr %pinned to ptr addrspace(5)
    ret void })");
  EXPECT_EQ(moves(Plan), "large@0");
  ASSERT_EQ(Plan.Refusals.size(), 1U);
  EXPECT_EQ(Plan.Refusals[0].Why, Obstacle::LocalAddress);
}

TEST_F(LocalsPlan, InterleavesUnlessUnseenCodeCanReachTheObject) {
  const std::string InSlot = "store ptr %a, ptr %slot\n";
  const std::pair<std::string, bool> Escapes[] = {
      {"call void @unknown(ptr %a)", true},
      {"call void @unknown(ptr %p)", false},
      {"call void %p(ptr %a)", true},
      {InSlot + "call void @unknown(ptr %slot)", true},
      {InSlot + "call void @unknown(ptr %p)", false},
      {"store ptr %a, ptr %p", false},
      {"store ptr %a, ptr %p\n call void @unknown(ptr null)", true},
      {InSlot + "call void @llvm.memcpy(ptr %p, ptr %slot, i64 8, i1 false)\n"
                "call void @unknown(ptr null)",
       true},
      {InSlot + "call i32 @vprintf(ptr @text, ptr %slot)", true},
      {InSlot + "call i32 @vprintf(ptr @number, ptr %slot)", false},
      {R"(call void asm "st.u8 [$0], 1;", "l"(ptr %a))", true},
      {R"(call i64 asm "add.u64 $0, $1, 4;", "=l,l"(ptr %a))", false},
      {R"(%i = call i64 asm "add.u64 $0, $1, 4;", "=l,l"(ptr %a)
          call void asm "st.u8 [$0], 1;", "l"(i64 %i))",
       true},
  };
  for (const auto &[Body, Escaped] : Escapes)
    EXPECT_EQ(moves(planBody(Body)), Escaped ? "a@0!" : "a@0") << Body;
}

TEST_F(LocalsPlan, TestsTheTagOnlyWhereBothKindsOfAddressArrive) {
  const std::pair<const char *, Pointing> Loads[] = {
      {"%q = getelementptr i8, ptr %a, i64 4", Pointing::Always},
      {"%q = getelementptr i8, ptr %p, i64 4", Pointing::Never},
      {"%q = select i1 poison, ptr %a, ptr null", Pointing::Always},
      {"%q = select i1 poison, ptr %a, ptr %p", Pointing::Sometimes},
      {"store ptr %a, ptr %slot\n %q = load ptr, ptr %slot", Pointing::Always},
      {"store ptr %a, ptr %slot\n store i64 64, ptr %slot\n"
       "%q = load ptr, ptr %slot",
       Pointing::Sometimes},
      {"store ptr %a, ptr %p\n %q = load ptr, ptr %p", Pointing::Sometimes},
      {"%i = ptrtoint ptr %a to i64\n %q = inttoptr i64 %i to ptr",
       Pointing::Sometimes},
  };
  for (auto [Body, Expected] : Loads) {
    KernelPlan Plan = planBody(std::string(Body) + "\n load i8, ptr %q");
    EXPECT_EQ(Plan.Accesses.empty() ? Pointing::Never
                                    : Plan.Accesses.back().Operands[0],
              Expected)
        << Body;
  }
}

TEST_F(LocalsPlan, TellsPollingFromOtherLoopsWithAtomics) {
  const std::pair<const char *, bool> Waits[] = {
      {"%v = load volatile i32, ptr %p", true},
      {"%v = atomicrmw add ptr %p, i32 0 monotonic", true},
      {"%v = load i32, ptr %p", false},
      {R"(%v = call i32 asm "ld.cv.u32 $0, [$1];", "=r,l"(ptr %p))", true},
      {R"(%v = call i32 asm "ld.volatile.u32 $0, [flag];", "=r"())", true},
      {R"(%v = call i32 asm "ld.nc.u32 $0, [$1];", "=r,l"(ptr %p))", false},
      {"%v = load volatile i32, ptr %a", false},
      {"%v = atomicrmw add ptr %p, i32 1 monotonic\n store i32 1, ptr %p",
       false},
      {"%turn = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()\n"
       "%r = cmpxchg ptr %p, i32 %turn, i32 1 monotonic monotonic\n"
       "%v = extractvalue {i32, i1} %r, 0",
       true},
      {"%r = cmpxchg ptr %p, i32 0, i32 1 monotonic monotonic\n"
       "%v = extractvalue {i32, i1} %r, 0",
       false},
  };
  for (auto [Body, Expected] : Waits)
    EXPECT_EQ(planBody(std::string(Body) + R"(
      %again = icmp ne i32 %v, 0
      br i1 %again, label %body, label %done
      done:)")
                  .BlocksMayWait,
              Expected)
        << Body;
  EXPECT_TRUE(
      planBody("call void @llvm.nvvm.barrier.cluster.wait()").BlocksMayWait);
  EXPECT_TRUE(
      planBody("call i32 @cudaCGSynchronize(i64 0, i32 0)").BlocksMayWait);
  EXPECT_TRUE(planBody(R"(call void asm "L: ld.acquire.gpu.u32 v, [$0];
                            setp.eq.u32 g, v, 0; @g bra L;", "l"(ptr %p))")
                  .BlocksMayWait);
}

TEST_F(LocalsPlan, SizesTheStaticPoolForOneBlock) {
  auto StaticMiB = [&](uint64_t FrameKiB, const std::string &Attribute = "") {
    KernelPlan Plan =
        plan("define ptx_kernel void @k() " + Attribute + "{ alloca [" +
             std::to_string(FrameKiB << 10) + " x i8]\n ret void }");
    return chooseStaticPages(Plan, 0) * ABI::PageBytes >> 20;
  };
  EXPECT_EQ(StaticMiB(4), 32U);
  EXPECT_EQ(StaticMiB(100), 100U);
  EXPECT_EQ(StaticMiB(100, R"("nvvm.maxntid"="32,16")"), 50U);
  EXPECT_EQ(StaticMiB(1024), 256U);
  EXPECT_EQ(StaticMiB(16 << 10), 512U);
  EXPECT_EQ(StaticMiB(64 << 10), 32U);
}
