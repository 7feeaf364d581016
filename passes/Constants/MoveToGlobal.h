//===- MoveToGlobal.h - Moving variables out of the bank ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_MOVETOGLOBAL_H
#define PTXGUARD_MOVETOGLOBAL_H

#include "Analysis/PointerFlow.h"

namespace ptxguard {

/// Whether \p V is typed as a pointer into constant memory.
bool isConstantPointer(const llvm::Value &V);

/// The uses in the flow of a variable that hold it in constant memory.
llvm::SmallVector<llvm::Use *> findObstacles(const PointerFlow &Flow);

/// Replaces each of \p Variables, which have no obstacles, by one of the same
/// name in global memory.
void moveToGlobal(llvm::ArrayRef<llvm::GlobalVariable *> Variables);

} // namespace ptxguard

#endif // PTXGUARD_MOVETOGLOBAL_H
