//===- Printer.h - What becomes of static shared arrays -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_SHARED_PRINTER_H
#define PTXGUARD_SHARED_PRINTER_H

#include "ptxguard/Passes.h"

namespace ptxguard {

/// Writes the verdict on each kernel's static shared arrays to stderr.
void printShared(llvm::Module &M, const Options &Opts,
                 llvm::ModuleAnalysisManager &AM);

} // namespace ptxguard

#endif // PTXGUARD_SHARED_PRINTER_H
