//===- EscapePaths.h - Source paths that ptxas can read -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The back end copies source paths into `.file` directives and comments. ptxas
// refuses any byte outside ASCII, even in a comment, and ends a string at `\"`.
// It decodes no escape, so no spelling gives a debugger the true path.
//
//   "café/k.cu"  becomes  "caf%C3%A9/k.cu"
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_FRONTEND_ESCAPEPATHS_H
#define PTXGUARD_FRONTEND_ESCAPEPATHS_H

#include "llvm/IR/PassManager.h"

namespace ptxguard {

/// Runs after the passes that copy paths into warnings and fault reports.
struct EscapePathsPass : llvm::PassInfoMixin<EscapePathsPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

} // namespace ptxguard

#endif // PTXGUARD_FRONTEND_ESCAPEPATHS_H
