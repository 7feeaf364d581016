//===- RandomRacesTest.cpp - Reports of races against an oracle -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each seed gives a kernel with just enough synchronisation, and the same with
// one step of that taken out.
//
//===----------------------------------------------------------------------===//

#include "Random/Corpus.h"
#include "Random/Launchers.h"
#include "Random/RaceOracle.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"
#include <numeric>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::exec;
using namespace ptxguard::exec::random;

/// A seed costs as much as this many of the other random tests' do.
static constexpr uint64_t SeedsInOne = 5;

static std::vector<std::pair<RacingAccess, RacingAccess>>
reportedRaces(StringRef Output, const RacingKernel &K) {
  static const Regex Report(
      R"(^ race shared [^:]*:([0-9]+):1.*, thread \(([0-9]+),([0-9]+),0\).*by thread \(([0-9]+),([0-9]+),0\) at racing.cu:([0-9]+))");
  std::vector<std::pair<RacingAccess, RacingAccess>> All;
  for (StringRef Each : drop_begin(split(Output, "ptxguard: error:"))) {
    SmallVector<StringRef> Parts;
    EXPECT_TRUE(Report.match(Each, &Parts)) << Each.str();
    auto At = [&](size_t I) { return unsigned(std::stoi(Parts[I].str())); };
    if (!Parts.empty())
      All.emplace_back(
          std::minmax(RacingAccess(At(1), At(2) + K.BlockWidth * At(3)),
                      RacingAccess(At(6), At(4) + K.BlockWidth * At(5))));
  }
  return All;
}

/// Holds a run against the oracle, and returns whether it had a report.
static bool run(Program &P, const RacingKernel &K, const RaceVerdict &Truth,
                uint64_t Seed) {
  auto Out = std::make_shared<Buffer>(K.Threads * sizeof(uint64_t), 8);
  auto In = std::make_shared<Buffer>(RacingKernel::ArrayBytes, 16);
  std::iota(In->data<uint8_t>(), In->data<uint8_t>() + In->size(), 0);
  host::RuntimeOptions Options;
  Options.HaltOnError = false;
  HostedLauncher Host(P, K.Name, {Seed}, Options);
  Host.prepare({Out, In});
  uint64_t To = Out->address(), From = In->address();
  uint32_t Rounds = K.Rounds;
  Outcome Ran = Host.launch(
      {1, {K.BlockWidth, K.Threads / K.BlockWidth}, RacingKernel::ArrayBytes},
      {&To, &From, &Rounds});
  EXPECT_TRUE(Ran.finished()) << Ran;
  auto Reported = reportedRaces(Ran.Output, K);
  for (const auto &Race : Reported)
    EXPECT_TRUE(Truth.Races.count(Race))
        << "a false report: " << testing::PrintToString(Race) << Ran;
  for (auto [Thread, Sum] : enumerate(Truth.Sums))
    if (Sum && Truth.Races.empty())
      EXPECT_EQ(Out->data<uint64_t>()[Thread], *Sum) << "in thread " << Thread;
  return !Reported.empty();
}

/// Whether the shadow loses nothing of the order of \p K. At any other meeting,
/// a thread that is slow to leave may learn what a fast one has done since.
static bool isExact(const RacingKernel &K) {
  return none_of(K.Steps, [](const SharedStep &S) {
    return S.Kind >= SharedStep::WarpSync && S.Kind < SharedStep::Barrier;
  });
}

TEST(RandomKernels, EachReportOfARaceIsTrueAndFewAreMissed) {
  struct Tally {
    unsigned Racy = 0, Found = 0;
  } Tallies[SharedStep::Nothing], All;
  for (uint64_t Seed : seeds()) {
    if (Seed % SeedsInOne)
      continue;
    Dice D(Seed);
    RacingKernel Correct;
    std::vector<size_t> Orders;
    while (Orders.empty())
      if (Correct = drawRacingKernel(D); repair(Correct, D))
        for (auto [Index, S] : enumerate(Correct.Steps))
          if (S.Kind >= SharedStep::Wait && S.Kind != SharedStep::Nothing)
            Orders.push_back(Index);
    RacingKernel Broken = Correct;
    Correct.Name = "correct", Broken.Name = "broken";
    SharedStep::KindType Taken =
        std::exchange(Broken.Steps[D.pick(Orders)].Kind, SharedStep::Nothing);

    std::string Pipeline = D.pick(
        {"default<O0>", "default<O0>", "default<O2>", "ptxguard-check-races"});
    std::string Options =
        D.oneIn(4) ? "races;barriers=off" : "races;barriers=off;bounds=off";
    std::string IR = emitModule({Correct, Broken});
    SCOPED_TRACE(
        formatv("--seed={0} --kernels=1 (pipeline '{1}', options '{2}')", Seed,
                Pipeline, Options)
            .str());
    printIfAsked(IR);
    Expected<Program> P = Program::compile(IR, Pipeline, Options);
    ASSERT_TRUE(bool(P)) << toString(P.takeError());
    run(*P, Correct, findRaces(Correct), Seed);
    RaceVerdict Truth = findRaces(Broken);
    bool Found = run(*P, Broken, Truth, Seed);
    if (!Truth.IsPlain)
      continue;
    EXPECT_TRUE(Found || !isExact(Broken))
        << "it missed " << testing::PrintToString(*Truth.Races.begin());
    for (Tally *Each : {&Tallies[Taken], &All}) {
      ++Each->Racy;
      Each->Found += Found;
    }
  }
  std::cout << All.Found << " of " << All.Racy << " races were found\n";
  if (!isFullRun())
    return;
  EXPECT_GE(All.Found * 100, All.Racy * 95);
  for (unsigned Kind = SharedStep::Wait; Kind < SharedStep::Nothing; ++Kind)
    EXPECT_TRUE(Tallies[Kind].Found) << "for want of a step of kind " << Kind;
}
