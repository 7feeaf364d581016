//===- CheckBarriers.cpp - Warn of barriers that threads miss -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A barrier must be reached by all the threads that it waits for, or by none:
//
//   if (threadIdx.x < half) {     // differs within a block
//     part[threadIdx.x] += part[threadIdx.x + half];
//     __syncthreads();            // warning
//   }
//
// FlatModule makes a scratch copy of each kernel, Uniformity finds between
// which threads its branches differ, DivergenceCheck and findCrossBlockRaces
// decide, and Reporter explains. The module itself is not changed.
//
// A false warning is worse than a missed one, since it gets the check switched
// off. Wherever the analysis cannot tell, it stays quiet.
//
//===----------------------------------------------------------------------===//

#include "Barriers/Report.h"
#include "Barriers/Trial/CrossBlock.h"
#include "Barriers/Uniformity/Divergence.h"
#include "NVPTX/Target.h"
#include "ptxguard/Passes.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

PreservedAnalyses CheckBarriersPass::run(Module &M, ModuleAnalysisManager &) {
  if (!isDeviceModule(M))
    return PreservedAnalyses::all();
  FlatModule Flat(M);
  Reporter Report(M, Opts, Flat);
  forEachContext(Flat, [&](const CallContext &Context) {
    DivergenceCheck Check(Context);
    for (const SyncVerdict &Verdict : Check.checkOperations())
      if (Verdict.Found)
        Report.add(*Verdict.Found);
    for (const Shortfall &Found : Check.findShortfalls())
      Report.add(Found);
    if (Opts.severityOf(Warning::CrossBlockBarrier) != Severity::Off)
      for (const CrossBlockRace &Found : findCrossBlockRaces(Context))
        Report.add(Found);
  });
  Report.flush();
  return PreservedAnalyses::all();
}
