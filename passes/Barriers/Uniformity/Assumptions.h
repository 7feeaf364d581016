//===- Assumptions.h - What a kernel states of its launch -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// `i < n` parts no threads if n is known to suit the launch:
//
//   __builtin_assume(blockDim.x == n);       threadIdx.x < n
//   __builtin_assume(n % blockDim.y == 0);   blockIdx.y * blockDim.y
//                                                + threadIdx.y < n
//
// Assertions become assumptions in a finished copy. The launch is the same for
// all of a kernel, so where a fact about it is stated does not matter.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_UNIFORMITY_ASSUMPTIONS_H
#define PTXGUARD_BARRIERS_UNIFORMITY_ASSUMPTIONS_H

#include "Barriers/Uniformity/Terms.h"

namespace ptxguard::barriers {

/// Says that Left is equal to, less than or at most Right.
struct Comparison {
  llvm::CmpInst::Predicate Predicate;
  const llvm::Value *Left, *Right;
};

/// What holds if \p I is an assumption. An equality is given both ways round.
llvm::SmallVector<Comparison, 2> assumedComparisons(const llvm::Instruction &I);

/// The sizes that a kernel ties to blockDim and gridDim.
class LaunchFacts {
public:
  explicit LaunchFacts(const llvm::Function &F);

  /// If the facts show that the outcome of \p Compare does not depend on some
  /// coordinate of a thread, the values on which it still depends.
  std::optional<llvm::SmallVector<const llvm::Value *, 2>>
  remainingTerms(const llvm::ICmpInst &Compare) const;

private:
  struct Fact {
    const llvm::Value *Size;
    /// Which of blockDim and gridDim, multiplied, give the extent.
    unsigned Extent;
    /// The size is a multiple of the extent; otherwise it is no smaller.
    bool IsMultiple;
  };

  llvm::SmallVector<Fact, 0> Facts;
};

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_UNIFORMITY_ASSUMPTIONS_H
