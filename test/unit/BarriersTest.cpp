//===- BarriersTest.cpp - Every condition round every operation -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ptxguard/Passes.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"
#include <gtest/gtest.h>

using namespace llvm;
using namespace ptxguard;

namespace {
/// The largest group in which a condition is uniform, or that an operation
/// needs.
enum Scope { Thread, HalfWarp, Warp, Block, Grid };

struct Snippet {
  const char *Name;
  Scope Group;
  /// Each condition defines %c.
  const char *Code;
};

void PrintTo(const Snippet &S, std::ostream *Out) { // NOLINT: GoogleTest's name
  *Out << S.Name;
}

constexpr Snippet Conditions[] = {
    {"Argument", Grid, "%c = icmp eq i32 %n, 0"},
    {"BlockWidth", Grid, "%c = icmp ult i32 %width, %n"},
    {"FixedAddress", Grid, "%c = load i1, ptr %p"},
    {"BlockIndex", Block, "%c = icmp ult i32 %block, %n"},
    {"BlockAddress", Block,
     "%a = getelementptr i8, ptr %p, i32 %block\n %c = load i1, ptr %a"},
    {"BlockStart", Block, "%s = sub i32 %i, %x\n %c = icmp ult i32 %s, %n"},
    {"BarrierVote", Block,
     "%w = zext i1 %mine to i32\n %v = call i32 @llvm.nvvm.barrier0.or(i32 "
     "%w)\n"
     "%c = icmp ne i32 %v, 0"},
    {"FirstWarp", Warp, "%c = icmp ult i32 %x, 32"},
    {"LaterWarps", Warp, "%c = icmp ugt i32 %x, 31"},
    {"WarpIndex", Warp, "%w = sdiv i32 %i, 32\n %c = icmp slt i32 %w, %n"},
    {"WarpStart", Warp, "%w = and i32 %i, -32\n %c = icmp eq i32 %w, %n"},
    {"Row", Warp,
     "%y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()\n %c = icmp eq i32 %y, 0"},
    {"WarpVote", Warp,
     "%c = call i1 @llvm.nvvm.vote.any.sync(i32 -1, i1 %mine)"},
    {"Broadcast", Warp,
     "%b = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %i, i32 0, i32 "
     "31)\n"
     "%c = icmp eq i32 %b, %n"},
    {"HalfWarpIndex", HalfWarp,
     "%h = lshr i32 %i, 4\n %c = icmp eq i32 %h, %n"},
    {"ShiftedRange", HalfWarp,
     "%s = add i32 %x, -16\n %c = icmp ult i32 %s, 48"},
    {"OddThreads", Thread, "%c = trunc i32 %x to i1"},
    {"InRange", Thread, "%c = icmp slt i32 %i, %n"},
    {"OwnData", Thread, "%c = xor i1 %mine, true"},
    {"Ticket", Thread,
     "%t = atomicrmw add ptr %p, i32 1 monotonic\n %c = icmp eq i32 %t, 0"},
};

constexpr Snippet Operations[] = {
    {"SyncThreads", Block,
     "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)"},
    {"OldSyncThreads", Block, "call void @llvm.nvvm.barrier0()"},
    {"OldCount", Block, "call i32 @llvm.nvvm.barrier0.popc(i32 1)"},
    {"OldNumbered", Block, "call void @llvm.nvvm.bar.sync(i32 1)"},
    {"BarrierInPTX", Block,
     R"(call void asm sideeffect "barrier.sync 0;", ""())"},
    {"ReductionInPTX", Block,
     R"(call i32 asm sideeffect "{ .reg .pred p; bar.red.popc.u32 $0, 0, p; }", "=r"())"},
    {"Cluster", Block, "call void @llvm.nvvm.barrier.cluster.wait()"},
    {"Counted", Warp,
     "call void @llvm.nvvm.barrier.cta.sync.count(i32 1, i32 32)"},
    {"SyncWarp", Warp, "call void @llvm.nvvm.bar.warp.sync(i32 -1)"},
    {"Ballot", Warp, "call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 true)"},
    {"Shuffle", Warp,
     "call i32 @llvm.nvvm.shfl.sync.down.i32(i32 -1, i32 1, i32 1, i32 31)"},
    {"NVVMShuffle", Warp,
     "call {i32, i1} @llvm.nvvm.shfl.sync.i32(i32 -1, i32 2, i32 1, i32 1, i32 "
     "31)"},
    {"VoteInPTX", Warp,
     R"(call i32 asm sideeffect "vote.sync.ballot.b32 $0, 1, $1;", "=r,r"(i32 -1))"},
    {"HalfWarp", HalfWarp,
     "%first = and i32 %x, 16\n %mask = shl i32 65535, %first\n"
     "call void @llvm.nvvm.bar.warp.sync(i32 %mask)"},
    {"GridSync", Grid, "call i32 @cudaCGSynchronize(i64 0, i32 0)"},
};

constexpr StringLiteral Prologue = R"(
  target triple = "nvptx64-nvidia-cuda"
  declare i32 @cudaCGSynchronize(i64, i32)
  declare void @llvm.nvvm.barrier0()
  declare i32 @llvm.nvvm.barrier0.or(i32)
  declare i32 @llvm.nvvm.barrier0.popc(i32)
  declare void @llvm.nvvm.bar.sync(i32)
  declare {i32, i1} @llvm.nvvm.shfl.sync.i32(i32, i32, i32, i32, i32)
  define ptx_kernel void @kernel(ptr %p, i32 %n) {
    %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
    %width = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
    %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
    %start = mul i32 %block, %width
    %i = add i32 %start, %x
    %own = getelementptr i8, ptr %p, i32 %i
    %mine = load i1, ptr %own
)";

/// Ways for the condition {0} to control the operation {1}.
constexpr const char *Layouts[] = {
    // An if statement.
    R"({0}
       br i1 %c, label %then, label %end
     then:
       {1}
       br label %end
     end:
       store i8 0, ptr %p
       ret void
     })",
    // A loop.
    R"({0}
       br label %loop
     loop:
       {1}
       br i1 %c, label %loop, label %end
     end:
       store i8 0, ptr %p
       ret void
     })",
    // An if statement in a callee, which is given the condition in memory.
    R"(%slot = alloca i1
       {0}
       store i1 %c, ptr %slot
       call void @callee(ptr %slot, i32 %x)
       store i8 0, ptr %p
       ret void
     }
     define void @callee(ptr %slot, i32 %x) noinline optnone {{
       %c = load i1, ptr %slot
       br i1 %c, label %then, label %end
     then:
       {1}
       br label %end
     end:
       ret void
     })",
};

class Barriers : public testing::TestWithParam<Snippet> {};
} // namespace

/// The warnings about \p Text, which must come out of the pass as it went in.
static std::vector<Warning> warningsOf(const std::string &Text) {
  LLVMContext Context;
  SMDiagnostic Problem;
  std::unique_ptr<Module> M = parseAssemblyString(Text, Problem, Context);
  if (!M) {
    ADD_FAILURE() << Problem.getMessage().str();
    return {};
  }
  std::vector<Warning> Found;
  Options Opts;
  Opts.OnDiagnostic = [&](const Diagnostic &D) { Found.push_back(D.Id); };
  std::string Before = formatv("{0}", *M);
  ModuleAnalysisManager Analyses;
  CheckBarriersPass(Opts).run(*M, Analyses);
  EXPECT_EQ(Before, formatv("{0}", *M).str());
  return Found;
}

TEST_P(Barriers, WarnsWhereTheConditionIsUniformInTooSmallAGroup) {
  const Snippet &Op = GetParam();
  for (const Snippet &Condition : Conditions) {
    std::vector<Warning> Expected;
    if (Condition.Group == Block && Op.Group == Grid)
      Expected = {Warning::UnevenGridSync};
    else if (Condition.Group < Op.Group)
      Expected = {Op.Group > Warp || StringRef(Op.Name) == "Counted"
                      ? Warning::DivergentBarrier
                      : Warning::DivergentWarpOp};
    for (const char *Layout : Layouts) {
      std::string Body = formatv(Layout, Condition.Code, Op.Code);
      EXPECT_EQ(warningsOf(Prologue.str() + Body), Expected)
          << Condition.Name << ":\n"
          << Body;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Barriers, testing::ValuesIn(Operations),
                         testing::PrintToStringParamName());
