//===- CallSites.h - The lines that a thread is at ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// passes/Host/MarkCallSites.cpp brackets each call of the user's that can reach
// a hook. That takes a few nanoseconds, where unwinding would take as long as
// a launch, and needs no debug information at run time.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_PROCESS_CALLSITES_H
#define PTXGUARD_HOST_PROCESS_CALLSITES_H

#include "host/core/Provenance.h"

namespace ptxguard::host {

/// The user's lines that have led the calling thread into a hook.
CallTrace currentLines();

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_PROCESS_CALLSITES_H
