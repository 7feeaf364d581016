//===- Printer.h - print<ptxguard-barriers> -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_PRINTER_H
#define PTXGUARD_BARRIERS_PRINTER_H

#include "ptxguard/Passes.h"

namespace ptxguard {

/// Writes to stderr the verdict on each barrier and warp operation.
void printBarriers(llvm::Module &M, const Options &Opts,
                   llvm::ModuleAnalysisManager &AM);

} // namespace ptxguard

#endif // PTXGUARD_BARRIERS_PRINTER_H
