//===- Preserve.h - Evidence that outlasts the optimiser ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The optimiser takes every access to be in bounds. It turns the index into a
// one-row array to zero, deletes a store past a local array, and folds a load
// past a constant table. The fault then never happens, but the program is still
// wrong, and the verdict would depend on the optimisation level.
//
// So such an access gets a witness: a call of llvm.annotation that holds its
// offset. The call costs nothing in the optimiser's heuristics and does not use
// the pointer, so arrays still move to registers. It is checked like an access,
// and then removed.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PRESERVE_PRESERVE_H
#define PTXGUARD_BOUNDS_PRESERVE_PRESERVE_H

#include "Bounds/Report/Objects.h"
#include "llvm/IR/PassManager.h"
#include "llvm/IR/Use.h"

namespace ptxguard::bounds {

struct Witness {
  llvm::Use *Offset;
  ObjectDescription Object;
  uint64_t Bytes;
  ABI::AccessKind Kind;
};

bool isWitness(const llvm::Value &V);
std::optional<Witness> readWitness(const llvm::Value &V);

/// Gives a witness to each access of \p F that needs one and has none.
bool addWitnesses(llvm::Function &F, LocalNames &Names);

void removeWitnesses(llvm::Function &F);

/// Runs after inlining, which shows more accesses to be of a local array.
struct AddWitnessesPass : llvm::PassInfoMixin<AddWitnessesPass> {
  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &AM);
};

/// Removes the witnesses whose offset has turned out constant and in bounds.
struct PruneWitnessesPass : llvm::PassInfoMixin<PruneWitnessesPass> {
  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &AM);
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PRESERVE_PRESERVE_H
