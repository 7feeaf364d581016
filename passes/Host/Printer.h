//===- Printer.h - print<ptxguard-host> -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_PRINTER_H
#define PTXGUARD_HOST_PRINTER_H

#include "ptxguard/Passes.h"

namespace ptxguard {

/// Says how each CUDA function that \p M calls is routed. In RouteLaunches.cpp.
void printHost(llvm::Module &M, const Options &Opts,
               llvm::ModuleAnalysisManager &AM);

} // namespace ptxguard

#endif // PTXGUARD_HOST_PRINTER_H
