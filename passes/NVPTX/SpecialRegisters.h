//===- SpecialRegisters.h - Reads of %tid and its kin ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVPTX_SPECIALREGISTERS_H
#define PTXGUARD_NVPTX_SPECIALREGISTERS_H

#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/Value.h"

namespace ptxguard {

/// The special register whose value \p V is, such as "tid.x" or "activemask",
/// by an intrinsic or by inline PTX. Empty for any other value.
llvm::StringRef specialRegister(const llvm::Value &V);

/// Whether \p V reads a register whose name starts with \p Prefix, if only as
/// one step of some inline PTX.
bool readsSpecialRegister(const llvm::Value &V, llvm::StringRef Prefix);

/// The intrinsic that reads the register \p Name.
llvm::Intrinsic::ID specialRegisterIntrinsic(const llvm::Twine &Name);

} // namespace ptxguard

#endif // PTXGUARD_NVPTX_SPECIALREGISTERS_H
