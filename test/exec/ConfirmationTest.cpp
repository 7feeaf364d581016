//===- ConfirmationTest.cpp - Look-ups, and checks on stale bounds --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/Report.h"
#include "Random/StaleLauncher.h"
#include "ptxguard/abi/Lookup.h"
#include <gtest/gtest.h>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::exec;
using namespace ptxguard::exec::random;

namespace {
constexpr char NotUnrolled[] =
    "function(sroa,simplifycfg,loop(loop-rotate),simplifycfg),ptxguard";

enum class Belief { True, Smaller, Freed };

/// Each kernel of lookups.cu adds one to the first N of `values`, which it
/// reaches in a way of its own.
class LookUps : public testing::TestWithParam<const char *> {
protected:
  static constexpr int Count = 24;
  static constexpr const char *Kernels[] = {"argument",
                                            "field",
                                            "loaded",
                                            "counted",
                                            "walks",
                                            "neighbours",
                                            "batched",
                                            "chosen",
                                            "passed",
                                            "returned",
                                            "summed",
                                            "indirect",
                                            "loadedByCallee",
                                            "returnedIndirectly",
                                            "weak"};

  void SetUp() override {
    P = cantFail(Program::compileFile("lookups", GetParam()));
  }

  /// "fine", or the end of the access that was stopped and the buffer's size.
  std::string run(const std::string &Name, Belief Held, int N, bool IsGraph,
                  bool Answers = true) {
    auto Values = std::make_shared<Buffer>(Count * sizeof(int));
    auto Slot = std::make_shared<Buffer>(sizeof(int *));
    int *Pointer = *Slot->data<int *>() = Values->data<int>();
    int **Place = Slot->data<int *>();
    StaleLauncher By(*P, Name, {}, {});
    By.IsGraph = IsGraph;
    By.Answers = Answers;
    By.Distort = [&](std::vector<ABI::Allocation> &Table) {
      Table[0].Size = Held == Belief::Smaller ? 20 : Table[0].Size;
      Table[0].IsFreed = Held == Belief::Freed;
    };
    By.prepare({Values, Slot});
    Last = By.launch({1, 1}, {static_cast<void *>(&Pointer),
                              static_cast<void *>(&Place), &N});
    Mail = By.Mail;
    EXPECT_TRUE(Values->marginsAreIntact());

    std::vector<Report> Reports = parseReports(Last.Output);
    if (Reports.size() == 1)
      return std::to_string(Reports[0].Offset + Reports[0].Bytes) + " of " +
             std::to_string(Reports[0].ObjectSize);
    std::vector<int> Wanted(N, 1);
    Wanted.resize(Count);
    EXPECT_EQ(Values->contents<int>().vec(), Wanted);
    return Last.finished() && Last.Output.empty()
               ? "fine"
               : testing::PrintToString(Last);
  }

  std::optional<Program> P;
  Outcome Last;
  ABI::Mailbox Mail;
};
} // namespace

TEST_P(LookUps, ATrueTableNeedsNoQuestion) {
  for (const char *Name : Kernels) {
    EXPECT_EQ(run(Name, Belief::True, Count, /*IsGraph=*/true), "fine") << Name;
    EXPECT_EQ(Mail.NumAsked, 0U) << Name;
  }
}

TEST_P(LookUps, AStaleEntryCostsOneQuestionAndNoReport) {
  for (const char *Name : Kernels)
    for (Belief Held : {Belief::Smaller, Belief::Freed}) {
      EXPECT_EQ(run(Name, Held, Count, /*IsGraph=*/true), "fine") << Name;
      EXPECT_EQ(Mail.NumAsked, 1U) << Name;
      EXPECT_EQ(run(Name, Held, Count, /*IsGraph=*/false), "fine") << Name;
    }
}

TEST_P(LookUps, AnOverrunIsReportedWithTheTrueSize) {
  for (const char *Name : Kernels)
    for (Belief Held : {Belief::True, Belief::Smaller, Belief::Freed})
      for (bool IsGraph : {false, true})
        EXPECT_EQ(run(Name, Held, Count + 1, IsGraph), "100 of 96") << Name;
}

TEST_P(LookUps, BoundsFromTheLaunchAreNeverInQuestion) {
  for (const char *Name : {"argument", "passed", "returned"}) {
    EXPECT_EQ(run(Name, Belief::Freed, Count + 1, /*IsGraph=*/false),
              "100 of 96");
    EXPECT_EQ(Mail.NumAsked, 0U) << Name;
  }
}

TEST_P(LookUps, AReportNamesTheArgumentThatWasLookedUp) {
  for (const char *Name : {"argument", "field", "passed"}) {
    run(Name, Belief::True, Count + 1, /*IsGraph=*/false);
    std::string Checked = Last.Output;
    EXPECT_NE(Checked.find("argument 1"), std::string::npos) << Checked;
    run(Name, Belief::Smaller, Count + 1, /*IsGraph=*/true);
    EXPECT_EQ(Last.Output, Checked);
  }
}

TEST(Confirmation, ALoopSkipsNoLoadThatMayBeRight) {
  Program P = cantFail(Program::compileFile("lookups", NotUnrolled));
  auto Defers = [&](StringRef Entry) {
    return any_of(P.remarks(), [&](const Remark &R) {
      return R.Name == "Deferred" && R.Function == Entry;
    });
  };
  EXPECT_TRUE(Defers("summed$checked"));
  EXPECT_FALSE(Defers("summed$graph"));
}

TEST_P(LookUps, WithoutAnAnswerTheAccessGoesAhead) {
  EXPECT_EQ(run("argument", Belief::Smaller, Count, /*IsGraph=*/true,
                /*Answers=*/false),
            "fine");
  EXPECT_EQ(Mail.NumAbandoned, 1U);
}

TEST_P(LookUps, CalleesWorkUnderAnotherLauncher) {
  for (const char *Name : Kernels) {
    Buffer Values(Count * sizeof(int)), Slot(sizeof(int *));
    *Slot.data<int *>() = Values.data<int>();
    Outcome Result = P->launch(Name, {1, 1}, Values.data(), Slot.data(), Count);
    EXPECT_TRUE(Result.finished()) << Name << ": " << Result;
    EXPECT_EQ(Values.contents<int>().vec(), std::vector<int>(Count, 1)) << Name;
  }
}

TEST(LookupCache, HalvesOfTwoSlotsMatchNeitherAddress) {
  using Cache = ABI::LookupCache;
  constexpr uint64_t First = 0x7f0000000000;
  for (uint64_t Second = First + 256; Second < First + (8ULL << 30);
       Second += Second - First) {
    Cache::Exact One = Cache::Exact::of(First, {0, 100});
    Cache::Exact Other = Cache::Exact::of(Second, {0, 8ULL << 30});
    EXPECT_EQ(Other.address(), Second);
    EXPECT_EQ(Other.bounds().Size, 8ULL << 30);
    Cache::Exact Torn{One.Key, Other.Packed};
    EXPECT_NE(Torn.address(), First);
    EXPECT_NE(Torn.address(), Second);

    Cache::Region Low = Cache::Region::of({First, 100});
    Cache::Region High = Cache::Region::of({Second, 200});
    EXPECT_TRUE(Low.inside().holds(First + 99));
    EXPECT_FALSE((Cache::Region{Low.First, High.Tagged}.inside().holds(First)));
  }
}

INSTANTIATE_TEST_SUITE_P(Pipelines, LookUps,
                         testing::Values("default<O0>", "default<O2>",
                                         &NotUnrolled[0]));
