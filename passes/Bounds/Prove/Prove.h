//===- Prove.h - The stage amid the optimiser -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PROVE_PROVE_H
#define PTXGUARD_BOUNDS_PROVE_PROVE_H

#include "ptxguard/Passes.h"
#include "llvm/Analysis/LoopInfo.h"

namespace ptxguard::bounds {

/// For code that is inlined and simplified but not yet unrolled: marks the
/// accesses that are always in bounds, and gives each kernel the footprints by
/// which the host can prove a launch, and an entry that relies on them.
/// CheckBoundsPass runs it if nothing has yet.
struct ProveAccessesPass : ConfiguredPass<ProveAccessesPass> {
  explicit ProveAccessesPass(Options O) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

/// Moves the scalar variables of \p F to registers.
void promoteScalars(llvm::Function &F, llvm::FunctionAnalysisManager &FAM);

/// Inlines into \p Functions the small ones that take or return addresses, and
/// splits up their structs. Erases those that nothing calls any more.
void exposeOrigins(llvm::ArrayRef<llvm::Function *> Functions,
                   llvm::FunctionAnalysisManager &FAM);

/// Casts the base of each integer address in \p F before adding its offset.
/// Returns whether there was one.
bool splitIntegerAddresses(llvm::Function &F,
                           llvm::FunctionAnalysisManager &FAM);

/// Gives the loops of \p F that have windowed accesses a copy without their
/// checks, where threads need not run them together.
void unswitchWindowedLoops(llvm::Function &F);
bool canUnswitch(const llvm::Loop &L);

/// Without this many checks, even a large kernel is much faster.
inline constexpr unsigned ManyChecks = 128;

/// About how often \p I runs, if the code outside loops runs once.
double weightOf(const llvm::Instruction &I, const llvm::LoopInfo &Loops);

/// Whether \p Entry, with its callees, takes seconds to compile.
bool isLarge(llvm::Function &Entry, llvm::FunctionAnalysisManager &FAM);

/// Whether \p Proved, a copy of \p Kernel, does without enough of its checks.
bool savesEnough(llvm::Function &Proved, llvm::Function &Kernel,
                 llvm::FunctionAnalysisManager &FAM);

/// See VectorIndices.cpp. Returns whether anything changed.
bool splitVectorIndices(llvm::Function &F);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PROVE_PROVE_H
