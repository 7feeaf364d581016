//===- Host.h - What the passes do for the host runtime -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The driver takes 90 MiB of an H200 as soon as it loads a module that refers
// to `vprintf` and `__assertfail`, whether or not they run. Under the host
// runtime neither is needed.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_HOST_H
#define PTXGUARD_HOST_HOST_H

#include "ptxguard/Passes.h"

namespace ptxguard {

/// Makes the device runtime trap where it would print, as `device-reports`
/// asks.
struct DropReportsPass : ConfiguredPass<DropReportsPass> {
  explicit DropReportsPass(Options O) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

} // namespace ptxguard

#endif // PTXGUARD_HOST_HOST_H
