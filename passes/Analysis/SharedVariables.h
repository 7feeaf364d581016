//===- SharedVariables.h - The shared memory that a function names --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ANALYSIS_SHAREDVARIABLES_H
#define PTXGUARD_ANALYSIS_SHAREDVARIABLES_H

#include "llvm/IR/Function.h"

namespace ptxguard {

/// The variables in shared memory that \p F itself names, static or not.
llvm::SmallVector<llvm::GlobalVariable *> sharedVariablesOf(llvm::Function &F);

} // namespace ptxguard

#endif // PTXGUARD_ANALYSIS_SHAREDVARIABLES_H
