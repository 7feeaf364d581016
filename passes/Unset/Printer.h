//===- Printer.h - print<ptxguard-unset> ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_UNSET_PRINTER_H
#define PTXGUARD_UNSET_PRINTER_H

#include "ptxguard/Passes.h"

namespace ptxguard {

/// Writes to stderr the verdict on each array that is not plainly filled first.
void printUnset(llvm::Module &M, const Options &Opts,
                llvm::ModuleAnalysisManager &AM);

} // namespace ptxguard

#endif // PTXGUARD_UNSET_PRINTER_H
