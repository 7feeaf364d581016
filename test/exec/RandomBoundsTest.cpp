//===- RandomBoundsTest.cpp - Results and reports against the oracle ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/Corpus.h"
#include "Random/StaleLauncher.h"
#include "Random/Tally.h"
#include "llvm/Support/FormatVariadic.h"
#include <iostream>
#include <list>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::exec;
using namespace ptxguard::exec::random;

static Recipe chooseRecipe(Dice &D) {
  Recipe R;
  R.Options = formatv("constant-limit={0}", D.pick({0, 64, 65536}));
  R.Options += formatv(";local-threshold={0}", D.pick({0, 64, 16384}));
  R.Options += D.oneIn(4) ? "" : ";barriers=off";
  R.Recovers = D.oneIn(3);
  R.Options += R.Recovers ? ";recover" : "";
  R.ChecksIndices = !D.oneIn(3);
  R.Options += R.ChecksIndices ? ";inner-bounds" : "";
  switch (D.below(10)) {
  case 0:
    R.Pipeline = "default<O0>";
    R.OptNone = true;
    break;
  case 1:
    R.Pipeline = D.pick({"ptxguard", "ptxguard,ptxguard"});
    break;
  case 2:
  case 3:
    R.Pipeline = D.pick({"function(sroa),ptxguard",
                         "function(sroa,loop(loop-rotate)),ptxguard"});
    break;
  case 4:
    R.Pipeline = D.pick({"verify", "function(sroa)"});
    for (StringRef Pass : {"check-barriers", "demote-constants",
                           "promote-locals", "check-bounds"})
      if (D.oneIn(2))
        R.Pipeline += ",ptxguard-" + Pass.str();
    R.ChecksBounds = StringRef(R.Pipeline).contains("bounds");
    break;
  default:
    R.Pipeline = D.pick({"default<O1>", "default<O2>", "default<O3>",
                         "default<O3>", "ptxguard,default<O2>"});
    R.Reports = Fidelity::Optimised;
    R.ChecksBounds = !D.oneIn(10);
    R.Options += R.ChecksBounds ? "" : ";bounds=off";
  }
  return R;
}

namespace {
class BoundsProperty {
public:
  BoundsProperty(const Sample &S, const Recipe &R, Program &P, Tally &Seen)
      : S(S), R(R), P(P), Seen(Seen), D(S.Seed),
        Order{S.Seed, unsigned(D.between(1, 4)), /*Patience=*/2'000'000} {}

  testing::AssertionResult holds();

private:
  std::list<Trial> trials();
  testing::AssertionResult judge(Trial &T, Launcher &Route);
  void distort(std::vector<ABI::Allocation> &Table);

  const Sample &S;
  const Recipe &R;
  Program &P;
  Tally &Seen;
  Dice D;
  Schedule Order;
};
} // namespace

/// Each input with just enough memory, with a little less at either end, and
/// with a pointer that is less aligned.
std::list<Trial> BoundsProperty::trials() {
  std::list<Trial> All;
  for (const auto &[In, Expected] : S.Runs) {
    Trial Snug(S.Kernel, In, Expected);
    Snug.ChecksIndices = R.ChecksIndices && R.ChecksBounds;
    bool IsFirst = All.empty();
    All.push_back(Snug);
    if (!Snug.isCorrect())
      continue;
    for (auto [Id, O] : enumerate(S.Kernel.Objects)) {
      if (!O.isSizedAtLaunch() || !(IsFirst || D.oneIn(3)))
        continue;
      int64_t Cut = D.oneIn(4) ? D.between(2, 40) : 1;
      // The kernel's pointer stays inside its buffer, which else is anyone's.
      if (Snug.Spans[Id].End > Cut)
        All.emplace_back(Snug).Spans[Id].End -= Cut;
      if (Snug.Spans[Id].Begin <= -Cut)
        All.emplace_back(Snug).Spans[Id].Begin += Cut;
      if (O.isBuffer() && D.oneIn(2))
        All.emplace_back(Snug).Skews[Id] = D.pick({1, 2, 4, 8, 8, 12});
    }
  }
  All.remove_if([&](Trial &T) {
    if (!T.isCorrect() && (!R.ChecksBounds || (R.Recovers && !T.expectRecovery())))
      return true;
    return any_of(T.trace(), [&](const Access &A) { return T.isUndefined(A); });
  });
  return All;
}

testing::AssertionResult BoundsProperty::judge(Trial &T, Launcher &Route) {
  T.run(P, Route);
  Seen.add(T, Route);
  if (T.isCorrect())
    return T.ranCorrectly();
  if (!R.Recovers || !Route.goesOn())
    return T.reportedFault(R.Reports);
  if (T.recoversExactly(R.Reports))
    Seen.addRecovery(T);
  return T.recovered(R.Reports);
}

testing::AssertionResult BoundsProperty::holds() {
  Seen.beginKernel(S.Kernel, P.remarks());
  std::list<Trial> Trials = trials();
  PlainLauncher Plain(P, S.Kernel.Name, Order);
  bool IsExempt = any_of(P.remarks(), [](const Remark &Each) {
    return Each.Name == "PlainEntryUnchecked";
  });
  for (Trial &T : Trials) {
    // With no host runtime, a buffer has no checks.
    if (T.hasBadAccess([&](const Access &A) {
          return IsExempt || S.Kernel.Objects[A.Object].isBuffer();
        }))
      continue;
    if (testing::AssertionResult Verdict = judge(T, Plain); !Verdict)
      return Verdict;
  }

  host::RuntimeOptions Options;
  Options.HaltOnError = D.oneIn(R.Recovers ? 4 : 2);
  Options.LaunchProof = !D.oneIn(4);
  {
    HostedLauncher Hosted(P, S.Kernel.Name, Order, Options);
    for (Trial &T : Trials)
      if (testing::AssertionResult Verdict = judge(T, Hosted); !Verdict)
        return Verdict;
  }

  StaleLauncher Stale(P, S.Kernel.Name, Order, Options);
  Stale.IsGraph = !D.oneIn(4);
  Stale.Distort = [&](std::vector<ABI::Allocation> &Table) { distort(Table); };
  for (Trial &T : Trials)
    if (testing::AssertionResult Verdict = judge(T, Stale); !Verdict)
      return Verdict;
  return testing::AssertionSuccess();
}

/// Takes one buffer for freed, and others for two smaller ones.
void BoundsProperty::distort(std::vector<ABI::Allocation> &Table) {
  for (size_t Index = 0, Count = Table.size(); Index < Count; ++Index) {
    ABI::Allocation Whole = Table[Index];
    if (Whole.Size < 2 || D.oneIn(3))
      continue;
    if (D.oneIn(4) && none_of(Table, [](auto &A) { return A.IsFreed; })) {
      Table[Index].IsFreed = true;
      continue;
    }
    uint64_t Cut = D.between(1, Whole.Size - 1);
    Table[Index].Size = Cut;
    Table.push_back({Whole.Begin + Cut, Whole.Size - Cut, false});
  }
}

static constexpr unsigned Enough = 5;

/// A run that never needed an optimisation to be right says nothing about it.
static void expectEveryOptimisation(const Tally &Seen) {
  // No bad access is left to a check that is not there.
  for (const char *Name :
       {"Proved", "ProvedAtLaunch", "ProvedInWindow", "Implied", "Duplicate"})
    EXPECT_GE(Seen.of(Name).Clean, Enough) << Name;
  for (const char *Name :
       {"plain entry", "hosted entry", "proved launch", "graph entry",
        "stale bounds", "Merged", "Hoisted", "HoistedRange", "HoistedUnsigned",
        "Batched", "LoadedEarly", "Windowed", "Recovers"}) {
    EXPECT_GE(Seen.of(Name).Clean, Enough) << Name;
    EXPECT_GE(Seen.of(Name).Stopped, Enough) << Name;
  }
}

static void expectEveryFlaw(const Tally &Seen) {
  for (const char *Name : {"alignment", "alignment, plain", "index", "index, plain"}) {
    EXPECT_GE(Seen.of(Name).Clean, Enough) << Name;
    EXPECT_GE(Seen.of(Name).Stopped, Enough) << Name;
  }
  for (const char *Name : {"alignment, proved", "index, proved"})
    EXPECT_GE(Seen.of(Name).Clean, Enough) << Name;
  for (std::string Name : {"bounds", "alignment", "index", "read", "write", "atomic", "shared", "local", "several sites"})
    EXPECT_GE(Seen.of("recovered: " + Name).Stopped, Enough) << Name;
}

TEST(RandomKernels, RunAsTheOracleSaysOrReportABadAccess) {
  Tally Seen;
  forEachKernel(Barriers::Uniform, chooseRecipe,
                [&](const Sample &S, const Recipe &R, Program &P) {
                  EXPECT_TRUE(BoundsProperty(S, R, P, Seen).holds());
                });
  std::cout << Seen;
  if (isFullRun()) {
    expectEveryOptimisation(Seen);
    expectEveryFlaw(Seen);
  }
}
