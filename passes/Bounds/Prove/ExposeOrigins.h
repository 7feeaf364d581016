//===- ExposeOrigins.h - Pointers out of stack slots and small calls ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// In code that was not optimised, every pointer passes through memory and every
// accessor is a call, so that no pointer has an origin and the line of a fault
// would be in some header.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PROVE_EXPOSEORIGINS_H
#define PTXGUARD_BOUNDS_PROVE_EXPOSEORIGINS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/IR/PassManager.h"

namespace ptxguard::bounds {

/// Moves the scalar variables of \p F to registers.
void promoteScalars(llvm::Function &F, llvm::FunctionAnalysisManager &FAM);

/// Inlines into \p Functions the small ones that take or return addresses, and
/// splits up their structs. Erases those that nothing calls any more.
void exposeOrigins(llvm::ArrayRef<llvm::Function *> Functions,
                   llvm::FunctionAnalysisManager &FAM);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PROVE_EXPOSEORIGINS_H
