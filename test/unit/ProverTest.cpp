//===- ProverTest.cpp - Which bytes an access can reach -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Prove/Footprints.h"
#include "ParsedKernel.h"
#include "llvm/ADT/StringExtras.h"
#include <gtest/gtest.h>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;
using ABI::Op;

static const char *const Parameters = "i32 %n, i32 %m, ptr %p, ptr %q, i1 %c";
static const char *const Globals = R"(
  @tile = internal addrspace(3) global [256 x i32] undef
  @dynamic = external addrspace(3) global [0 x i32]
  define void @callee(ptr %x) { ret void }
)";

static std::string describe(const Range &R) {
  if (R.isEmpty())
    return "none";
  return (R.hasLow() ? itostr(R.Low) : "") + ".." +
         (R.hasHigh() ? itostr(R.High) : "");
}

namespace {
/// The forms and facts of a kernel, as text.
class Algebra {
public:
  explicit Algebra(const std::string &Body)
      : K(Parameters, Body, Globals), Sources(K.F),
        Forms(Sources, K.F.getDataLayout()), Facts(Forms, K.DT) {}

  /// The form of an integer or of a pointer's offset, then what it needs.
  std::string form(StringRef Name = "x") {
    LinearForm Form = Forms.of({K[Name], K[Name]->getType()->isPointerTy()});
    std::string Text = spell(Form);
    for (LinearForm::Need N : Form.Needs)
      Text +=
          (N.IsSigned ? ", signed " : ", unsigned ") + N.Of->getName().str();
    return Text;
  }

  /// The forms that are at most zero in \p Block, latest first.
  std::string facts(StringRef Block) {
    std::vector<std::string> All;
    for (const Fact *F = Facts.at(cast<BasicBlock>(K[Block])); F; F = F->Outer)
      All.push_back(spell(F->Form));
    return join(All, "; ");
  }

  bool isLaunchConstant(StringRef Name) {
    return Forms.isLaunchConstant(Forms.of(K[Name]).Terms.front().Atom);
  }

private:
  std::string spell(const LinearForm &Form) {
    std::vector<std::string> Terms;
    for (LinearForm::Term T : Form.Terms)
      Terms.push_back(Forms.atom(T.Atom).getPointer()->getName().str() +
                      (T.Factor == 1 ? "" : "*" + itostr(T.Factor)));
    sort(Terms);
    if (Form.Constant || Terms.empty())
      Terms.push_back(itostr(Form.Constant));
    return join(Terms, " + ");
  }

  ParsedKernel K;
  Origins Sources;
  LinearForms Forms;
  Conditions Facts;
};

struct Launch {
  int64_t Grid = 1, Block = 1, N = 0, M = 0;
};

/// What is proved of a kernel's last access.
class Proof {
public:
  explicit Proof(const std::string &Body)
      : K(Parameters, Body, Globals), Analysis(K.F, K.DT, K.Loops) {}

  const InstructionRanges &last() const { return Analysis.Instructions.back(); }

  /// The first and the last byte that it may reach in \p L.
  std::string bytes(Launch L) const {
    std::vector<Range> Results;
    for (const ABI::Step &S : Analysis.program().steps()) {
      auto Field = ABI::ShapeField(S.Immediate);
      if (S.Operation == Op::Argument)
        Results.push_back(Range::of(S.Parameter ? L.M : L.N));
      else if (S.Operation == Op::Shape)
        Results.push_back(
            Range::of(Field == ABI::ShapeField::GridX ? L.Grid : L.Block));
      else if (S.Operation == Op::Index)
        Results.push_back(Range::between(
            0, (Field == ABI::ShapeField::GridX ? L.Grid : L.Block) - 1));
      else
        Results.push_back(evaluate(S, Results.data()));
    }
    const AccessRange &A = last().Accesses.front();
    return describe(Results[A.Offsets] + Range::between(A.Begin, A.End - 1));
  }

  ParsedKernel K;
  FootprintAnalysis Analysis;
};
} // namespace

static std::string form(const std::string &Body) {
  return Algebra(Body).form();
}

/// Runs \p Then in a block `then` if \p Comparison holds, and joins in `after`.
static std::string when(const std::string &Comparison,
                        const std::string &Then = "") {
  return "%holds = " + Comparison +
         "\nbr i1 %holds, label %then, label %otherwise\nthen:\n" + Then +
         "\nbr label %after\notherwise:\nbr label %after\nafter:\n";
}

/// Writes `p[Index]`, where p is an array of bytes, so that bytes are indices.
static std::string write(const std::string &Index) {
  return "\n%at = getelementptr i8, ptr %p, i32 " + Index +
         "\nstore i8 0, ptr %at\n";
}

static std::string writeTile(const std::string &Index) {
  return "\n%at = getelementptr i32, ptr addrspace(3) @tile, i32 " + Index +
         "\nstore i32 0, ptr addrspace(3) %at\n";
}

/// `i = Start; do { Body; next = Next; } while (Comparison)`
static std::string loop(const std::string &Start, const std::string &Next,
                        const std::string &Comparison,
                        const std::string &Body = write("%i")) {
  return "br label %loop\nloop:\n%i = phi i32 [" + Start +
         ", %entry], [%next, %loop]\n" + Body + "\n%next = " + Next +
         "\n%again = icmp " + Comparison +
         "\nbr i1 %again, label %loop, label %done\ndone:\n";
}

/// What an `int` that may have wrapped reaches.
static const char *const AnyInt = "-2147483648..2147483647";
/// Nothing is known.
static const char *const Anywhere = "..";

TEST(LinearForms, ArithmeticByConstantsIsTakenApart) {
  EXPECT_EQ(form("%a = shl i32 %n, 3\n%b = mul i32 %m, -5\n"
                 "%d = sub i32 %a, %b\n%x = add i32 %d, 7"),
            "m*5 + n*8 + 7");
  EXPECT_EQ(form("%x = xor i32 %n, -1"), "n*-1 + -1");
  EXPECT_EQ(form("%a = add i32 %n, 2\n%x = sub i32 %a, %n"), "2");
  EXPECT_EQ(form("%x = or disjoint i32 %n, 1"), "n + 1");
}

TEST(LinearForms, AnythingElseIsAnAtom) {
  for (const char *Operation :
       {"or i32 %n, 1", "xor i32 %n, 1", "mul i32 %n, %m", "shl i32 %n, %m",
        "shl i32 %n, 32"})
    EXPECT_EQ(form(std::string("%x = ") + Operation), "x") << Operation;
}

TEST(LinearForms, WideningNeedsNoWrapWhateverTheFlagsSay) {
  std::string Sum = "%a = add nsw nuw i32 %n, 1\n";
  EXPECT_EQ(form(Sum + "%x = sext i32 %a to i64"), "n + 1, signed a");
  EXPECT_EQ(form(Sum + "%x = zext i32 %a to i64"), "n + 1, unsigned a");
  EXPECT_EQ(form(Sum + "%x = trunc i32 %a to i16"), "n + 1");
}

TEST(LinearForms, AFactorThatIsTooLargeMakesAnAtom) {
  std::string Wide = "%w = load i64, ptr %p\n%a = shl i64 %w, 31\n";
  EXPECT_EQ(form(Wide + "%x = shl i64 %a, 30"), "w*2305843009213693952");
  EXPECT_EQ(form(Wide + "%x = shl i64 %a, 31"), "x");
  EXPECT_EQ(form(Wide + "%x = shl i64 %a, 40"), "x");
}

TEST(LinearForms, ARegisterReadTwiceIsOneAtomButMemoryIsNot) {
  EXPECT_EQ(form("%a = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n"
                 "%x = sub i32 %tid, %a"),
            "0");
  EXPECT_EQ(form("%a = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()\n"
                 "%x = sub i32 %tid, %a"),
            "a*-1 + tid");
  EXPECT_EQ(form("%a = load i32, ptr %p\n%b = load i32, ptr %p\n"
                 "%x = sub i32 %a, %b"),
            "a + b*-1");
}

TEST(LinearForms, AnAddressIsItsOffsetFromItsRoot) {
  EXPECT_EQ(Algebra("").form("p"), "0");
  EXPECT_EQ(form("%x = getelementptr { i64, [5 x i16] }, ptr %p, "
                 "i32 %n, i32 1, i32 %m"),
            "m*2 + n*24 + 8, signed n, signed m");
  EXPECT_EQ(form("%x = call ptr @llvm.ptrmask.p0.i64(ptr %p, i64 -16)"), "x");
}

TEST(LinearForms, LaunchConstantsAreMadeOfArgumentsAndTheShape) {
  Algebra A("%area = mul i32 %n, %ntid\n%read = load i32, ptr %p");
  EXPECT_TRUE(A.isLaunchConstant("area"));
  for (const char *Name : {"tid", "gid.first", "read"})
    EXPECT_FALSE(A.isLaunchConstant(Name)) << Name;
}

TEST(Conditions, EachSideOfABranchKnowsItsOwnAndTheJoinNothing) {
  Algebra A(when("icmp slt i32 %tid, %n"));
  EXPECT_EQ(A.facts("then"), "n*-1 + tid + 1");
  EXPECT_EQ(A.facts("otherwise"), "n + tid*-1");
  EXPECT_EQ(A.facts("after"), "");
}

TEST(Conditions, EqualityAndUnsignedComparisonsLimitBothEnds) {
  EXPECT_EQ(Algebra(when("icmp eq i32 %n, 5")).facts("then"),
            "n*-1 + 5; n + -5");
  EXPECT_EQ(Algebra(when("icmp ule i32 %n, 5")).facts("then"), "n*-1; n + -5");
}

TEST(Conditions, OnlyATrueAndOrAFalseOrTellsOfItsParts) {
  std::string Parts = "%a = icmp sle i32 %n, 0\n%b = icmp sle i32 %m, 0\n";
  Algebra And(Parts + when("select i1 %a, i1 %b, i1 false"));
  EXPECT_EQ(And.facts("then"), "m; n");
  EXPECT_EQ(And.facts("otherwise"), "");
  Algebra Or(Parts + when("or i1 %a, %b"));
  EXPECT_EQ(Or.facts("then"), "");
  EXPECT_EQ(Or.facts("otherwise"), "m*-1 + 1; n*-1 + 1");
  EXPECT_EQ(Algebra(Parts + when("xor i1 %a, true")).facts("otherwise"), "n");
}

TEST(Conditions, WhatIsBelowAMinimumIsBelowBothOperands) {
  auto Facts = [](const std::string &Extreme, const std::string &Relation) {
    return Algebra("%e = call i32 @llvm." + Extreme + ".i32(i32 %n, i32 %m)\n" +
                   when("icmp " + Relation + " i32 %tid, %e"))
        .facts("then");
  };
  EXPECT_EQ(Facts("smin", "sle"), "e*-1 + tid; m*-1 + tid; n*-1 + tid");
  EXPECT_EQ(Facts("smax", "sge"), "e + tid*-1; m + tid*-1; n + tid*-1");
  EXPECT_EQ(Facts("smax", "sle"), "e*-1 + tid");
  EXPECT_EQ(Facts("umin", "sle"), "e*-1 + tid");
}

TEST(Conditions, AFlagTellsOfTheOnlyTestThatSetsItButNotInALaterIteration) {
  Algebra A(R"(br i1 %c, label %loop, label %done
               loop:
               %i = phi i32 [0, %entry], [%next, %latch]
               %was = phi i1 [false, %entry], [%is, %latch]
               br i1 %was, label %stale, label %latch
               stale: br label %latch
               latch:
               %is = icmp sle i32 %i, %n
               %next = add i32 %i, 1
               br i1 poison, label %loop, label %done
               done:
               %last = phi i1 [false, %entry], [%is, %latch]
               br i1 %last, label %set, label %unset
               set: ret void
               unset:)");
  EXPECT_EQ(A.facts("stale"), A.facts("loop"));
  EXPECT_EQ(A.facts("set"), "i + n*-1");
  EXPECT_EQ(A.facts("unset"), "");
}

TEST(Conditions, ABlockWithASecondWayInKnowsNothing) {
  Algebra A(R"(%holds = icmp sle i32 %n, 0
               br i1 %holds, label %then, label %around
               around: br label %then
               then:)");
  EXPECT_EQ(A.facts("around"), "n*-1 + 1");
  EXPECT_EQ(A.facts("then"), "");
}

TEST(RangeProgram, SharesStepsAndFoldsConstants) {
  RangeProgram P;
  StepId N = P.argument({0, 0}, 32);
  EXPECT_EQ(P.add(N, 4), P.add(P.argument({0, 0}, 32), 4));
  for (StepId Other :
       {P.argument({1, 0}, 32), P.argument({0, 4}, 32), P.argument({0, 0}, 16)})
    EXPECT_NE(N, Other);
  EXPECT_EQ(P.scale(P.constant(6), 7), P.constant(42));
  EXPECT_TRUE(P.dependsOnLaunch(P.add(N, 4)));
  EXPECT_FALSE(P.dependsOnLaunch(P.between(P.constant(0), P.constant(9))));
}

TEST(RangeProgram, AsksAboutAWrapOnlyIfSomeLaunchHasOne) {
  RangeProgram P;
  StepId Grid = P.shape(ABI::ShapeField::GridX), More = P.add(Grid, 1);
  EXPECT_EQ(describe(P.widest(Grid)), "1..2147483647");
  EXPECT_EQ(P.unary(Op::Signed, Grid, 32), Grid);
  EXPECT_EQ(describe(P.widest(P.unary(Op::Signed, More, 32))), AnyInt);
  EXPECT_EQ(P.unary(Op::Unsigned, More, 32), More);
}

TEST(RangeProgram, ANegativeFactorSwapsTheEnds) {
  RangeProgram P;
  StepId Negated = P.scale(P.unary(Op::AtMost, P.argument({0, 0}, 32)), -4);
  EXPECT_TRUE(P.hasLow(Negated));
  EXPECT_FALSE(P.hasHigh(Negated));
}

TEST(RangeProgram, AFullProgramKnowsNothingNew) {
  RangeProgram P;
  for (int64_t Value = 1; Value <= UINT16_MAX; ++Value)
    ASSERT_EQ(P.constant(Value), Value);
  EXPECT_EQ(P.constant(0), RangeProgram::Any);
  EXPECT_EQ(P.steps().size(), 65536U);
  EXPECT_EQ(P.constant(7), 7);
}

TEST(IndexRanges, AGuardCutsOffAGridThatWasRoundedUp) {
  EXPECT_EQ(Proof(write("%gid")).bytes({4, 32}), "0..127");
  Proof Below(when("icmp slt i32 %gid, %n", write("%gid")));
  EXPECT_EQ(Below.bytes({4, 32, 100}), "0..99");
  EXPECT_EQ(Below.bytes({4, 32, 500}), "0..127");
  EXPECT_EQ(Below.bytes({4, 32, 0}), "none");
  EXPECT_EQ(
      Proof(when("icmp sle i32 %gid, %n", write("%gid"))).bytes({4, 32, 100}),
      "0..100");
}

TEST(IndexRanges, AnAbsoluteValueCanBeNegative) {
  Proof Absolute("%x = call i32 @llvm.abs.i32(i32 %n, i1 false)" + write("%x"));
  EXPECT_EQ(Absolute.bytes({1, 1, -7}), "7..7");
  EXPECT_EQ(Absolute.bytes({1, 1, INT32_MIN}).front(), '-');
}

TEST(IndexRanges, ACounterThatWrapsCountsNothing) {
  Proof P(R"(
    br label %loop
  loop:
    %i = phi i32 [0, %entry], [%next, %after]
    %j = phi i32 [0, %entry], [%more, %after]
  )" + when("icmp ult i32 %i, 64", write("%j")) +
          R"(
    %next = add i32 %i, 268435457
    %more = add i32 %j, 1
    %again = icmp ne i32 %next, %n
    br i1 %again, label %loop, label %done
  done:
  )");
  EXPECT_EQ(P.bytes({1, 1, 0x10000011}), AnyInt);
}

TEST(IndexRanges, AGuardDoesNotHoldBackAnIndexThatOverflows) {
  Proof P(when("icmp slt i32 %gid, %n", write("%gid")));
  EXPECT_EQ(P.bytes({1 << 21, 1024, 100}), "0..99");
  EXPECT_EQ(P.bytes({(1 << 21) + 1, 1024, 100}), Anywhere);
}

TEST(IndexRanges, AComparisonThatOverflowsSaysNothing) {
  Proof P("%sum = add nsw i32 %tid, %m\n" +
          when("icmp slt i32 %sum, %n", write("%tid")));
  EXPECT_EQ(P.bytes({1, 32, INT32_MAX - 21, INT32_MAX - 31}), "0..9");
  EXPECT_EQ(P.bytes({1, 32, INT32_MAX - 21, INT32_MAX - 30}), "0..31");
}

TEST(IndexRanges, ANegativeLimitIsHugeWhenUnsigned) {
  Proof P("%x = sub i32 %tid, 4\n" + when("icmp ult i32 %x, %n", write("%x")));
  EXPECT_EQ(P.bytes({1, 32, 10}), "0..9");
  EXPECT_EQ(P.bytes({1, 32, -1}), "-4..27");
}

TEST(IndexRanges, AnInequalityOnlyTrimsAnEnd) {
  Proof P(when("icmp ne i32 %tid, %n", write("%tid")));
  EXPECT_EQ(P.bytes({1, 32, 0}), "1..31");
  EXPECT_EQ(P.bytes({1, 32, 31}), "0..30");
  EXPECT_EQ(P.bytes({1, 32, 1}), "0..31");
  EXPECT_EQ(P.bytes({1, 32, 30}), "0..31");
}

TEST(IndexRanges, OperationsLimitData) {
  auto Of = [](const std::string &Operation, int64_t N = 10) {
    return Proof("%d = load i32, ptr %q\n%x = " + Operation + write("%x"))
        .bytes({1, 32, N});
  };
  EXPECT_EQ(Of("add i32 %d, 0"), AnyInt);
  EXPECT_EQ(Of("and i32 %d, 12"), "0..12");
  EXPECT_EQ(Of("urem i32 %d, %n"), "0..9");
  EXPECT_EQ(Of("srem i32 %d, %n"), "-9..9");
  EXPECT_EQ(Of("srem i32 %d, %n", 0), AnyInt);
  EXPECT_EQ(Of("lshr i32 %d, 28"), "0..15");
  EXPECT_EQ(Of("ashr i32 %d, 28"), "-8..7");
  EXPECT_EQ(Of("call i32 @llvm.umin.i32(i32 %d, i32 %n)"), "0..10");
  EXPECT_EQ(Of("call i32 @llvm.smin.i32(i32 %d, i32 %n)"), "-2147483648..10");
  EXPECT_EQ(Of("sdiv i32 %tid, %n"), "0..3");
  EXPECT_EQ(Of("xor i32 %tid, 32"), "0..63");
}

TEST(IndexRanges, EachArmOfASelectKnowsTheCondition) {
  Proof P("%fits = icmp slt i32 %tid, %n\n"
          "%x = select i1 %fits, i32 %tid, i32 -1" +
          write("%x"));
  EXPECT_EQ(P.bytes({1, 32, 10}), "-1..9");
}

TEST(IndexRanges, ALaunchMayRuleOutAnArmOfASelect) {
  Proof P("%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n"
          "%keeps = icmp ne i32 %n, 0\n"
          "%i = select i1 %keeps, i32 %t, i32 %m" +
          write("%i"));
  EXPECT_EQ(P.bytes({1, 32, 1, 99}), "0..31");
  EXPECT_EQ(P.bytes({1, 32, 0, 99}), "99..99");
}

TEST(IndexRanges, AnOptionalTableCountsOnlyIfItIsThere) {
  Proof P(R"(%holds = icmp ne ptr %q, null
             br i1 %holds, label %table, label %join
             table: %loaded = load i32, ptr %q
             br label %join
             join: %i = phi i32 [%loaded, %table], [%n, %entry])" +
          write("%i"));
  EXPECT_EQ(P.bytes({1, 1, 5, 0}), "5..5");
  EXPECT_EQ(P.bytes({1, 1, 5, 4096}), AnyInt);
}

TEST(IndexRanges, LowBitsRiseWithTheValueThatTheyAreTakenFrom) {
  Proof P(R"(%low = and i32 %tid, 15
             %twice = shl i32 %tid, 1
             %i = sub i32 %twice, %low)" +
          write("%i"));
  EXPECT_EQ(P.bytes({1, 32}), "0..47");
}

TEST(IndexRanges, VariablesThatSwapKeepToTheirFirstValues) {
  Proof P(R"(br label %loop
             loop: %i = phi i32 [3, %entry], [%j, %loop]
             %j = phi i32 [%n, %entry], [%i, %loop]
             %again = load volatile i1, ptr %q
             br i1 %again, label %loop, label %end
             end:)" +
          write("%i"));
  EXPECT_EQ(P.bytes({1, 1, 9}), "3..9");
}

TEST(IndexRanges, ATestOfTheLowBitsLeavesOnlyMultiples) {
  auto Under = [](const std::string &Test) {
    return Proof("%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n%low = and "
                 "i32 %t, 3\n" +
                 when(Test, write("%t")))
        .bytes({1, 16});
  };
  EXPECT_EQ(Under("icmp eq i32 %low, 0"), "0..12");
  EXPECT_EQ(Under("icmp ne i32 %low, 0"), "0..15");
  EXPECT_EQ(Under("icmp eq i32 %low, 3"), "0..15");
}

TEST(IndexRanges, ARemainderMayBeSpeltByItsQuotient) {
  auto Rest = [](const std::string &Factor) {
    return Proof("%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n"
                 "%q0 = udiv i32 %t, %n\n%whole = mul i32 " +
                 Factor +
                 ", %q0\n"
                 "%i = sub i32 %t, %whole" +
                 write("%i"))
        .bytes({1, 32, 10, 20});
  };
  EXPECT_EQ(Rest("%n"), "0..9");
  EXPECT_EQ(Rest("%m"), "-60..31");
}

TEST(IndexRanges, ARemainderByAReciprocalHoldsOnlyIfTheMultiplierSuits) {
  Proof P(R"(%b = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
             %high = call i32 @llvm.nvvm.mulhi.ui(i32 %b, i32 %m)
             %sum = add i32 %high, %b
             %quotient = lshr i32 %sum, 3
             %whole = mul i32 %quotient, %n
             %i = sub i32 %b, %whole)" +
          write("%i"));
  EXPECT_TRUE(P.last().isProvable());
  constexpr int64_t Sevenths = (int64_t(1) << 32) / 7 + 1;
  EXPECT_EQ(P.bytes({1000, 1, 7, Sevenths}), "0..6");
  EXPECT_EQ(P.bytes({1000, 1, 7, Sevenths - 1}), AnyInt);
  // Too large a multiplier shows only in large dividends.
  EXPECT_EQ(P.bytes({100, 1, 7, Sevenths + (1 << 24)}), "0..6");
  EXPECT_EQ(P.bytes({1000, 1, 7, Sevenths + (1 << 24)}), AnyInt);
}

TEST(LoopRanges, ACounterRunsFromItsStartToItsLimit) {
  Proof Up(loop("0", "add i32 %i, 1", "slt i32 %next, %n"));
  EXPECT_EQ(Up.bytes({1, 1, 10}), "0..9");
  EXPECT_EQ(Up.bytes({1, 1, -5}), "0..0");
  EXPECT_EQ(Proof(loop("%n", "add i32 %i, -1", "sge i32 %next, %m"))
                .bytes({1, 1, 10, -2}),
            "-2..10");
  EXPECT_EQ(
      Proof(loop("0", "add i32 %i, 4", "slt i32 %next, %n")).bytes({1, 1, 12}),
      "0..8");
}

TEST(LoopRanges, AStepThatOverflowsPassesTheLimit) {
  Proof P(loop("0", "add nsw i32 %i, 1", "sle i32 %next, %n"));
  EXPECT_EQ(P.bytes({1, 1, INT32_MAX - 1}), "0..2147483646");
  EXPECT_EQ(P.bytes({1, 1, INT32_MAX}), AnyInt);
}

TEST(LoopRanges, AnInequalityEndsOnlyALoopThatMeetsIt) {
  Proof P(loop("0", "add i32 %i, 1", "ne i32 %next, %n"));
  EXPECT_EQ(P.bytes({1, 1, 10}), "0..9");
  EXPECT_EQ(P.bytes({1, 1, 0}), AnyInt);
  EXPECT_EQ(
      Proof(loop("0", "add i32 %i, 2", "ne i32 %next, %n")).bytes({1, 1, 9}),
      AnyInt);
}

TEST(LoopRanges, AnInequalityMayEndEachThreadElsewhere) {
  auto Span = [](const std::string &Last, const std::string &Step) {
    return Proof(
        "%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n%last = " + Last +
        "\n" + loop("%t", "add i32 %i, " + Step, "ne i32 %i, %last"));
  };
  EXPECT_EQ(Span("add i32 %t, %n", "1").bytes({1, 32, 10}), "0..41");
  EXPECT_EQ(Span("add i32 %t, %n", "1").bytes({1, 32, 0}), "0..31");
  EXPECT_EQ(Span("add i32 %t, %n", "-1").bytes({1, 32, -3}), "-3..31");
  // These pass their end by, or never meet it.
  EXPECT_EQ(Span("add i32 %t, %n", "1").bytes({1, 32, -1}), AnyInt);
  EXPECT_EQ(Span("add i32 %t, %n", "2").bytes({1, 32, 9}), AnyInt);
  EXPECT_EQ(Span("add i32 0, %n", "1").bytes({1, 32, 30}), AnyInt);
  EXPECT_EQ(Span("add i32 %t, %n", "1").bytes({1, 32, INT32_MAX}), AnyInt);
}

TEST(LoopRanges, OnlyTheLaunchTellsWhichWayAStepGoes) {
  Proof P(loop("0", "add i32 %i, %m", "slt i32 %next, %n"));
  EXPECT_TRUE(P.last().isProvable());
  EXPECT_EQ(P.bytes({1, 1, 10, 1}), "0..9");
  EXPECT_EQ(P.bytes({1, 1, 10, -1}), AnyInt);
}

TEST(LoopRanges, AGridStrideLoop) {
  Proof P("%all = mul i32 %ntid, %nctaid\n" +
          loop("%gid", "add i32 %i, %all", "slt i32 %next, %n"));
  EXPECT_EQ(P.bytes({4, 32, 1000}), "0..999");
  EXPECT_EQ(P.bytes({4, 32, INT32_MAX - 127}), "0..2147483519");
  EXPECT_EQ(P.bytes({4, 32, INT32_MAX - 126}), AnyInt);
}

TEST(LoopRanges, ASecondVariableMovesOnceAnIteration) {
  Proof P(loop("0", "add i32 %i, 1", "slt i32 %next, %n",
               "%j = phi i32 [5, %entry], [%j.next, %loop]\n"
               "%j.next = add i32 %j, %m" +
                   write("%j")));
  EXPECT_EQ(P.bytes({1, 1, 10, 100}), "5..905");
  EXPECT_EQ(P.bytes({1, 1, 10, -100}), "-895..5");
  EXPECT_EQ(P.bytes({1, 1, 10, 1 << 28}), AnyInt);
}

TEST(LoopRanges, HalvingAndDoubling) {
  Proof Halving(loop("%n", "ashr i32 %i, 1", "ne i32 %next, 0"));
  EXPECT_EQ(Halving.bytes({1, 1, 64}), "0..64");
  EXPECT_EQ(Halving.bytes({1, 1, -64}), AnyInt);
  Proof Doubling(loop("1", "shl i32 %i, 1", "slt i32 %next, %n"));
  EXPECT_EQ(Doubling.bytes({1, 1, 64}), "1..63");
  EXPECT_EQ(Doubling.bytes({1, 1, INT32_MAX}), AnyInt);
}

TEST(LoopRanges, DataInTheStepOrTheLimitLeavesNothingToProve) {
  std::string Body = "%d = load i32, ptr %q" + write("%i");
  for (const std::string &Loop :
       {loop("0", "add i32 %i, %d", "slt i32 %next, %n", Body),
        loop("0", "add i32 %i, 1", "slt i32 %next, %d", Body)})
    EXPECT_FALSE(Proof(Loop).last().isProvable()) << Loop;
}

TEST(Footprints, AnArrayIsProvedUpToItsLastElement) {
  auto IsProved = [](const std::string &Comparison) {
    return Proof(when("icmp " + Comparison, writeTile("%n"))).last().isProved();
  };
  EXPECT_TRUE(IsProved("ult i32 %n, 256"));
  EXPECT_FALSE(IsProved("ult i32 %n, 257"));
  EXPECT_FALSE(IsProved("slt i32 %n, 256"));
}

TEST(Footprints, EveryByteOfTheAccessCounts) {
  auto IsProved = [](const std::string &Offset) {
    return Proof("%at = getelementptr i8, ptr addrspace(3) @tile, i32 " +
                 Offset + "\nstore i32 0, ptr addrspace(3) %at")
        .last()
        .isProved();
  };
  EXPECT_FALSE(IsProved("-1"));
  EXPECT_TRUE(IsProved("0"));
  EXPECT_TRUE(IsProved("1020"));
  EXPECT_FALSE(IsProved("1021"));
}

TEST(Footprints, ALaunchProvesWhatDependsOnIt) {
  Proof ByThread(writeTile("%tid"));
  EXPECT_FALSE(ByThread.last().isProved());
  EXPECT_TRUE(ByThread.last().isProvable());
  EXPECT_FALSE(ByThread.last().NeedsHost);
  EXPECT_EQ(ByThread.bytes({1, 256}), "0..1023");
  EXPECT_FALSE(Proof(writeTile("256")).last().isProvable());

  for (const char *Store :
       {"store i8 0, ptr %p", "store i8 0, ptr addrspace(3) @dynamic"}) {
    Proof Unsized(Store);
    EXPECT_FALSE(Unsized.last().isProved()) << Store;
    EXPECT_TRUE(Unsized.last().isProvable()) << Store;
  }
  EXPECT_TRUE(Proof("store i8 0, ptr %p").last().NeedsHost);
}

TEST(Footprints, ALengthThatVariesIsUnsigned) {
  Proof P("call void @llvm.memset.p0.i32(ptr %p, i8 0, i32 %n, i1 false)");
  EXPECT_EQ(P.bytes({1, 1, 10}), "0..9");
  EXPECT_EQ(P.bytes({1, 1, 0}), "none");
  EXPECT_EQ(P.bytes({1, 1, -1}), "0..4294967294");
}

TEST(Footprints, AChoiceMustFitEachOfItsObjects) {
  auto IsProved = [](const std::string &Type) {
    return Proof("%large = alloca i64\n%small = alloca i32\n"
                 "%at = select i1 %c, ptr %large, ptr %small\nload " +
                 Type + ", ptr %at")
        .last()
        .isProved();
  };
  EXPECT_TRUE(IsProved("i32"));
  EXPECT_FALSE(IsProved("i64"));
}

TEST(Footprints, APointerThatGoesOutOfSightIsNotCovered) {
  using Fields = SmallVector<ArgumentField>;
  EXPECT_EQ(Proof(write("%tid")).Analysis.Uncovered, Fields());

  Proof Passed("call void @callee(ptr %q)");
  EXPECT_TRUE(Passed.Analysis.CallsUserCode);
  EXPECT_EQ(Passed.Analysis.Uncovered, (Fields{{3, 0}}));

  Proof Mixed("%read = load ptr, ptr %q\n"
              "%at = select i1 %c, ptr %p, ptr %read\nstore i8 0, ptr %at");
  EXPECT_FALSE(Mixed.last().isProvable());
  EXPECT_EQ(Mixed.Analysis.Uncovered, (Fields{{2, 0}}));
}
