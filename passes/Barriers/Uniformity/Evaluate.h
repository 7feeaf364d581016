//===- Evaluate.h - Integer instructions on given operands ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_UNIFORMITY_EVALUATE_H
#define PTXGUARD_BARRIERS_UNIFORMITY_EVALUATE_H

#include "llvm/ADT/APInt.h"
#include "llvm/IR/Instructions.h"

namespace ptxguard::barriers {

using KnownValue = std::optional<llvm::APInt>;

/// The result of integer or address arithmetic; nothing if \p I is neither, or
/// needs an operand that is unknown. \p ValueOf is not asked about constant
/// integers. Unlike LLVM's constant folder, this leaves nothing in the context.
KnownValue
evaluate(const llvm::Instruction &I,
         llvm::function_ref<KnownValue(const llvm::Value *)> ValueOf);

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_UNIFORMITY_EVALUATE_H
