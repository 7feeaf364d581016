//===- Assumptions.h - What assertions say about values -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_UNIFORMITY_ASSUMPTIONS_H
#define PTXGUARD_BARRIERS_UNIFORMITY_ASSUMPTIONS_H

#include "llvm/ADT/SmallVector.h"
#include <cstdint>

namespace llvm {
class Instruction;
class Value;
} // namespace llvm

namespace ptxguard::barriers {

/// The values that equal a constant if \p I is an assumption, as assertions
/// become in a finished copy.
llvm::SmallVector<std::pair<const llvm::Value *, uint64_t>, 1>
assumedEqualities(const llvm::Instruction &I);

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_UNIFORMITY_ASSUMPTIONS_H
