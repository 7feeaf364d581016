//===- Recursion.h - The cycles of calls in a module ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_STACK_RECURSION_H
#define PTXGUARD_STACK_RECURSION_H

#include "llvm/IR/Module.h"
#include <vector>

namespace ptxguard {

/// A function attribute: the pass has seen it.
inline constexpr llvm::StringLiteral StackAttribute = "ptxguard-stack";

struct Recursion {
  struct Cycle {
    llvm::SmallVector<llvm::Function *, 1> Members;
    /// The stack that a member needs to make one more round, or to report.
    uint32_t Margin;
    /// Each call within it is direct, and can pass the depth on.
    bool HasDepth;
  };
  struct Kernel {
    llvm::Function *Entry;
    uint32_t Margin;
    /// It reaches no cycle here, but calls a function of another file.
    bool IsElsewhere;
  };

  std::vector<Cycle> Cycles;
  std::vector<Kernel> Kernels;
};

/// Leaves out what has StackAttribute.
Recursion findRecursion(llvm::Module &M, bool IsRelocatable);

} // namespace ptxguard

#endif // PTXGUARD_STACK_RECURSION_H
