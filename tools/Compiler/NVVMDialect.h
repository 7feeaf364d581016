//===- NVVMDialect.h - From NVVM IR to LLVM's -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Front ends written for NVIDIA's libNVVM lean on things that only it handles.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_COMPILER_NVVMDIALECT_H
#define PTXGUARD_COMPILER_NVVMDIALECT_H

#include "llvm/Support/Error.h"

namespace llvm {
class Module;
} // namespace llvm

namespace ptxguard {

/// Rewrites the intrinsics that only libNVVM has, and refuses a module that
/// calls one with no counterpart.
llvm::Error lowerNVVMIntrinsics(llvm::Module &M);

/// libNVVM assumes that any function or volatile assembly may depend on which
/// threads reach it together. LLVM merges and copies such calls unless told so.
void markConvergent(llvm::Module &M);

/// Turns each store of a large aggregate of equal bytes into a memset. Numba
/// clears every local array so, and the optimiser's time grows faster than the
/// square of its length.
void lowerAggregateStores(llvm::Module &M);

} // namespace ptxguard

#endif // PTXGUARD_COMPILER_NVVMDIALECT_H
