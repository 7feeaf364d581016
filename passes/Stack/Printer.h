//===- Printer.h - The recursion that the pass sees -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_STACK_PRINTER_H
#define PTXGUARD_STACK_PRINTER_H

#include "ptxguard/Passes.h"

namespace ptxguard {

/// Writes each cycle of calls, and each kernel that may reach one, to stderr.
void printStack(llvm::Module &M, const Options &Opts,
                llvm::ModuleAnalysisManager &AM);

} // namespace ptxguard

#endif // PTXGUARD_STACK_PRINTER_H
