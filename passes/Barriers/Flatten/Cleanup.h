//===- Cleanup.h - Simplifying a copy without reshaping it ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// These steps take away what a front end adds to a function and keep every
// branch that its source has. They are for scratch copies only: what they
// leave has the uniformity of the original, and not always its meaning.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_FLATTEN_CLEANUP_H
#define PTXGUARD_BARRIERS_FLATTEN_CLEANUP_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/IR/Instruction.h"
#include "llvm/IR/PassManager.h"

namespace ptxguard::barriers {

class Cleanup {
public:
  using InstructionFilter = llvm::function_ref<bool(llvm::Instruction &)>;

  Cleanup();

  /// Undoes the front end's own control flow in a fresh copy. \p MaySync tells
  /// which instructions must not be duplicated.
  void normalize(llvm::Function &F, InstructionFilter MaySync);

  /// Turns stack slots into values, and drops dead code.
  void simplify(llvm::Function &F);

  /// Readies \p F for analysis: no path ends in a trap, every loop has an exit,
  /// and values leave loops through phis.
  void finish(llvm::Function &F, InstructionFilter MaySync);

private:
  template <typename PassT> void run(PassT Pass, llvm::Function &F);

  llvm::FunctionAnalysisManager Analyses;
};

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_FLATTEN_CLEANUP_H
