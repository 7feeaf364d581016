//===- Instrument.h - Putting the checks into one function ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_INSTRUMENT_H
#define PTXGUARD_BOUNDS_INSTRUMENT_INSTRUMENT_H

#include "Bounds/Instrument/DeviceRuntime.h"
#include "Bounds/Instrument/ShadowBounds.h"
#include "llvm/IR/PassManager.h"

namespace ptxguard::bounds {

class Printer;

struct FaultPolicy {
  Handler Kind;
  /// See ABI::SiteRecord.
  bool CanStopAlone;
};

/// Returns whether anything was added.
bool instrument(llvm::Function &F, const BoundsSupply &Supply,
                FaultPolicy Policy, SiteTable &Sites, LocalNames &Names,
                llvm::FunctionAnalysisManager &FAM, Printer *Print);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_INSTRUMENT_H
