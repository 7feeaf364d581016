//===- Passes.h - The passes ----------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A compiler that embeds LLVM needs only registerPasses(), or GuardPass in a
// pipeline of its own. Every pass leaves modules of other targets alone.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_PASSES_H
#define PTXGUARD_PASSES_H

#include "ptxguard/Options.h"
#include "llvm/IR/PassManager.h"

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace ptxguard {

/// A module pass that takes Options and runs at every optimisation level.
template <typename Derived>
class ConfiguredPass : public llvm::PassInfoMixin<Derived> {
public:
  static bool isRequired() { return true; }

protected:
  Options Opts;

private:
  explicit ConfiguredPass(Options Opts) : Opts(std::move(Opts)) {}
  friend Derived;
};

/// Warns of barriers that only some threads reach. Changes nothing.
struct CheckBarriersPass : ConfiguredPass<CheckBarriersPass> {
  explicit CheckBarriersPass(Options O = {}) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

/// Warns of reads of arrays that nothing can have set. Changes nothing.
struct CheckUnsetReadsPass : ConfiguredPass<CheckUnsetReadsPass> {
  explicit CheckUnsetReadsPass(Options O = {}) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

/// Passes arguments through global memory until the parameter space fits.
struct MoveLargeArgumentsPass : ConfiguredPass<MoveLargeArgumentsPass> {
  explicit MoveLargeArgumentsPass(Options O = {})
      : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

/// Gives each kernel that uses shared memory a twin that checks it for races.
struct CheckRacesPass : ConfiguredPass<CheckRacesPass> {
  explicit CheckRacesPass(Options O = {}) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

/// Moves constants to global memory until the constant bank fits.
struct DemoteConstantsPass : ConfiguredPass<DemoteConstantsPass> {
  explicit DemoteConstantsPass(Options O = {}) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

/// Moves oversized local arrays to a pool in global memory.
struct PromoteLocalsPass : ConfiguredPass<PromoteLocalsPass> {
  explicit PromoteLocalsPass(Options O = {}) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

/// Marks the kernels that may recurse, so that they get more stack, and makes
/// each recursive function look at what is left.
struct GuardStackPass : ConfiguredPass<GuardStackPass> {
  explicit GuardStackPass(Options O = {}) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

/// Checks each memory access against the object its pointer came from.
struct CheckBoundsPass : ConfiguredPass<CheckBoundsPass> {
  explicit CheckBoundsPass(Options O = {}) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

/// Moves static shared arrays to dynamic shared memory until the rest fit.
struct MoveSharedPass : ConfiguredPass<MoveSharedPass> {
  explicit MoveSharedPass(Options O = {}) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

/// Routes the CUDA calls of a host module through the host runtime, and links
/// that runtime in.
struct RouteLaunchesPass : ConfiguredPass<RouteLaunchesPass> {
  explicit RouteLaunchesPass(Options O = {}) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

/// All of the above that the options enable, in that order.
struct GuardPass : ConfiguredPass<GuardPass> {
  explicit GuardPass(Options O = {}) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

/// Makes the pass names known to \p PB, and adds the passes to the default
/// pipelines it builds, each where it works best. \p Opts are the settings of
/// those pipelines and the defaults of the named passes.
void registerPasses(llvm::PassBuilder &PB, const Options &Opts = {});

} // namespace ptxguard

#endif // PTXGUARD_PASSES_H
