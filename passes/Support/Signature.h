//===- Signature.h - Replacing a function by another ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_SIGNATURE_H
#define PTXGUARD_SIGNATURE_H

#include "llvm/IR/Instructions.h"

namespace ptxguard {

/// Gives the name, properties and body of \p Old to a new function of type \p
/// NewType, with at least as many parameters. The body goes on using the
/// arguments of \p Old, and the caller replaces those and \p Old itself.
llvm::Function *moveBodyToNewType(llvm::Function &Old,
                                  llvm::FunctionType *NewType);

/// Erases those of \p Originals that only the others still call.
void eraseReplaced(llvm::ArrayRef<llvm::Function *> Originals);

} // namespace ptxguard

#endif // PTXGUARD_SIGNATURE_H
