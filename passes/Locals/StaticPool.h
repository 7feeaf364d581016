//===- StaticPool.h - The pool that a module carries ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_LOCALS_STATICPOOL_H
#define PTXGUARD_LOCALS_STATICPOOL_H

#include "Locals/Plan.h"
#include "llvm/ADT/StringMap.h"

namespace llvm {
class GlobalVariable;
} // namespace llvm

namespace ptxguard::locals {

/// The size of the static chunk for the kernels of \p Plans. \p RequestedBytes
/// is 0 to leave the choice open.
uint64_t chooseStaticPages(llvm::ArrayRef<KernelPlan> Plans,
                           uint64_t RequestedBytes);

/// The module's own chunk, which lets its kernels run under any launcher, and
/// the records through which the host runtime adds more.
class StaticPool {
public:
  StaticPool(llvm::Module &M, llvm::ArrayRef<KernelPlan> Plans, uint64_t Pages);

  /// The ABI::PoolUser of \p Kernel.
  llvm::GlobalVariable &user(const llvm::Function &Kernel) const;

private:
  llvm::StringMap<llvm::GlobalVariable *> Users;
};

/// The name of the user's kernel that \p Kernel is, or is a copy of.
llvm::StringRef entryName(const llvm::Function &Kernel);

} // namespace ptxguard::locals

#endif // PTXGUARD_LOCALS_STATICPOOL_H
