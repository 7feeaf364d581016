//===- Instrument.h - Putting the checks into one function ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_INSTRUMENT_H
#define PTXGUARD_BOUNDS_INSTRUMENT_INSTRUMENT_H

#include "Bounds/Instrument/ShadowBounds.h"
#include "ptxguard/Options.h"
#include "llvm/IR/PassManager.h"

namespace ptxguard::bounds {

class Printer;

/// Whether a thread goes on after a bad access, and when it reports that.
enum class Recovery {
  None,
  /// See Recovery.cpp.
  AtEnd,
  /// See Skipping.h.
  AtOnce
};

struct FaultPolicy {
  Handler Kind;
  /// See ABI::SiteRecord.
  bool CanStopAlone;
  Recovery Recovers;
};

/// Returns whether anything was added.
bool instrument(llvm::Function &F, const BoundsSupply &Supply,
                FaultPolicy Policy, SiteTable &Sites, LocalNames &Names,
                llvm::FunctionAnalysisManager &FAM, Printer *Print);

/// Makes a report of the marker of a stack's overflow, and returns whether \p F
/// has one.
bool reportStackOverflow(llvm::Function &F, FaultPolicy Policy,
                         SiteTable &Sites);

/// Sees to it that the checks of \p Entry, an entry of \p Kernel, can run in a
/// large block. Returns whether that took a narrow entry.
bool fitLargeBlocks(llvm::Function &Entry, llvm::Function &Kernel,
                    llvm::FunctionAnalysisManager &FAM);

/// The last stage, which is CheckBoundsPass. \p Print may be null.
llvm::PreservedAnalyses checkBounds(llvm::Module &M, const Options &Opts,
                                    llvm::ModuleAnalysisManager &AM,
                                    Printer *Print);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_INSTRUMENT_H
