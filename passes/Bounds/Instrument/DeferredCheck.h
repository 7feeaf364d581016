//===- DeferredCheck.h - A loop's check without a branch ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// ptxas unrolls a counted loop, so that its loads overlap, unless the loop has
// a second exit. A loop that only reads can do without one: a bad load is sent
// to a harmless address, and the thread faults as it leaves the loop, before
// anything has come of the wrong value.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_DEFERREDCHECK_H
#define PTXGUARD_BOUNDS_INSTRUMENT_DEFERREDCHECK_H

#include "Bounds/Instrument/CheckPlan.h"

namespace ptxguard::bounds {

/// Marks the batches whose branch can follow their loop. \p Accesses are all of
/// the function's.
void planDeferrals(llvm::MutableArrayRef<Batch> Batches,
                   llvm::ArrayRef<BoundedAccess> Accesses,
                   const FunctionAnalyses &Analyses);

struct DeferredCheck {
  /// Where the loop is left.
  llvm::Instruction *Before;
  /// The largest offset of any iteration.
  llvm::Value *Offset;
};

/// Makes the loads of \p B harmless unless \p Passes.
DeferredCheck defer(const Batch &B, llvm::Value *Passes, llvm::Value *Offset);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_DEFERREDCHECK_H
