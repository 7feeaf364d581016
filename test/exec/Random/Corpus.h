//===- Corpus.h - Compiled random kernels ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_EXEC_RANDOM_CORPUS_H
#define PTXGUARD_EXEC_RANDOM_CORPUS_H

#include "Random/Dice.h"
#include "Random/Trial.h"
#include "llvm/ADT/Sequence.h"

namespace ptxguard::exec::random {

/// How a module is compiled, and what may be expected of the result.
struct Recipe {
  std::string Pipeline;
  std::string Options;
  bool OptNone = false;
  bool ChecksBounds = true;
  bool ChecksIndices = false;
  bool Recovers = false;
  Fidelity Reports = Fidelity::Exact;
};

/// Calls \p Check on each kernel that --seed and --kernels ask for. A failure
/// in it names the flags that run that kernel alone.
void forEachKernel(
    Barriers Placement, Recipe (*ChooseRecipe)(Dice &),
    llvm::function_ref<void(const Sample &, const Recipe &, Program &)> Check);

/// The seeds that --seed and --kernels ask for.
llvm::iota_range<uint64_t> seeds();

/// For --print-ir.
void printIfAsked(const std::string &IR);

/// Whether the run is long enough for every kind of case to turn up.
bool isFullRun();

} // namespace ptxguard::exec::random

#endif // PTXGUARD_EXEC_RANDOM_CORPUS_H
