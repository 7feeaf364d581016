//===- CheckPlanTest.cpp - Where the checks of a function go --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/CheckPlan.h"
#include "ParsedKernel.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/BasicAliasAnalysis.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/InstIterator.h"
#include <gtest/gtest.h>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static const char *const Parameters =
    "ptr %p, i64 %p.size, ptr %q, i64 %q.size, ptr noalias %apart, "
    "i64 %x, i64 %y, i64 %n, i32 %int, i1 %c";
static const char *const Globals = R"(
  @table = global [64 x i8] zeroinitializer
  @tile = internal addrspace(3) global i32 undef
  declare void @may_exit()
  declare void @returns() willreturn nounwind
)";
static const char *const Barrier =
    "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\n";

/// An access that needs a check is known by its address, `%NAME.at`.
static std::string address(const std::string &Name, const std::string &Object,
                           const std::string &Offset) {
  return "\n%" + Name + ".at = getelementptr i8, ptr " + Object + ", i64 " +
         Offset + "\n";
}

/// Loads eight bytes into `%NAME`.
static std::string load(const std::string &Name, const std::string &Object,
                        const std::string &Offset) {
  return address(Name, Object, Offset) + "%" + Name + " = load i64, ptr %" +
         Name + ".at\n";
}

/// The accesses of \p K, with the bounds that their addresses spell out.
static std::vector<BoundedAccess> accessesOf(ParsedKernel &K) {
  std::vector<BoundedAccess> All;
  for (Instruction &I : instructions(K.F))
    for (const Access &A : describeAccesses(I).Known) {
      if (!A.address()->getName().ends_with(".at"))
        continue;
      Value *Object = cast<User>(A.address())->getOperand(0);
      Value *Offset = cast<User>(A.address())->getOperand(1);
      Value *Size = Object == K["table"]
                        ? ConstantInt::get(Offset->getType(), 64)
                        : K[Object->getName().str() + ".size"];
      All.push_back({A, {Offset, Size, Object}, A.Size.Count});
    }
  return All;
}

static std::string describe(const SCEV *S) {
  std::string Text;
  raw_string_ostream(Text) << *S;
  return Text;
}

static std::string describe(const Check &C) {
  std::string Text = "[";
  for (Check::Member Each : C.Members)
    Text += Each.Of->A.address()->getName().drop_back(3).str() + " ";
  Text += itostr(C.Begin) + ".." + itostr(C.End);
  if (C.First)
    Text += " from " + describe(C.First);
  if (C.Step)
    Text += " by " + describe(C.Step) + " more " + describe(C.LaterIterations);
  if (C.Index)
    Text += " int";
  if (C.Copies > 1)
    Text += " copies " + utostr(C.Copies);
  return Text + "]";
}

/// Each batch as `BLOCK: [ACCESS... BEGIN..END]...`, and what moves up to it.
static std::string plan(const std::string &Body) {
  ParsedKernel K(Parameters, Body, Globals);
  TargetLibraryInfoImpl Library(K.F.getParent()->getTargetTriple());
  TargetLibraryInfo TLI(Library);
  AssumptionCache Assumptions(K.F);
  ScalarEvolution SE(K.F, TLI, Assumptions, K.DT, K.Loops);
  BasicAAResult BasicAA(K.F.getDataLayout(), K.F, TLI, Assumptions, &K.DT);
  AAResults AA(TLI);
  AA.addAAResult(BasicAA);
  FunctionAnalyses Analyses{K.DT, K.Loops, SE, AA};

  std::vector<BoundedAccess> Accesses = accessesOf(K);
  std::vector<Batch> Batches = planChecks(Accesses, Analyses);
  planDeferrals(Batches, Accesses, Analyses);

  std::vector<std::string> Lines;
  for (const Batch &B : Batches) {
    std::string Text = B.Before->getParent()->getName().str() + ":";
    for (const Check &C : B.Checks)
      Text += " " + describe(C);
    for (Instruction *I : B.Moved)
      Text += " moves " + I->getName().str();
    Lines.push_back(Text + (B.IsDeferred ? " deferred" : ""));
  }
  return join(Lines, "; ");
}

TEST(CheckPlan, AccessesAtConstantDistancesShareACheck) {
  EXPECT_EQ(plan("%after = add i64 %x, 16\n%before = add i64 %x, -8" +
                 load("a", "%p", "%x") + load("b", "%p", "%after") +
                 load("d", "%p", "%before")),
            "entry: [a b d -8..24]");
}

TEST(CheckPlan, OthersShareOnlyTheBranch) {
  const char *Apart = "entry: [a 0..8] [b 0..8]";
  EXPECT_EQ(plan(load("a", "%p", "%x") + load("b", "%p", "%y")), Apart);
  EXPECT_EQ(plan(load("a", "%p", "%x") + load("b", "%q", "%x")), Apart);
  EXPECT_EQ(plan(load("a", "%p", "0") + load("b", "%p", "134217727")),
            "entry: [a b 0..134217735]");
  EXPECT_EQ(plan(load("a", "%p", "0") + load("b", "%p", "134217728")), Apart);
}

TEST(CheckPlan, ALengthThatVariesIsNeitherMergedNorImplied) {
  std::string Fill =
      address("b", "%p", "0") +
      "call void @llvm.memset.p0.i64(ptr %b.at, i8 0, i64 %n, i1 false)\n";
  EXPECT_EQ(plan(load("a", "%p", "0") + Fill), "entry: [a 0..8] [b 0..0]");
  EXPECT_EQ(plan(load("a", "%p", "0") + Barrier + Fill),
            "entry: [a 0..8]; entry: [b 0..0]");
}

TEST(CheckPlan, NothingIsCheckedAheadOfABarrierOrOfAPossibleExit) {
  auto Across = [](const std::string &Between) {
    return plan(load("a", "%p", "0") + Between + load("b", "%p", "8"));
  };
  for (const char *Harmless :
       {"call void @returns()",
        R"(call void asm sideeffect "membar.gl;", ""())"})
    EXPECT_EQ(Across(Harmless), "entry: [a b 0..16]") << Harmless;
  for (const char *End :
       {Barrier, "call void @may_exit()", "call void %q()",
        "call void @llvm.trap()", R"(call void asm sideeffect "exit;", ""())"})
    EXPECT_EQ(Across(End), "entry: [a 0..8]; entry: [b 0..8]") << End;
  EXPECT_EQ(Across("br i1 %c, label %out, label %on\nout: ret void\non:"),
            "entry: [a 0..8]; on: [b 0..8]");
}

TEST(CheckPlan, ACheckImpliesLaterOnesWithinItsBytes) {
  auto Then = [](const std::string &Object, const std::string &Offset) {
    return plan(load("a", "%p", "8") + load("b", "%p", "24") + Barrier +
                load("d", Object, Offset));
  };
  std::string First = "entry: [a b 0..24]", Both = First + "; entry: [d 0..8]";
  EXPECT_EQ(Then("%p", "7"), Both);
  EXPECT_EQ(Then("%p", "8"), First);
  EXPECT_EQ(Then("%p", "24"), First);
  EXPECT_EQ(Then("%p", "25"), Both);
  EXPECT_EQ(Then("%q", "8"), Both);
}

TEST(CheckPlan, ACheckThatMayNotHaveRunImpliesNothing) {
  EXPECT_EQ(plan("br i1 %c, label %then, label %after\nthen:" +
                 load("a", "%p", "%x") +
                 "br label %after\nafter:" + load("b", "%p", "%x")),
            "then: [a 0..8]; after: [b 0..8]");
}

TEST(CheckPlan, ACheckThatCannotFailIsDropped) {
  auto Of = [](const std::string &Offset) {
    return plan("%o = " + Offset + load("a", "@table", "%o"));
  };
  EXPECT_EQ(Of("and i64 %x, 56"), "");
  EXPECT_EQ(Of("and i64 %x, 57"), "entry: [a 0..8]");
  EXPECT_EQ(Of("ashr i64 %x, 61"), "entry: [a 0..8]");
}

TEST(CheckPlan, AnOffsetMovesUpUnlessItCouldTrap) {
  auto Of = [](const std::string &Offset) {
    return plan(load("a", "%p", "%x") + "%o = " + Offset +
                load("b", "%q", "%o"));
  };
  EXPECT_EQ(Of("mul i64 %x, %y"), "entry: [a 0..8] [b 0..8] moves o");
  EXPECT_EQ(Of("udiv i64 %x, %y"), "entry: [a 0..8]; entry: [b 0..8]");
}

TEST(CheckPlan, AnIndexIsNotLoadedBeforeItsOwnCheck) {
  EXPECT_EQ(plan(load("a", "%p", "%x") + load("i", "%q", "%y") +
                 load("b", "%p", "%i")),
            "entry: [a 0..8] [i 0..8]; entry: [b 0..8]");
}

TEST(CheckPlan, AnIndexIsLoadedEarlyOnlyPastWritesToOtherMemory) {
  auto Past = [](const std::string &Between, const std::string &Load = "load") {
    return plan(load("a", "%p", "%x") + Between + "\n%i = " + Load +
                " i64, ptr %q" + load("b", "%p", "%i"));
  };
  const char *Separate = "entry: [a 0..8]; entry: [b 0..8]";
  for (const char *Elsewhere :
       {"", "store i32 0, ptr %apart", "store i32 0, ptr addrspace(3) @tile",
        "atomicrmw add ptr %apart, i32 1 monotonic"})
    EXPECT_EQ(Past(Elsewhere), "entry: [a 0..8] [b 0..8] moves i") << Elsewhere;
  for (const char *Obstacle :
       {"store i32 0, ptr %p", "store volatile i32 0, ptr %apart",
        "atomicrmw add ptr %apart, i32 1 acquire", "fence acquire",
        "call void @returns()"})
    EXPECT_EQ(Past(Obstacle), Separate) << Obstacle;
  EXPECT_EQ(Past("", "load volatile"), Separate);
}

TEST(CheckPlan, ABatchHasAtMostEightChecks) {
  std::string Body, Expected = "entry:";
  for (int64_t N = 0; N < 9; ++N) {
    Body += load("a" + itostr(N), "%p", itostr(N << 32));
    Expected += (N == 8 ? "; entry: [a" : " [a") + itostr(N) + " 0..8]";
  }
  EXPECT_EQ(plan(Body), Expected);
}

/// `for (i = 0; i != 800; i += 8) Body`, where \p Body ends in \p Latch.
static std::string loop(const std::string &Body,
                        const std::string &Latch = "loop") {
  return "br label %loop\nloop:\n%i = phi i64 [0, %entry], [%next, %" + Latch +
         "]\n" + Body + R"(
         %next = add i64 %i, 8
         %again = icmp ne i64 %next, 800
         br i1 %again, label %loop, label %done
         done:)";
}

TEST(LoopChecks, AWalkIsCheckedOnceBeforeItsLoop) {
  EXPECT_EQ(plan(loop(load("a", "%p", "%i"))),
            "entry: [a 0..8 from 0 by 8 more 99]");
  EXPECT_EQ(plan(loop("%o = sub i64 %x, %i" + load("a", "%p", "%o"))),
            "entry: [a 0..8 from %x by -8 more 99]");
  EXPECT_EQ(plan(loop(load("a", "%p", "%x"))), "entry: [a 0..8 from %x]");
}

TEST(LoopChecks, AnAccessThatSomeIterationSkipsIsCheckedInPlace) {
  EXPECT_EQ(plan(loop("br i1 %c, label %then, label %latch\nthen:" +
                          load("a", "%p", "%i") + "br label %latch\nlatch:",
                      "latch")),
            "then: [a 0..8]");
  EXPECT_EQ(plan(loop("br i1 %c, label %done, label %latch\nlatch:" +
                          load("a", "%p", "%x"),
                      "latch")),
            "latch: [a 0..8]");
}

TEST(LoopChecks, ALoopThatMayEndEarlyHoistsOnlyWhatItsFirstIterationChecks) {
  auto Search = [](const std::string &Offset) {
    return plan(loop(load("a", "%p", Offset) +
                         "%found = icmp eq i64 %a, 0\n"
                         "br i1 %found, label %done, label %latch\nlatch:",
                     "latch"));
  };
  EXPECT_EQ(Search("%i"), "loop: [a 0..8]");
  EXPECT_EQ(Search("%x"), "entry: [a 0..8 from %x]");
}

TEST(LoopChecks, ACallThatMayNotReturnKeepsChecksInTheLoop) {
  EXPECT_EQ(plan(loop(load("a", "%p", "%i") + "call void @may_exit()")),
            "loop: [a 0..8]");
  EXPECT_EQ(plan(loop(load("a", "%p", "%i") + "call void @returns()")),
            "entry: [a 0..8 from 0 by 8 more 99]");
}

TEST(LoopChecks, BoundsThatChangeKeepChecksInTheLoop) {
  std::string Object = "%r = load ptr, ptr %p\n";
  std::string Size = "%r.size = load i64, ptr %q\n";
  std::string Access = load("a", "%r", "%i");
  EXPECT_EQ(plan(Object + Size + loop(Access)),
            "entry: [a 0..8 from 0 by 8 more 99]");
  EXPECT_EQ(plan(Object + loop(Size + Access)), "loop: [a 0..8]");
  EXPECT_EQ(plan(Size + loop(Object + Access)), "loop: [a 0..8]");
}

TEST(LoopChecks, ACheckLeavesOuterLoopsUntilItWalks) {
  auto Nest = [](const std::string &Offset) {
    return plan(loop(R"(br label %inner
                        inner: %j = phi i64 [0, %loop], [%j.next, %inner])" +
                         load("a", "%p", Offset) + R"(
                        %j.next = add i64 %j, 1
                        %more = icmp ne i64 %j.next, %n
                        br i1 %more, label %inner, label %latch
                        latch:)",
                     "latch"));
  };
  EXPECT_EQ(Nest("%x"), "entry: [a 0..8 from %x]");
  EXPECT_EQ(Nest("%i"), "entry: [a 0..8 from 0 by 8 more 99]");
  EXPECT_EQ(Nest("%j"), "loop: [a 0..8 from 0 by 1 more (-1 + %n)]");
}

/// Loads `p[int + Distance]`, with an index of 32 bits that grows by 8.
static std::string loadByInt(const std::string &Name, int Distance) {
  return "%" + Name + ".short = trunc i64 %i to i32\n%" + Name +
         ".moved = add i32 %" + Name + ".short, " + itostr(Distance) + "\n%" +
         Name + ".index = add i32 %" + Name + ".moved, %int\n%" + Name +
         ".wide = sext i32 %" + Name + ".index to i64\n%" + Name +
         ".offset = mul i64 %" + Name + ".wide, 8" +
         load(Name, "%p", "%" + Name + ".offset");
}

TEST(LoopChecks, AnIntIndexIsCheckedForOverflowToo) {
  EXPECT_EQ(plan(loop(loadByInt("a", 0))),
            "entry: [a 0..8 from (8 * (sext i32 %int to i64))<nsw> by 64 more "
            "99 int]");
}

TEST(LoopChecks, UnrolledCopiesThatTakeTurnsAreOneWalk) {
  EXPECT_EQ(plan(loop(loadByInt("a", 0) + loadByInt("b", 4))),
            "entry: [a 0..8 from (8 * (sext i32 %int to i64))<nsw> by 32 more "
            "199 int copies 2]");
  EXPECT_EQ(StringRef(plan(loop(loadByInt("a", 0) + loadByInt("b", 3))))
                .count("by 64 more 99 int]"),
            2U);
}

/// A loop that gathers `p[q[i]]`, and does \p Rest.
static std::string gather(const std::string &Rest) {
  std::string Whole =
      plan(loop(load("index", "%q", "%i") + load("a", "%p", "%index") + Rest));
  StringRef InLoop = Whole;
  InLoop.consume_front("entry: [index 0..8 from 0 by 8 more 99]; ");
  return InLoop.str();
}

TEST(DeferredCheck, ALoopThatOnlyComputesFaultsAsItEnds) {
  EXPECT_EQ(gather("%square = mul i64 %a, %a"), "loop: [a 0..8] deferred");
}

TEST(DeferredCheck, NothingMayComeOfTheWrongValue) {
  for (const char *Effect :
       {"store i64 %a, ptr %apart", "udiv i64 1, %a", "call void @returns()",
        "load i64, ptr %apart", Barrier})
    EXPECT_EQ(gather(Effect), "loop: [a 0..8]") << Effect;
  EXPECT_EQ(gather(load("b", "%q", "%a")), "loop: [a 0..8]; loop: [b 0..8]");
}

TEST(DeferredCheck, TheWrongValueMayNotKeepTheLoopGoing) {
  EXPECT_EQ(plan("br label %loop\nloop: %i = phi i64 [0, %entry], [%a, %loop]" +
                 load("a", "%p", "%i") + R"(
                 %again = icmp ne i64 %a, -1
                 br i1 %again, label %loop, label %done
                 done:)"),
            "loop: [a 0..8]");
}

TEST(DeferredCheck, OnlyASmallLoadOfDataFromAParameterCanBeSentAway) {
  auto Of = [](const std::string &Type, const std::string &Object = "%p") {
    return plan(loop("%o = xor i64 %i, %x" + address("a", Object, "%o") +
                     "load " + Type + ", ptr %a.at, align 8"));
  };
  EXPECT_EQ(Of("[32 x i8]"), "loop: [a 0..32] deferred");
  EXPECT_EQ(Of("[33 x i8]"), "loop: [a 0..33]");
  EXPECT_EQ(Of("ptr"), "loop: [a 0..8]");
  EXPECT_EQ(Of("volatile i64"), "loop: [a 0..8]");
  EXPECT_EQ(Of("i64", "@table"), "loop: [a 0..8]");
}
