//===- NarrowEntry.h - An entry for full blocks -----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A block has 65,536 registers, so a kernel that needs 65 for each thread can
// no longer start 1,024. Checks take registers, but only ptxas knows how many.
// Where they could tip the balance, a copy of the entry is held to the
// registers of a full block. It may spill, and so the host starts it only when
// no other entry fits.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_NARROWENTRY_H
#define PTXGUARD_BOUNDS_INSTRUMENT_NARROWENTRY_H

#include "llvm/IR/PassManager.h"

namespace ptxguard::bounds {

/// Sees to it that the checks of \p Entry, an entry of \p Kernel, can run in a
/// large block. Returns whether that took a narrow entry.
bool fitLargeBlocks(llvm::Function &Entry, llvm::Function &Kernel,
                    llvm::FunctionAnalysisManager &FAM);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_NARROWENTRY_H
