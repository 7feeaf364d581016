//===- ConstantsTest.cpp - Choosing the constants that move ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/PointerFlow.h"
#include "Constants/Demotion.h"
#include "Constants/LaneVariance.h"
#include "ptxguard/Options.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"
#include <gtest/gtest.h>
#include <random>

using namespace llvm;
using namespace ptxguard;

static KnapsackItem totalOf(ArrayRef<KnapsackItem> Items,
                            const BitVector &Chosen) {
  KnapsackItem Total{0, 0};
  for (unsigned Index : Chosen.set_bits()) {
    Total.Size += Items[Index].Size;
    Total.Value += Items[Index].Value;
  }
  return Total;
}

TEST(Knapsack, MatchesExhaustiveSearch) {
  std::mt19937 Random(1); // NOLINT(bugprone-random-generator-seed)
  for (int Round = 0; Round != 100; ++Round) {
    SmallVector<KnapsackItem> Items;
    for (int I = 0; I != 8; ++I)
      Items.push_back({Random() % 60, 1 + Random() % 100});
    uint64_t Capacity = Random() % 150, Best = 0;
    for (uint32_t Mask = 0; Mask != 256; ++Mask) {
      BitVector Chosen(32);
      Chosen.setBitsInMask(&Mask, 1);
      if (KnapsackItem Total = totalOf(Items, Chosen); Total.Size <= Capacity)
        Best = std::max(Best, Total.Value);
    }
    KnapsackItem Packed = totalOf(Items, packKnapsack(Items, Capacity));
    EXPECT_LE(Packed.Size, Capacity);
    EXPECT_EQ(Packed.Value, Best);
  }
}

TEST(Knapsack, KeepsTheBestOfManyItems) {
  SmallVector<KnapsackItem> Items;
  for (uint64_t I = 0; I != 1000; ++I)
    Items.push_back({10, 1 + I});
  BitVector Chosen = packKnapsack(Items, 4005);
  EXPECT_EQ(Chosen.count(), 400U);
  EXPECT_EQ(Chosen.find_first(), 600);
}

namespace {
class Constants : public testing::Test {
protected:
  Constants() { PassBuilder().registerFunctionAnalyses(FAM); }

  Module &parse(const Twine &IR) {
    SMDiagnostic Error;
    M = parseAssemblyString(IR.str(), Error, Context);
    if (!M)
      report_fatal_error(Error.getMessage());
    return *M;
  }

  struct Table {
    const char *Name;
    unsigned Bytes;
    /// The index of a read before the loop, and of one in it; null for none.
    const char *Once, *InLoop = nullptr;
  };

  /// The names of the tables that leave a bank of 100 bytes.
  std::string moved(ArrayRef<Table> Tables) {
    std::string Globals, Once, InLoop;
    auto Read = [](const Table &T, const char *Index, char Tag) {
      return !Index ? ""
                    : formatv(
                          "%{0}.{2} = getelementptr i8, ptr addrspace(4) @{0}, "
                          "i32 {1}\nload i8, ptr addrspace(4) %{0}.{2}\n",
                          T.Name, Index, Tag)
                          .str();
    };
    for (const Table &T : Tables) {
      Globals += formatv("@{0} = addrspace(4) global [{1} x i8] undef\n",
                         T.Name, T.Bytes);
      Once += Read(T, T.Once, 'a');
      InLoop += Read(T, T.InLoop, 'b');
    }
    Options Opts;
    Opts.ConstantLimit = 100;
    FAM.clear();
    DemotionPlan Plan = planDemotion(parse(Globals + R"(
      define ptx_kernel void @k(i32 %n, i1 %again) {
        %lane = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
        )" + Once + "br label %loop\nloop:\n" +
                                           InLoop + R"(
        br i1 %again, label %loop, label %exit
      exit:
        ret void
      })"),
                                     Opts, FAM);
    EXPECT_LE(Plan.BytesAfter, Plan.Limit);
    std::string Names;
    for (const ConstantVerdict &Verdict : Plan.Verdicts)
      if (Verdict.moves())
        Names += Verdict.Object.Variable->getName();
    return Names;
  }

  LLVMContext Context;
  std::unique_ptr<Module> M;
  FunctionAnalysisManager FAM;
};
} // namespace

TEST_F(Constants, NothingMovesFromABankThatFits) {
  EXPECT_EQ(moved({{"a", 60, "%lane"}, {"b", 40, "%lane"}}), "");
}

TEST_F(Constants, PerThreadTablesGoFirstThenUnreadOnes) {
  EXPECT_EQ(moved({{"a", 50, "%n"}, {"b", 30, "%lane"}, {"c", 30, nullptr}}),
            "b");
  EXPECT_EQ(moved({{"a", 50, "%n"}, {"b", 30, "%n"}, {"c", 30, nullptr}}), "c");
}

TEST_F(Constants, NoMoreMovesThanMust) {
  EXPECT_EQ(moved({{"a", 10, "%lane"}, {"b", 10, "%lane"}, {"c", 90, "%lane"}}),
            "c");
  EXPECT_EQ(
      moved({{"a", 10, "%lane"}, {"b", 60, "%n"}, {"c", 60, nullptr, "%n"}}),
      "b");
}

TEST_F(Constants, ATableReadInALoopOutweighsTwoReadOnce) {
  EXPECT_EQ(moved({{"a", 30, "%n"}, {"b", 80, nullptr, "%n"}, {"c", 30, "%n"}}),
            "ac");
}

TEST_F(Constants, BankIsLaidOutAsPtxasDoes) {
  SmallVector<BankObject> Bank = bankContents(parse(R"(
    @internal = internal addrspace(4) constant i8 0, align 256
    @byte = addrspace(4) constant i8 0
    @pointer = addrspace(4) constant ptr addrspace(4) @target
    @target = addrspace(4) constant i16 0
    @global = addrspace(1) constant i64 0)"));
  std::vector<std::string> Names;
  for (const BankObject &Object : Bank)
    Names.push_back(Object.Variable->getName().str());
  EXPECT_EQ(Names, (std::vector<std::string>{"byte", "target", "pointer",
                                             "internal"}));
  EXPECT_EQ(bankBytes(ArrayRef(Bank).drop_back()), 16U);
  EXPECT_EQ(bankBytes(Bank), 257U);
}

TEST_F(Constants, AnAddressReturnsOnlyWhereItCameFrom) {
  Module &Parsed = parse(R"(
    @a = global i8 0
    @b = global i8 0
    define ptr @same(ptr %p) {
      ret ptr %p
    }
    define ptr @first() {
      %p = call ptr @same(ptr @a)
      ret ptr %p
    }
    define ptr @outer() {
      %p = call ptr @first()
      ret ptr %p
    }
    define void @user() {
      %viaA = call ptr @outer()
      %again = call ptr @same(ptr %viaA)
      %a = load i8, ptr %again
      %viaB = call ptr @same(ptr @b)
      %b = load i8, ptr %viaB
      ret void
    })");
  for (GlobalVariable &GV : Parsed.globals()) {
    PointerFlow Flow = followPointer(GV);
    ASSERT_EQ(Flow.Accesses.size(), 1U);
    EXPECT_EQ(Flow.Accesses[0].instruction()->getName(), GV.getName());
    EXPECT_TRUE(Flow.Escapes.empty());
  }
}

TEST_F(Constants, VarianceFollowsSlotsCallsAndBranches) {
  Module &Parsed = parse(R"(
    define i32 @twice(i32 %x) {
      %varies.sum = add i32 %x, %x
      ret i32 %varies.sum
    }
    define i32 @thread() {
      %varies.id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      ret i32 %varies.id
    }
    define ptx_kernel void @k(ptr %p) {
    entry:
      %slot = alloca i32
      %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
      %setting = load i32, ptr %p
      %varies.id = call i32 @thread()
      store i32 %varies.id, ptr %slot
      %varies.reloaded = load i32, ptr %slot
      %varies.doubled = call i32 @twice(i32 %varies.reloaded)
      %doubled = call i32 @twice(i32 %block)
      %varies.low = icmp ult i32 %varies.id, %setting
      br i1 %varies.low, label %then, label %join
    then:
      %next = add i32 %block, 1
      br label %join
    join:
      %varies.choice = phi i32 [ 0, %entry ], [ %next, %then ]
      ret void
    })");
  LaneVariance Lanes(Parsed, FAM);
  for (Function &F : Parsed)
    for (Instruction &I : instructions(F))
      if (I.hasName())
        EXPECT_EQ(Lanes.varies(&I), I.getName().starts_with("varies."))
            << I.getName().str();
}
