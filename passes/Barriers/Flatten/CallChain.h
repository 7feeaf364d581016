//===- CallChain.h - Whose code an instruction is -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_FLATTEN_CALLCHAIN_H
#define PTXGUARD_BARRIERS_FLATTEN_CALLCHAIN_H

#include "llvm/IR/Instructions.h"

namespace ptxguard::barriers {

/// Whether \p F belongs to one of the toolkit's C++ libraries. Goes by name, so
/// that the answer does not depend on line tables.
bool isLibraryFunction(const llvm::Function &F);

/// One level of the calls that lead to an instruction.
struct CallLevel {
  /// The instruction or call, in the user's module.
  const llvm::Instruction *Site;
  /// Null without line tables. Code that was inlined before the pass ran has
  /// several levels with one Site.
  const llvm::DILocation *Loc;

  /// Library code is trusted to synchronise correctly.
  bool isLibrary() const;
  /// Whether this is a place to show to the user.
  bool isUsers() const;

  bool operator==(const CallLevel &Other) const {
    return Site == Other.Site && Loc == Other.Loc;
  }
};

/// From the instruction out to the kernel.
using CallChain = llvm::SmallVector<CallLevel, 4>;

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_FLATTEN_CALLCHAIN_H
