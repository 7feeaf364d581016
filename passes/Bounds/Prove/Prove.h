//===- Prove.h - The stage amid the optimiser -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// CheckBoundsPass runs whichever of these has not run yet.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PROVE_PROVE_H
#define PTXGUARD_BOUNDS_PROVE_PROVE_H

#include "ptxguard/Passes.h"

namespace ptxguard::bounds {

/// For code in the shape of its source: warns of accesses that are certain to
/// fault, and keeps the optimiser from destroying what a report needs.
struct PreserveEvidencePass : ConfiguredPass<PreserveEvidencePass> {
  explicit PreserveEvidencePass(Options O) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

/// For code that is inlined and simplified but not yet unrolled: marks the
/// accesses that are always in bounds, and gives each kernel the footprints by
/// which the host can prove a launch, and an entry that relies on them.
struct ProveAccessesPass : ConfiguredPass<ProveAccessesPass> {
  explicit ProveAccessesPass(Options O) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

class Printer;
/// The last stage, which is CheckBoundsPass. \p Print may be null.
llvm::PreservedAnalyses checkBounds(llvm::Module &M, const Options &Opts,
                                    llvm::ModuleAnalysisManager &AM,
                                    Printer *Print);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PROVE_PROVE_H
