//===- Host.h - What the passes do for the host runtime -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_HOST_H
#define PTXGUARD_HOST_HOST_H

#include "ptxguard/Passes.h"
#include "llvm/IR/Function.h"

namespace ptxguard {

/// runtime/host/process/Hook.h defines the entries, and says when the version
/// changes.
inline constexpr llvm::StringLiteral EntryPrefix = "__ptxguard_v2_";
/// That of the entries which objects of the previous version call.
inline constexpr llvm::StringLiteral OldEntryPrefix = "__ptxguard_v1_";

/// Whether RouteLaunchesPass has yet to run on \p M, and has a runtime for it.
bool canBeRouted(const llvm::Module &M);
/// The CUDA functions of \p M that will go through a hook.
llvm::SmallVector<llvm::Function *> findHooked(llvm::Module &M);

/// Whether \p F is what clang calls on the host in a kernel's place.
inline bool isStub(const llvm::Function &F) {
  return F.getName().contains("__device_stub__");
}

/// Makes a kernel's stub return if it was called without `<<<...>>>`.
struct GuardStubsPass : ConfiguredPass<GuardStubsPass> {
  explicit GuardStubsPass(Options O) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

/// Tells the host runtime which of the user's lines has led to a hook.
struct MarkCallSitesPass : ConfiguredPass<MarkCallSitesPass> {
  explicit MarkCallSitesPass(Options O) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

/// Makes the device runtime trap where it would print, as `device-reports`
/// asks.
struct DropReportsPass : ConfiguredPass<DropReportsPass> {
  explicit DropReportsPass(Options O) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

} // namespace ptxguard

#endif // PTXGUARD_HOST_HOST_H
