//===- Promotion.h - What is done with the plans of a module --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_LOCALS_PROMOTION_H
#define PTXGUARD_LOCALS_PROMOTION_H

#include "Locals/Plan.h"
#include "llvm/ADT/DenseMap.h"

namespace llvm {
class Constant;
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
  llvm::Constant &user(const llvm::Function &Kernel) const {
    return *Users.at(&Kernel);
  }

private:
  llvm::DenseMap<const llvm::Function *, llvm::Constant *> Users;
};

} // namespace ptxguard::locals

#endif // PTXGUARD_LOCALS_PROMOTION_H
