//===- KernelAttributes.h - What nvcc's attributes say of a kernel --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_FRONTEND_KERNELATTRIBUTES_H
#define PTXGUARD_FRONTEND_KERNELATTRIBUTES_H

#include "ptxguard/Options.h"
#include "llvm/IR/PassManager.h"

namespace ptxguard {

/// Turns the annotations that stand for `__cluster_dims__` and `__maxnreg__`,
/// for which clang generates nothing, into the back end's attributes.
struct ApplyKernelAttributesPass
    : llvm::PassInfoMixin<ApplyKernelAttributesPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

/// Warns of a tensor map that lacks `__grid_constant__`. Needs code inlined.
struct FindCopiedTensorMapsPass
    : llvm::PassInfoMixin<FindCopiedTensorMapsPass> {
  explicit FindCopiedTensorMapsPass(Options Opts) : Opts(std::move(Opts)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }

  Options Opts;
};

} // namespace ptxguard

#endif // PTXGUARD_FRONTEND_KERNELATTRIBUTES_H
