//===- Terms.h - Indices and addresses as sums ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_UNIFORMITY_TERMS_H
#define PTXGUARD_BARRIERS_UNIFORMITY_TERMS_H

#include "llvm/IR/Instructions.h"

namespace ptxguard::barriers {

const llvm::Value *stripCasts(const llvm::Value *V);

/// Whether \p A and \p B are one computation, perhaps written twice.
bool isSameComputation(const llvm::Value *A, const llvm::Value *B,
                       unsigned Depth = 4);

/// An integer or an address, with no regard to the sizes of elements.
struct Sum {
  explicit Sum(const llvm::Value *V);

  llvm::SmallVector<const llvm::Value *, 4> Terms;
  /// Those that a counter has added, any number of times.
  llvm::SmallVector<const llvm::Value *, 2> Steps;
};

/// If the sides of \p Compare have terms in common, as in
/// `for (i = first; i < first + n; ++i)`, the others.
std::optional<llvm::SmallVector<const llvm::Value *, 2>>
distinctTerms(const llvm::ICmpInst &Compare);

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_UNIFORMITY_TERMS_H
