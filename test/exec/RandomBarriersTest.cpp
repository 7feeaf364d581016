//===- RandomBarriersTest.cpp - Barrier warnings against execution --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Random/Corpus.h"
#include "Random/Emitter.h"
#include "Random/Launchers.h"
#include "llvm/Support/FormatVariadic.h"

using namespace ptxguard;
using namespace ptxguard::exec;
using namespace ptxguard::exec::random;

/// The check comes first in every default pipeline. The optimiser is left out,
/// since it merges barriers, after which a line no longer names one.
static Recipe chooseRecipe(Dice &D) {
  Recipe R;
  R.Pipeline = D.pick({"default<O0>", "ptxguard-check-barriers",
                       "function(sroa),ptxguard-check-barriers"});
  R.Options = "constants=off;locals=off;bounds=off";
  R.OptNone = R.Pipeline == "default<O0>";
  return R;
}

/// Threads that skip a barrier may wait at a later, innocent one, so a warning
/// at any of the \p Lines will do.
static bool warnsAt(const Program &P, const Source &K,
                    const std::set<unsigned> &Lines) {
  auto IsAtOne = [&](const SourceLocation &Place) {
    return Place.File == K.Name + ".cu" && Lines.count(Place.Line);
  };
  return llvm::any_of(P.warnings(), [&](const Diagnostic &D) {
    // Past the third warning for one branch, a barrier gets a note.
    return IsAtOne(D.Location) ||
           llvm::any_of(D.Notes, [&](const Diagnostic::Note &N) {
             return N.Message == "the same goes for this barrier" &&
                    IsAtOne(N.Location);
           });
  });
}

/// Unless a kernel states its width, the check takes that to be a multiple of
/// 128. In these small blocks `i % 8 < blockDim.x` can then differ unforeseen.
static Program compileForBlock(const Source &K, const Recipe &R, Dim3 Block) {
  std::string IR = emitModule(&K, R.OptNone);
  IR += llvm::formatv(R"(
    !nvvm.annotations = !{{!9999}
    !9999 = !{{ptr @{0}, !"reqntidx", i32 {1}, !"reqntidy", i32 {2}})",
                      K.Name, Block.X, Block.Y);
  return llvm::cantFail(Program::compile(IR, R.Pipeline, R.Options));
}

TEST(RandomKernels, EveryBarrierAtWhichThreadsDisagreeWasWarnedAbout) {
  unsigned Disagreements = 0, NeededWidth = 0;
  forEachKernel(
      Barriers::Anywhere, chooseRecipe,
      [&](const Sample &S, const Recipe &R, Program &P) {
        PlainLauncher Plain(P, S.Kernel.Name, {S.Seed});
        for (const auto &[In, Expected] : S.Runs) {
          Trial T(S.Kernel, In, Expected);
          if (!T.isCorrect())
            continue;
          for (const std::set<unsigned> &Lines :
               T.run(P, Plain).Disagreements) {
            ++Disagreements;
            if (warnsAt(P, S.Kernel, Lines))
              continue;
            ASSERT_TRUE(warnsAt(compileForBlock(S.Kernel, R, In.Block),
                                S.Kernel, Lines))
                << "no warning at any of the lines "
                << testing::PrintToString(Lines);
            std::cout << "--seed=" << S.Seed << " needs its width stated\n";
            ++NeededWidth;
            return;
          }
        }
      });
  std::cout << Disagreements << " disagreements\n";
  EXPECT_TRUE(Disagreements || !isFullRun());
  // More would be a fault that knowing the width happens to cover up.
  EXPECT_LE(NeededWidth, 1 + Disagreements / 2000);
}
