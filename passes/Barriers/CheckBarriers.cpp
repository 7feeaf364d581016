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
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/InstIterator.h"
#include <deque>
#include <set>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

namespace {
/// A function to check, and how its arguments vary.
using Context = std::pair<Function *, SmallVector<Variation>>;

/// Checks each entry, and each callee that was not inlined once for each way
/// in which it is called.
class Checker {
public:
  Checker(Module &M, const Options &Opts)
      : Opts(Opts), Flat(M), Report(M, Opts, Flat) {}

  void run() {
    for (Function *Entry : Flat.entries())
      enqueue({Entry, SmallVector<Variation>(Entry->arg_size())});
    for (; !Pending.empty(); Pending.pop_front())
      check(*Pending.front().first, Pending.front().second);
    Report.flush();
  }

private:
  void enqueue(Context Call) {
    constexpr size_t MaxContexts = 4;
    auto &Known = Seen[Call.first];
    if (Known.size() < MaxContexts && Known.insert(Call.second).second)
      Pending.push_back(std::move(Call));
  }

  void check(Function &F, ArrayRef<Variation> Arguments);

  const Options &Opts;
  FlatModule Flat;
  Reporter Report;
  std::deque<Context> Pending;
  DenseMap<Function *, std::set<SmallVector<Variation>>> Seen;
};
} // namespace

void Checker::check(Function &F, ArrayRef<Variation> Arguments) {
  Flat.finish(F);

  ControlFlow Flow(F);
  BlockShape Shape = BlockShape::of(F);
  Uniformity Values(F, Flow, Shape, Arguments);

  DivergenceCheck Check(F, Flat, Flow, Shape, Values);
  for (const Divergence &Found : Check.findDivergences())
    Report.add(Found);
  for (const Shortfall &Found : Check.findShortfalls())
    Report.add(Found);
  if (isKernel(F) &&
      Opts.severityOf(Warning::CrossBlockBarrier) != Severity::Off)
    for (const CrossBlockRace &Found :
         findCrossBlockRaces(F, Flat, Flow, Shape))
      Report.add(Found);

  for (Instruction &I : instructions(F))
    if (Function *Callee = Flat.syncingCallee(I))
      enqueue({Callee, map_to_vector(cast<CallBase>(I).args(),
                                     [&](Value *V) { return Values.of(V); })});
}

PreservedAnalyses CheckBarriersPass::run(Module &M, ModuleAnalysisManager &) {
  if (isDeviceModule(M))
    Checker(M, Opts).run();
  return PreservedAnalyses::all();
}
