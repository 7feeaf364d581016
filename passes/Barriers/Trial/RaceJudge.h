//===- RaceJudge.h - What one trial shows of shared memory ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_TRIAL_RACEJUDGE_H
#define PTXGUARD_BARRIERS_TRIAL_RACEJUDGE_H

#include "Barriers/Trial/TrialProgram.h"
#include "llvm/ADT/BitVector.h"
#include <map>

namespace ptxguard::barriers {

/// The first two events that show each pair of accesses to race, by the numbers
/// of the later and the earlier access.
using Races =
    std::map<std::pair<unsigned, unsigned>, std::pair<TrialEvent, TrialEvent>>;

struct Outcome {
  Races Found;
  /// The accesses that ran, and those that read what no thread wrote, as they
  /// do in a block that is too small.
  llvm::BitVector Ran, Starved;
  /// The accesses in loops with barriers that ran in one iteration at most.
  llvm::BitVector Unrepeated;
  /// Two stores give one element to different threads. They may store the same
  /// value, or the block may have the wrong shape.
  bool Overlaps = false;
  /// Warps update each other's elements in a loop, as those of a sort do if it
  /// lacks its barrier, and those of a block that is too large.
  bool Trades = false;

  /// The accesses on which the trial has a say.
  llvm::BitVector covered() const {
    llvm::BitVector Result = Ran;
    return Result.reset(Starved);
  }
  /// The accesses of which another trial may show more.
  llvm::BitVector lacking() const { return covered().flip() |= Unrepeated; }
};

class RaceJudge {
public:
  /// Gives the shared arrays of \p Slice their addresses.
  RaceJudge(const CallContext &Context, AddressSlice &Slice);

  /// \p Events has those of one thread after those of another. Nothing if the
  /// launch does not suit the kernel.
  std::optional<Outcome> judge(llvm::ArrayRef<TrialEvent> Events) const;

  const llvm::Instruction *accessOf(const TrialEvent &Event) const {
    return Slice.Accesses.begin()[Event.Access].first;
  }
  const AddressSlice::AddressUse &useOf(const TrialEvent &Event) const {
    return Slice.Accesses.begin()[Event.Access].second;
  }
  const Dependence &dependenceOf(unsigned Access) const {
    return Dependences[Access];
  }
  bool hasDynamicMemory() const;
  /// The iteration, and the place in an order in which the code can run.
  std::pair<unsigned, unsigned> timeOf(const TrialEvent &Event) const {
    return {Event.Iteration, Positions[Event.Access]};
  }

private:
  llvm::BitVector findUnrepeated(llvm::ArrayRef<TrialEvent> Events) const;
  void placeArrays(AddressSlice &Placed);
  const llvm::Loop *loopOf(const TrialEvent &Event) const {
    return Context.Flow.Loops.getLoopFor(accessOf(Event)->getParent());
  }
  llvm::iota_range<uint64_t> keysOf(const TrialEvent &Event) const;
  bool isOutOfBounds(const TrialEvent &Event) const;
  bool mayRunInStep(const TrialEvent &Write, const TrialEvent &Read) const;
  bool guards(const llvm::Instruction &Read,
              const llvm::Instruction &Write) const;
  bool isInDoubt(const TrialEvent &Write, const TrialEvent &Read) const;
  bool isUpdate(llvm::ArrayRef<TrialEvent> UpToWrite) const;
  llvm::DenseSet<uint64_t>
  findSureScatters(llvm::ArrayRef<TrialEvent> Events) const;
  void findRaces(const TrialEvent &Read,
                 llvm::ArrayRef<const TrialEvent *> Writes, Races &Found) const;

  const CallContext &Context;
  const AddressSlice &Slice;
  llvm::SmallVector<Dependence, 0> Dependences;
  /// Of the static arrays, by window.
  llvm::SmallVector<uint64_t> ArraySizes;
  llvm::SmallVector<unsigned> Positions;
  /// The accesses whose addresses differ between threads.
  llvm::BitVector Spreads;
  llvm::BitVector InBarrierLoop;
  /// The positions of the warp operations, and the outermost loops with one.
  llvm::SmallVector<unsigned> WarpOps;
  llvm::SmallPtrSet<const llvm::Loop *, 4> WarpLoops;
  /// A bit for each input that is a flag.
  uint64_t Flags = 0;
  bool HasBlockBarrier = false;
  /// Divides the size of every access.
  uint64_t Unit;
};

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_TRIAL_RACEJUDGE_H
