//===- Subscripts.h - Indices into the rows and fields of C++ -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PRESERVE_SUBSCRIPTS_H
#define PTXGUARD_BOUNDS_PRESERVE_SUBSCRIPTS_H

#include "Bounds/Preserve/IndexWitness.h"

namespace ptxguard::bounds {

/// Whether \p M still has clang's subscripts. Warns if the optimiser has run.
bool keepsSubscripts(llvm::Module &M, Diagnostics &Diags);

/// Passes each index of \p F that may leave a row or a field through a mark.
/// Returns whether there was one.
bool markSubscripts(llvm::Function &F, LocalNames &Names);

/// Finds out about the arrays that inlining into \p F has shown. That cannot
/// wait, since inlining \p F in turn drops its steps of zero bytes.
void decideSubscripts(llvm::Function &F);

/// A call that yields its first argument.
bool isSubscriptMark(const llvm::Value &V);

/// A mark, and what an access through it has to check.
struct MarkedIndex {
  llvm::CallInst *Mark;
  IndexWitness Check;
};

/// The subscripts that pick the element at which \p A starts, from the left.
llvm::SmallVector<MarkedIndex, 2> subscriptsOf(const Access &A);

/// The pointer that the first marked subscript of \p Address is applied to, or
/// else \p Address. Changing how that is computed loses no mark.
llvm::Use &beforeSubscripts(llvm::Use &Address);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PRESERVE_SUBSCRIPTS_H
