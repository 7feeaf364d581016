//===- BoundedCalls.h - Passing bounds through calls ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A function whose checks need its caller's bounds moves its body to a function
// `f$bounded` with more parameters. `f` stays, for callers that cannot be seen,
// and passes unknown bounds.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_BOUNDEDCALLS_H
#define PTXGUARD_BOUNDS_INSTRUMENT_BOUNDEDCALLS_H

#include "Bounds/Instrument/BoundsFlow.h"

namespace ptxguard::bounds {

/// An offset, a size and an object are passed side by side, and the table as an
/// address and a layout.
struct Convention {
  /// For each pointer parameter that has bounds, the first of their parameters.
  llvm::SmallVector<std::pair<unsigned, unsigned>, 4> Parameters;
  std::optional<unsigned> Table;
  /// The result is a struct of the pointer and its bounds.
  bool ReturnsBounds = false;
};

using Conventions = llvm::DenseMap<const llvm::Function *, Convention>;

/// Gives \p F the signature that \p Needed asks for, and returns the function
/// that now has the body. Calls and returns pass unknown bounds for a start.
llvm::Function *passBoundsThroughCalls(llvm::Function &F, const Needs &Needed,
                                       Conventions &All);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_BOUNDEDCALLS_H
