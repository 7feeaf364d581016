//===- Trial.h - Finding races between blocks by trial launches -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_TRIAL_TRIAL_H
#define PTXGUARD_BARRIERS_TRIAL_TRIAL_H

#include "Barriers/Uniformity/Divergence.h"
#include "llvm/ADT/SetVector.h"

namespace ptxguard::barriers {

/// A write and a later access by another block, with only a block barrier
/// between them.
struct CrossBlockRace {
  const llvm::Instruction *Barrier;
  const llvm::Instruction *Write;
  const llvm::Instruction *Access;
};

/// The block barriers of a kernel that are all that separates a write to
/// global memory from another block's read of it.
///
/// The launch and the arguments are unknown, so the evidence asked for is the
/// same race in every one of several trial launches that suit the kernel.
llvm::SmallVector<CrossBlockRace, 1>
findCrossBlockRaces(const CallContext &Context);

/// The part of a kernel that decides which addresses some accesses touch.
struct AddressSlice {
  struct AddressUse {
    const llvm::Value *Address;
    bool Reads, Writes;
  };

  llvm::Function *Kernel;
  llvm::DenseMap<const llvm::Instruction *, AddressUse> Accesses;
  llvm::DenseSet<const llvm::Instruction *> Barriers;
  /// Those two, and the values and branches on which they depend.
  llvm::DenseSet<const llvm::Value *> Needed;
  /// Each value that the host supplies, and the number of its parameter.
  llvm::DenseMap<const llvm::Value *, unsigned> Inputs;
  /// Which of those parameters are integers, rather than buffers.
  llvm::SmallSetVector<unsigned, 4> Sizes;
  /// Whether the y dimension is used.
  bool UsesY = false;
  /// The width of the grid in threads is at least this, the N of `N - 1 - i`.
  unsigned InlinedSize = 0;
};

struct TrialShape {
  unsigned BlockWidth, BlockHeight;
  /// Every integer parameter is the width of the grid in threads, but for this
  /// one, which is half that.
  std::optional<unsigned> Halved;
};

struct TrialResult {
  /// The first race seen at each barrier.
  llvm::SmallVector<CrossBlockRace, 1> Races;
  /// False if blocks overwrote each other or one did all the work, as in a
  /// launch for which the kernel was not written, or if threads were cut short
  /// without a race.
  bool IsConclusive;
};

TrialResult runTrial(const AddressSlice &Slice, const ControlFlow &Flow,
                     const TrialShape &Shape);

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_TRIAL_TRIAL_H
