//===- Printer.h - print<ptxguard-locals> ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_LOCALS_PRINTER_H
#define PTXGUARD_LOCALS_PRINTER_H

#include "ptxguard/Passes.h"

namespace ptxguard {

/// Writes to stderr the plan for each kernel's local objects.
void printLocals(llvm::Module &M, const Options &Opts,
                 llvm::ModuleAnalysisManager &AM);

} // namespace ptxguard

#endif // PTXGUARD_LOCALS_PRINTER_H
