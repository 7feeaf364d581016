//===- Failures.h - The code that runs once a thread has failed -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A language with exceptions or panics ends each in a trap, after code of its
// own that prints a message and tells the host:
//
//   fail:
//     call void @report_exception(...)
//     call void @signal_exception(...)    ; may end the thread by itself
//     call void @llvm.trap()
//
// Such a path is no part of what the user's kernel computes.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ANALYSIS_FAILURES_H
#define PTXGUARD_ANALYSIS_FAILURES_H

#include "Analysis/CallTree.h"

namespace ptxguard {

class FailurePaths {
public:
  /// No path goes back past an instruction that \p Matters.
  explicit FailurePaths(
      const CallTree &Tree,
      llvm::function_ref<bool(llvm::Instruction &)> Matters = nullptr);

  /// The instruction from which a thread in \p Block is certain to fail, or
  /// null.
  const llvm::Instruction *startIn(const llvm::BasicBlock &Block) const {
    return Starts.lookup(&Block);
  }

  /// Whether \p F is called only on such paths.
  bool isReporter(const llvm::Function &F) const {
    return Reporters.contains(&F);
  }

  /// Whether a thread that runs \p I is certain to fail.
  bool contains(const llvm::Instruction &I) const;

private:
  bool fails(const llvm::Instruction &I) const;
  void findPaths(llvm::Function &F,
                 llvm::function_ref<bool(llvm::Instruction &)> Matters);

  llvm::DenseMap<const llvm::BasicBlock *, const llvm::Instruction *> Starts;
  llvm::DenseSet<const llvm::Function *> Reporters;
};

} // namespace ptxguard

#endif // PTXGUARD_ANALYSIS_FAILURES_H
