//===- Printer.h - print<ptxguard-constants> ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_CONSTANTS_PRINTER_H
#define PTXGUARD_CONSTANTS_PRINTER_H

#include "ptxguard/Passes.h"

namespace ptxguard {

/// Writes to stderr what the constant bank and each parameter space hold,
/// and what would leave them.
void printConstants(llvm::Module &M, const Options &Opts,
                    llvm::ModuleAnalysisManager &AM);

} // namespace ptxguard

#endif // PTXGUARD_CONSTANTS_PRINTER_H
