//===- LoopChecks.h - Checks before a loop --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_LOOPCHECKS_H
#define PTXGUARD_BOUNDS_INSTRUMENT_LOOPCHECKS_H

#include "Bounds/Instrument/CheckPlan.h"

namespace ptxguard::bounds {

class LoopChecks {
public:
  explicit LoopChecks(const FunctionAnalyses &Analyses)
      : DT(Analyses.DT), Loops(Analyses.Loops), SE(Analyses.SE) {}

  /// Makes \p T cover all iterations of as many loops as it can. Returns the
  /// preheader where it then belongs, or null.
  llvm::BasicBlock *hoist(Check &T);

private:
  bool runsInEachIteration(llvm::BasicBlock *Block, llvm::Loop &L);
  bool isCheapBefore(const llvm::SCEV *S, const llvm::Loop &L);
  bool describeWalk(Check &T, const llvm::Loop &L);

  llvm::DominatorTree &DT;
  llvm::LoopInfo &Loops;
  llvm::ScalarEvolution &SE;
  llvm::DenseMap<llvm::Loop *, bool> StopsIn;
};

/// Gives the copies of each unrolled access one check before their loop.
void reroll(Batch &B, llvm::ScalarEvolution &SE);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_LOOPCHECKS_H
