//===- Prefetch.cpp - Prefetching in loops that stream an array -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Only the blocks that have a slot run, and they are too few to hide the
// latency of device memory by themselves.
//
//===----------------------------------------------------------------------===//

#include "Locals/Plan.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::locals;

/// How many words of one thread are on their way at once in a loop. Each is a
/// cache line for the warp. Much further ahead, lines leave the cache unread.
static constexpr uint64_t WordsAhead = 16;

namespace {
/// The loops of one function.
class Streams {
public:
  explicit Streams(Function &F)
      : Library(F.getParent()->getTargetTriple()), Calls(Library),
        Assumptions(F), Dominators(F), Loops(Dominators),
        Evolution(F, Calls, Assumptions, Dominators, Loops) {}

  void plan(MutableArrayRef<PooledAccess> Accesses) {
    MapVector<const Loop *, SmallVector<Stream>> ByLoop;
    for (PooledAccess &A : Accesses) {
      const SCEVAddRecExpr *Address = streamOf(A);
      if (!Address)
        continue;
      SmallVector<Stream> &Known = ByLoop[Address->getLoop()];
      if (none_of(Known,
                  [&](Stream S) { return sharesWord(Address, S.Address); }))
        Known.push_back({&A, Address});
    }
    for (auto &[L, InLoop] : ByLoop)
      planLoop(*L, InLoop);
  }

private:
  struct Stream {
    PooledAccess *Load;
    const SCEVAddRecExpr *Address;
  };

  void planLoop(const Loop &L, ArrayRef<Stream> InLoop) {
    const DataLayout &DL = L.getHeader()->getDataLayout();
    uint64_t WordsPerIteration = 0;
    for (Stream S : InLoop)
      WordsPerIteration += ABI::divideUp(
          DL.getTypeStoreSize(S.Load->I->getType()), ABI::WordBytes);
    unsigned MostIterations = Evolution.getSmallConstantMaxTripCount(&L);
    for (Stream S : InLoop) {
      int64_t Step = stepOf(S.Address);
      // Several iterations may stay within one word.
      uint64_t Iterations = ABI::divideUp(WordsAhead, WordsPerIteration) *
                            (ABI::WordBytes / MinAlign(Step, ABI::WordBytes));
      // In a short loop, most of what is fetched lies past its end.
      if (!MostIterations || MostIterations >= 4 * Iterations)
        S.Load->PrefetchBytes = Step * int64_t(Iterations);
    }
  }

  /// In bytes; 0 unless it is constant.
  int64_t stepOf(const SCEVAddRecExpr *Address) {
    const auto *Step =
        dyn_cast<SCEVConstant>(Address->getStepRecurrence(Evolution));
    return Step && Step->getAPInt().isSignedIntN(32)
               ? Step->getAPInt().getSExtValue()
               : 0;
  }

  const SCEVAddRecExpr *streamOf(const PooledAccess &A) {
    auto *Load = dyn_cast<LoadInst>(A.I);
    if (!Load || A.Operands[0] != Pointing::Always ||
        Load->getType()->isAggregateType())
      return nullptr;
    const auto *Address =
        dyn_cast<SCEVAddRecExpr>(Evolution.getSCEV(Load->getPointerOperand()));
    return Address &&
                   Address->getLoop() == Loops.getLoopFor(Load->getParent()) &&
                   stepOf(Address)
               ? Address
               : nullptr;
  }

  bool sharesWord(const SCEVAddRecExpr *A, const SCEVAddRecExpr *B) {
    std::optional<APInt> Distance = Evolution.computeConstantDifference(A, B);
    return Distance && Distance->abs().ult(ABI::WordBytes);
  }

  TargetLibraryInfoImpl Library;
  TargetLibraryInfo Calls;
  AssumptionCache Assumptions;
  DominatorTree Dominators;
  LoopInfo Loops;
  ScalarEvolution Evolution;
};
} // namespace

void locals::planPrefetches(MutableArrayRef<PooledAccess> Accesses) {
  while (!Accesses.empty()) {
    Function &F = *Accesses.front().I->getFunction();
    MutableArrayRef<PooledAccess> Own = Accesses.take_while(
        [&](const PooledAccess &A) { return A.I->getFunction() == &F; });
    if (!F.hasOptNone())
      Streams(F).plan(Own);
    Accesses = Accesses.drop_front(Own.size());
  }
}
