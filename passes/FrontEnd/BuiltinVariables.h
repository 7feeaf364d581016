//===- BuiltinVariables.h - threadIdx as a variable -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// To nvcc, threadIdx is a `const uint3`, which a program may copy, bind to a
// reference or deduce a type from. No header can have both that type and reads
// of a special register, so ptxguard-nvcc's headers declare a plain variable:
//
//   %y = load i32, ptr getelementptr (i8, ptr @__ptxguard_threadIdx, i64 4)
//
// becomes
//
//   %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_FRONTEND_BUILTINVARIABLES_H
#define PTXGUARD_FRONTEND_BUILTINVARIABLES_H

#include "llvm/IR/PassManager.h"

namespace ptxguard {

/// Turns loads of threadIdx, blockIdx, blockDim and gridDim into reads of their
/// registers. Any other use gets a local copy, as it does from nvcc.
struct LowerBuiltinVariablesPass
    : llvm::PassInfoMixin<LowerBuiltinVariablesPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
  static bool isRequired() { return true; }
};

} // namespace ptxguard

#endif // PTXGUARD_FRONTEND_BUILTINVARIABLES_H
