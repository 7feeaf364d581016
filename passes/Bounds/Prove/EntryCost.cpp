//===- EntryCost.cpp - When a copy of a kernel is worth compiling ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The back end compiles each entry of a kernel, and ptxas compiles each again
// with all that it calls. Both take more than linear time in the size of that
// code, so the larger a kernel is, the more a further entry has to save.
//
//===----------------------------------------------------------------------===//

#include "Analysis/CallTree.h"
#include "Bounds/Prove/Prove.h"
#include "Bounds/Verdicts.h"
#include "Bounds/Windows.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static constexpr unsigned LargeInstructions = 8000;

namespace {
struct Cost {
  unsigned Instructions = 0;
  /// Those to check.
  unsigned Accesses = 0;
  /// The same, but those in loops count for more.
  double Checks = 0;
};
} // namespace

double bounds::weightOf(const Instruction &I, const LoopInfo &Loops) {
  return 1 << 3 * std::min(Loops.getLoopDepth(I.getParent()), 4U);
}

static Cost costOf(Function &Entry, FunctionAnalysisManager &FAM) {
  Cost Total;
  CallTree Tree(&Entry);
  for (Function *F : Tree.functions()) {
    const LoopInfo &Loops = FAM.getResult<LoopAnalysis>(*F);
    for (Instruction &I : instructions(F)) {
      ++Total.Instructions;
      if ((!accessesToCheck(I).Known.empty() && !isWindowed(I)) ||
          readWindowMark(I)) {
        ++Total.Accesses;
        // Most checks of alignment alone leave their loops, or repeat another.
        Total.Checks +=
            verdictOf(I) == Verdict::InBounds ? 0.25 : weightOf(I, Loops);
      }
    }
  }
  return Total;
}

bool bounds::isLarge(Function &Entry, FunctionAnalysisManager &FAM) {
  return costOf(Entry, FAM).Instructions >= LargeInstructions;
}

bool bounds::savesEnough(Function &Proved, Function &Kernel,
                         FunctionAnalysisManager &FAM) {
  Cost Copy = costOf(Proved, FAM), Whole = costOf(Kernel, FAM);
  // A copy with hardly any checks compiles as fast as the user's own code.
  double Share =
      std::clamp(double(Copy.Instructions) / LargeInstructions, 0.2,
                 Whole.Accesses >= Copy.Accesses + ManyChecks ? 0.5 : 0.9);
  return Copy.Checks < (1 - Share) * Whole.Checks;
}
