//===- StaticVariables.h - One name for each static variable --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// With -fgpu-rdc, clang gives a `static __device__` or `static __constant__`
// variable a suffix once it has seen host code use it. Kernels that it compiled
// before that go on using the bare name, which nothing defines:
//
//   @_ZL5table = external addrspace(4) constant [4 x i32]
//   @_ZL5table__static__397b10f0c9587cc1 = addrspace(4) constant [4 x i32] ...
//
// nvcc builds such programs, so ptxguard-nvcc has to.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_FRONTEND_STATICVARIABLES_H
#define PTXGUARD_FRONTEND_STATICVARIABLES_H

#include "llvm/IR/PassManager.h"

namespace ptxguard {

/// Points the uses of such a declaration at its definition.
struct JoinStaticVariablesPass : llvm::PassInfoMixin<JoinStaticVariablesPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
  static bool isRequired() { return true; }
};

} // namespace ptxguard

#endif // PTXGUARD_FRONTEND_STATICVARIABLES_H
