//===- FrontEnd.h - What clang leaves undone ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_FRONTEND_FRONTEND_H
#define PTXGUARD_FRONTEND_FRONTEND_H

#include "ptxguard/Options.h"
#include "llvm/IR/PassManager.h"

namespace ptxguard {

// These four need a device module as clang generated it, and return whether
// they changed it.

/// Turns loads of threadIdx, blockIdx, blockDim and gridDim into reads of their
/// registers. Any other use gets a local copy, as it does from nvcc.
bool lowerBuiltinVariables(llvm::Module &M);

/// Turns the annotations that stand for `__cluster_dims__` and `__maxnreg__`,
/// for which clang generates nothing, into the back end's attributes.
bool applyKernelAttributes(llvm::Module &M);

/// Starts child kernels through the device runtime's second interface.
bool upgradeDeviceLaunches(llvm::Module &M);

/// Points the uses of a static variable's stray declaration at its definition.
bool joinStaticVariables(llvm::Module &M);

/// Warns of a tensor map that lacks `__grid_constant__`. Needs code inlined.
void warnOfCopiedTensorMaps(llvm::Module &M, const Options &Opts,
                            llvm::ModuleAnalysisManager &);

/// Moves the constant offsets of addresses into the inline PTX that takes them,
/// and returns whether there was one. Runs after the optimiser.
bool foldAddressOffsets(llvm::Module &M);

/// Spells source paths so that ptxas can read them, and returns whether any
/// changed. Runs after the passes that copy paths into warnings and reports.
bool escapePaths(llvm::Module &M);

} // namespace ptxguard

#endif // PTXGUARD_FRONTEND_FRONTEND_H
