//===- Promotion.h - What is done with the plans of a module --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_LOCALS_PROMOTION_H
#define PTXGUARD_LOCALS_PROMOTION_H

#include "Analysis/LocalNames.h"
#include "Locals/Plan.h"
#include "Support/Diagnostics.h"

namespace ptxguard::locals {

/// The size of the static chunk for the kernels of \p Plans. \p RequestedBytes
/// is 0 to leave the choice open.
uint64_t chooseStaticPages(llvm::ArrayRef<KernelPlan> Plans,
                           uint64_t RequestedBytes);

/// Defines the module's own chunk, which lets its kernels run under any
/// launcher. Returns the ABI::PoolUser of each plan's kernel, through which the
/// host runtime adds more.
llvm::SmallVector<llvm::Constant *>
addStaticPool(llvm::Module &M, llvm::ArrayRef<KernelPlan> Plans,
              uint64_t Pages);

/// Changes the plan's kernel and gives it its own copies of device functions,
/// so the plans of other kernels stay valid. The device runtime is left to be
/// linked. \p MarkAccesses is whether the bounds pass may follow.
void applyPlan(const KernelPlan &Plan, llvm::Constant &PoolUser,
               LocalNames &Names, bool MarkAccesses);

/// Warns of what \p Plan moves and what it cannot, and emits a remark for each
/// move. Needs the IR that the plan was made for.
void reportPlan(const KernelPlan &Plan, uint64_t Threshold,
                uint64_t StaticPages, LocalNames &Names, Diagnostics &Diags);

/// Warns of the large objects of a function that only the kernels of
/// other modules can call.
void reportWithoutKernel(const StackFrame &Objects, uint64_t Threshold,
                         LocalNames &Names, Diagnostics &Diags);

} // namespace ptxguard::locals

#endif // PTXGUARD_LOCALS_PROMOTION_H
