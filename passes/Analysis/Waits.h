//===- Waits.h - Whether threads wait for each other ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Besides the operations that wait by themselves, a wait is a loop whose exit
// depends on a poll:
//
//   while (atomicCAS(turn, me, me) != me) ;
//
// A loop that retries an update is none, since it ends once the others stop:
//
//   do old = atomicCAS(p, seen = old, f(old)); while (old != seen);
//
// A wait that is missed can hang a kernel, and a false one costs at most the
// context after a fault, or memory. So a loop waits in case of doubt.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ANALYSIS_WAITS_H
#define PTXGUARD_ANALYSIS_WAITS_H

#include "NVPTX/SyncOps.h"
#include "llvm/ADT/SmallPtrSet.h"

namespace ptxguard {

/// The widest wait in \p Kernel and all that it calls.
Wait widestWait(llvm::Function &Kernel);

/// The functions in which a thread that exits may leave others waiting for
/// ever, for itself or for its block's slot, when \p Functions run.
llvm::SmallPtrSet<llvm::Function *, 16>
findAwaitedFunctions(llvm::ArrayRef<llvm::Function *> Functions);

} // namespace ptxguard

#endif // PTXGUARD_ANALYSIS_WAITS_H
