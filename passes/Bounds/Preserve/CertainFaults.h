//===- CertainFaults.h - Accesses that are wrong whenever they run --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PRESERVE_CERTAINFAULTS_H
#define PTXGUARD_BOUNDS_PRESERVE_CERTAINFAULTS_H

#include "llvm/IR/PassManager.h"

namespace ptxguard {
class Diagnostics;
class LocalNames;

namespace bounds {

/// Warns of constant indices out of bounds, and of loops with constant limits
/// that run past an array. Only the shape of the source tells those from dead
/// code that unrolling or inlining has made.
void warnOfCertainFaults(llvm::Function &F, llvm::FunctionAnalysisManager &FAM,
                         LocalNames &Names, Diagnostics &Diags);

} // namespace bounds
} // namespace ptxguard

#endif // PTXGUARD_BOUNDS_PRESERVE_CERTAINFAULTS_H
