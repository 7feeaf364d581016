//===- Isolation.h - Surviving a failure inside LLVM ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_COMPILER_ISOLATION_H
#define PTXGUARD_COMPILER_ISOLATION_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/Error.h"

namespace ptxguard {

/// Runs \p Work on a thread with a large stack, and waits for it. If LLVM
/// reports a fatal error there, runs out of memory or crashes, the thread is
/// abandoned with whatever it had allocated, and the cause is returned.
llvm::Error runIsolated(llvm::function_ref<void()> Work);

/// Has \p Exit end the process, in place of abort(), when memory runs out or
/// LLVM gives up outside isolated work.
void setFatalExit(void (*Exit)(const char *Cause));

} // namespace ptxguard

#endif // PTXGUARD_COMPILER_ISOLATION_H
