//===- Instrument.h - Putting the checks into one function ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_INSTRUMENT_H
#define PTXGUARD_BOUNDS_INSTRUMENT_INSTRUMENT_H

#include "Bounds/Instrument/ShadowBounds.h"
#include "llvm/IR/PassManager.h"

namespace ptxguard::bounds {

struct FaultPolicy {
  /// Only the host runtime can start this code.
  bool IsHosted;
  /// See ABI::Site.
  bool CanStopAlone;
};

/// Returns whether anything was added.
bool instrument(llvm::Function &F, const BoundsSupply &Supply,
                FaultPolicy Policy, SiteTable &Sites, LocalNames &Names,
                llvm::FunctionAnalysisManager &FAM);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_INSTRUMENT_H
