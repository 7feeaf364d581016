//===- EmittedCheck.h - The values of a check -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_EMITTEDCHECK_H
#define PTXGUARD_BOUNDS_INSTRUMENT_EMITTEDCHECK_H

#include "Bounds/Instrument/SpillArea.h"

namespace ptxguard::bounds {

struct EmittedCheck {
  llvm::Value *Passes, *Site, *Object, *Offset, *Size, *Span;
  /// As in ABI::LoggedFault: the span, a subscript's other indices, or 0.
  llvm::Value *Bytes;
  /// How those indices move through a loop, or 0.
  llvm::Value *BytesStep;
  /// How the offset moves through a loop, or 0.
  llvm::Value *Step, *LaterIterations;
  /// The parts of a NarrowIndex, or 0, and whether it stays an `int`. An
  /// unsigned one counts from INT_MIN.
  llvm::Value *FirstIndex, *IndexStep, *Scale, *IndexFits;
  /// In an object that is larger than this, the index may wrap and does.
  llvm::Value *WrapsAbove;
  /// In all iterations. If not, OddStep leads from the first to one that is
  /// not.
  llvm::Value *IsAligned, *OddStep;
  /// The ABI::Phase of Offset, and then of FailsAt.
  llvm::Value *Phase;
  /// As in Shadow.
  llvm::Value *Anchor, *AnchorOffset;
  /// For a confirmation: whether there is an anchor, and what it gives.
  llvm::Value *MayBeStale, *Address;
  /// For a report: the offset of the first bad iteration.
  llvm::Value *FailsAt;
  /// How many bits hold the distance to the last iteration; 0 if there is none.
  unsigned WalkBits = 0;
  unsigned Copies = 1;
};

using CheckPart = llvm::Value *EmittedCheck::*;

/// The parts in which some checks differ, in a column for each part.
class SpilledChecks {
public:
  /// Stores those among \p Parts, and the bounds in any case.
  SpilledChecks(llvm::IRBuilderBase &Builder, SpillArea &Spills,
                llvm::ArrayRef<EmittedCheck> All,
                llvm::ArrayRef<CheckPart> Parts);

  /// Only \p Parts of the result are those of check \p Index.
  EmittedCheck load(llvm::Value *Index, llvm::ArrayRef<CheckPart> Parts);
  void storeBounds(llvm::Value *Index, const EmittedCheck &E);

private:
  llvm::Value *wordOf(llvm::Value *Index, CheckPart Part);

  llvm::IRBuilderBase &Builder;
  SpillArea &Spills;
  llvm::SmallVector<EmittedCheck, 2> Checks;
  llvm::SmallVector<CheckPart> Columns{&EmittedCheck::Offset,
                                       &EmittedCheck::Size};
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_EMITTEDCHECK_H
