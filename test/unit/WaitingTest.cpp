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
  std::unique_ptr<Module> M =
      parseAssemblyString("declare i32 @cudaCGSynchronize(i64, i32)\n"
                          "define ptx_kernel void @k(ptr %p, i1 %again) {\n"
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

static std::string inLoop(const std::string &Body) {
  return Body + "\nbr i1 %again, label %body, label %done\ndone:";
}

static std::string ptx(const std::string &Text) {
  return "call void asm sideeffect \"" + Text + "\", \"l\"(ptr %p)";
}

TEST(Waiting, ABarrierOfTheWholeBlockDoesNotWaitForAThreadThatExits) {
  EXPECT_FALSE(isAwaited(ptx("bar.sync 0;")));
  EXPECT_FALSE(
      isAwaited("call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)"));
}

TEST(Waiting, AnyOtherBarrierDoes) {
  EXPECT_TRUE(isAwaited(ptx("bar.sync 1, 64;")));
  EXPECT_TRUE(isAwaited("call void @llvm.nvvm.barrier.cluster.wait()"));
  EXPECT_TRUE(isAwaited("call i32 @cudaCGSynchronize(i64 0, i32 0)"));
}

TEST(Waiting, APollWaitsOnlyInALoop) {
  for (const std::string &Poll : {std::string("load volatile i32, ptr %p"),
                                  ptx("ld.acquire.gpu.u32 v, [$0];")}) {
    EXPECT_FALSE(isAwaited(Poll)) << Poll;
    EXPECT_TRUE(isAwaited(inLoop(Poll))) << Poll;
  }
  EXPECT_FALSE(isAwaited(inLoop("load i32, ptr %p")));
  EXPECT_TRUE(isAwaited(
      ptx("L: ld.acquire.gpu.u32 v, [$0]; setp.eq.u32 g, v, 0; @g bra L;")));
}

TEST(Waiting, ACallThroughAPointerMayReachAnyFunctionWhoseAddressIsTaken) {
  std::string Wait = ptx("bar.sync 1, 64;"), Call = "\ncall void %p(ptr %p)";
  EXPECT_TRUE(isAwaited(Call, Wait));
  EXPECT_FALSE(isAwaited("", Wait));
  EXPECT_TRUE(isAwaited(Wait + Call, "", "f"));
  EXPECT_FALSE(isAwaited(Wait, "", "f"));
}
