//===- Bank.h - What the constant bank holds ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BANK_H
#define PTXGUARD_BANK_H

#include "llvm/IR/Instructions.h"

namespace ptxguard {

struct BankObject {
  llvm::GlobalVariable *Variable;
  uint64_t Bytes;
  llvm::Align Alignment;
};

/// The variables of \p M in constant memory, in the order in which ptxas lays
/// them out. Declarations take room like any other, and so do unused
/// variables that are not private.
llvm::SmallVector<BankObject> bankContents(llvm::Module &M);

/// The bytes that \p Objects take in that order, with their padding.
uint64_t bankBytes(llvm::ArrayRef<BankObject> Objects);

} // namespace ptxguard

#endif // PTXGUARD_BANK_H
