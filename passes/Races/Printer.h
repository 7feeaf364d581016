//===- Printer.h - What the check for races would do ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_RACES_PRINTER_H
#define PTXGUARD_RACES_PRINTER_H

#include "ptxguard/Passes.h"

namespace ptxguard {

/// Writes each kernel's checks and events to stderr.
void printRaces(llvm::Module &M, const Options &Opts,
                llvm::ModuleAnalysisManager &AM);

} // namespace ptxguard

#endif // PTXGUARD_RACES_PRINTER_H
