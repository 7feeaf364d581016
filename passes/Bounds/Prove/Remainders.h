//===- Remainders.h - The ways to write a remainder -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PROVE_REMAINDERS_H
#define PTXGUARD_BOUNDS_PROVE_REMAINDERS_H

#include "llvm/IR/Value.h"
#include <optional>

namespace ptxguard::bounds {

struct Remainder {
  llvm::Value *Dividend = nullptr;
  llvm::Value *Divisor = nullptr;
  bool IsSigned = false;
  /// Set if the quotient is `(umulhi(x, Multiplier) + x) >> Shift`. It is then
  /// a remainder only if the host chose those two to suit the divisor.
  llvm::Value *Multiplier = nullptr;
  llvm::Value *Shift = nullptr;
};

/// Recognises `x % y`, and `x - q * y` where q is the quotient. The optimiser
/// writes the second where the quotient is used too.
std::optional<Remainder> readRemainder(llvm::Value *V);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PROVE_REMAINDERS_H
