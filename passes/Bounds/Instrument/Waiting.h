//===- Waiting.h - Kernels whose threads wait for each other --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// To go on after a fault, the faulting thread exits. The hardware counts it as
// having arrived at every later barrier of the whole block and every warp
// operation. It does not for a barrier with a count, a lock or a flag in
// memory, where the other threads would wait for ever.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_WAITING_H
#define PTXGUARD_BOUNDS_INSTRUMENT_WAITING_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallPtrSet.h"

namespace llvm {
class Function;
} // namespace llvm

namespace ptxguard::bounds {

/// Those of \p Functions that can run in a kernel with such a wait.
llvm::SmallPtrSet<llvm::Function *, 16>
findAwaitedFunctions(llvm::ArrayRef<llvm::Function *> Functions);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_WAITING_H
