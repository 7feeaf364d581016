//===- IntegerAddresses.h - Pointers that pass through integers -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Inline PTX takes shared addresses as 32-bit integers, programs align pointers
// by masking, and Numba indexes strided arrays by integer arithmetic.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ANALYSIS_INTEGERADDRESSES_H
#define PTXGUARD_ANALYSIS_INTEGERADDRESSES_H

#include "Analysis/Origins.h"

namespace ptxguard {

/// How the integer \p V follows from a pointer, if on every path it is that one
/// pointer moved by some distance.
std::optional<Derivation> deriveInteger(llvm::Value *V);

} // namespace ptxguard

#endif // PTXGUARD_ANALYSIS_INTEGERADDRESSES_H
