//===- WaitingTest.cpp - Tests of which threads may be stopped alone ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Waits.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"
#include <gtest/gtest.h>

using namespace llvm;
using namespace ptxguard;

/// Whether \p Name is awaited, where a kernel `k` runs \p Body and a function
/// `f`, whose address is in a table, runs \p Pointed.
static bool isAwaited(const std::string &Body, const std::string &Pointed = "",
                      StringRef Name = "k") {
  LLVMContext C;
  SMDiagnostic Problem;
  std::unique_ptr<Module> M = parseAssemblyString(
      "declare i32 @cudaCGSynchronize(i64, i32)\n"
      "declare i32 @llvm.nvvm.barrier0.or(i32)\n"
      "declare i32 @elsewhere()\n"
      "@alias = alias void (ptr), ptr @f\n"
      "define ptx_kernel void @k(ptr %p, i1 %again, i32 %n) {\n"
      "br label %body\nbody:\n" +
          Body +
          "\nret void\n}\n@table = global ptr @f\n"
          "define void @f(ptr %p) {\n" +
          Pointed + "\nret void\n}",
      Problem, C);
  if (!M)
    report_fatal_error(Problem.getMessage());
  return findAwaitedFunctions({M->getFunction("k"), M->getFunction("f")})
      .contains(M->getFunction(Name));
}

static std::string repeatIf(const std::string &Condition) {
  return "br i1 " + Condition + ", label %body, label %done\ndone:\n";
}

static std::string ptx(const std::string &Text) {
  return "call void asm sideeffect \"" + Text + "\", \"l\"(ptr %p)";
}

TEST(Waiting, ABarrierOfTheWholeBlockDoesNotWaitForAThreadThatExits) {
  EXPECT_FALSE(isAwaited(ptx("bar.sync 0;")));
  EXPECT_FALSE(isAwaited("call i32 @llvm.nvvm.barrier0.or(i32 1)"));
  EXPECT_FALSE(
      isAwaited("call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)"));
}

TEST(Waiting, AnyOtherBarrierDoes) {
  EXPECT_TRUE(isAwaited(ptx("bar.sync 1, 64;")));
  EXPECT_TRUE(isAwaited("call void @llvm.nvvm.barrier.cluster.wait()"));
  EXPECT_TRUE(isAwaited("call i32 @cudaCGSynchronize(i64 0, i32 0)"));
}

TEST(Waiting, SoDoTheOperationsOfAWarpgroup) {
  for (const char *Text :
       {"mbarrier.arrive.shared.b64 _, [$0];", "wgmma.fence.sync.aligned;",
        "setmaxnreg.inc.sync.aligned.u32 232;"})
    EXPECT_TRUE(isAwaited(ptx(Text))) << Text;
  EXPECT_TRUE(isAwaited(
      "call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)"));
  EXPECT_TRUE(isAwaited("call void @llvm.nvvm.wgmma.fence.sync.aligned()"));
}

TEST(Waiting, APollWaitsOnlyIfItDecidesALoop) {
  for (std::string Poll :
       {"%v = load volatile i32, ptr %p",
        "%v = load atomic i32, ptr %p acquire, align 4",
        "%v = atomicrmw or ptr %p, i32 %n monotonic",
        R"(%r = cmpxchg ptr %p, i32 0, i32 1 monotonic monotonic
           %v = extractvalue {i32, i1} %r, 0)",
        "%v = call i32 @llvm.nvvm.atomic.cas.gen.i.cta(ptr %p, i32 %n, i32 %n)",
        R"(%v = call i32 asm "ld.acquire.gpu.u32 $0, [$1];", "=r,l"(ptr %p))",
        "%v = call i32 @elsewhere()"}) {
    Poll += "\n%seen = icmp ne i32 %v, %n\n";
    EXPECT_FALSE(isAwaited(Poll)) << Poll;
    EXPECT_FALSE(isAwaited(Poll + repeatIf("%again"))) << Poll;
    EXPECT_TRUE(isAwaited(Poll + repeatIf("%seen"))) << Poll;
  }
  EXPECT_FALSE(isAwaited("%v = load i1, ptr %p\n" + repeatIf("%v")));
  EXPECT_TRUE(isAwaited(
      ptx("L: ld.acquire.gpu.u32 v, [$0]; setp.eq.u32 g, v, 0; @g bra L;")));
}

TEST(Waiting, ALoopNeedsNoExitOfItsOwn) {
  std::string Poll = "%v = load volatile i1, ptr %p\n";
  EXPECT_TRUE(isAwaited(Poll + repeatIf("%v") + "br label %body\nnever:"));
  EXPECT_TRUE(isAwaited("br i1 %again, label %a, label %b\na:" + Poll +
                        "br i1 %v, label %b, label %done\n"
                        "b: br label %a\ndone:"));
  EXPECT_TRUE(isAwaited("call void @f(ptr %p)",
                        Poll + "br i1 %v, label %more, label %done\n"
                               "more: call void @f(ptr %p)\nret void\ndone:"));
}

TEST(Waiting, ARetryIsNoWaitIfSuccessEndsIt) {
  std::string Swap =
      "%old = phi i32 [0, %0], [%now, %body]\n"
      "%r = cmpxchg ptr %p, i32 %old, i32 %n monotonic monotonic\n"
      "%now = extractvalue {i32, i1} %r, 0\n";
  auto RepeatsIf = [&](const std::string &Condition) {
    return isAwaited(Swap + "%c = " + Condition + "\n" + repeatIf("%c"));
  };
  EXPECT_FALSE(RepeatsIf("icmp ne i32 %now, %old"));
  EXPECT_TRUE(RepeatsIf("icmp eq i32 %now, %old"));
  EXPECT_FALSE(RepeatsIf("icmp ne i32 %now, %n")) << "it stores that itself";
  EXPECT_TRUE(RepeatsIf("icmp ne i32 %now, 7"));
}

TEST(Waiting, DrawingTicketsIsNoWaitUnlessOneOfThemEndsTheLoop) {
  std::string Draw = "%t = atomicrmw add ptr %p, i32 1 monotonic\n"
                     "%below = icmp slt i32 %t, %n\n"
                     "%other = icmp ne i32 %t, 0\n";
  EXPECT_FALSE(isAwaited(Draw + repeatIf("%below")));
  EXPECT_TRUE(isAwaited(Draw + repeatIf("%other")));
}

TEST(Waiting, ThePoolsOwnPollsDoNotCount) {
  std::string Poll = "%v = load volatile i1, ptr %p, ";
  EXPECT_FALSE(isAwaited(Poll + "!ptxguard.internal !{}\n" + repeatIf("%v")));
  EXPECT_TRUE(isAwaited(Poll + "!nosanitize !{}\n" + repeatIf("%v")));
}

TEST(Waiting, AnAliasLeadsToItsFunction) {
  EXPECT_TRUE(isAwaited("call void @alias(ptr %p)", ptx("bar.sync 1, 64;")));
}

TEST(Waiting, ACallThroughAPointerMayReachAnyFunctionWhoseAddressIsTaken) {
  std::string Wait = ptx("bar.sync 1, 64;"), Call = "\ncall void %p(ptr %p)";
  EXPECT_TRUE(isAwaited(Call, Wait));
  EXPECT_FALSE(isAwaited("", Wait));
  EXPECT_TRUE(isAwaited(Wait + Call, "", "f"));
  EXPECT_FALSE(isAwaited(Wait, "", "f"));
}
