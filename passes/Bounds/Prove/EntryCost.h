//===- EntryCost.h - When a copy of a kernel is worth compiling -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The back end compiles each entry of a kernel, and ptxas compiles each again
// with all that it calls. Both take more than linear time in the size of that
// code, so the larger a kernel is, the more a further entry has to save.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PROVE_ENTRYCOST_H
#define PTXGUARD_BOUNDS_PROVE_ENTRYCOST_H

#include "llvm/IR/PassManager.h"

namespace ptxguard::bounds {

/// Whether \p Entry, with its callees, takes seconds to compile.
bool isLarge(llvm::Function &Entry, llvm::FunctionAnalysisManager &FAM);

/// Whether \p Proved, a copy of \p Kernel, does without enough of its checks.
bool savesEnough(llvm::Function &Proved, llvm::Function &Kernel,
                 llvm::FunctionAnalysisManager &FAM);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PROVE_ENTRYCOST_H
