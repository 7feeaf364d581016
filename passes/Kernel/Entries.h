//===- Entries.h - The copies of a kernel that a launcher can start -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_KERNEL_ENTRIES_H
#define PTXGUARD_KERNEL_ENTRIES_H

#include "llvm/IR/Function.h"

namespace ptxguard {

/// Whether \p F is a kernel that the user wrote, rather than a copy of one.
bool isUserKernel(const llvm::Function &F);
/// The user's kernel that \p F is a copy of, or else \p F.
llvm::Function &originalOf(llvm::Function &F);
/// The same, but also the kernel that a twin or its copy stands in for.
llvm::Function &usersKernelOf(llvm::Function &F);

/// The copy of \p Kernel that has \p Suffix, or null.
llvm::Function *findEntry(llvm::Function &Kernel, llvm::StringRef Suffix);

/// Names \p Symbol after \p Kernel, and keeps it from being deleted: a launcher
/// finds it by that name alone.
void publish(llvm::GlobalObject &Symbol, const llvm::Function &Kernel,
             llvm::StringRef Suffix);
void withdraw(llvm::GlobalObject &Symbol);

/// Defines a variable whose name alone tells something of a relocatable file.
/// Returns whether it is new.
bool leaveMark(llvm::Module &M, llvm::StringRef Name);

/// In relocatable code ptxas applies an entry's limit only to internal callees,
/// and the linker refuses one that another callee exceeds.
bool canLimitCallees(llvm::Function &Entry);

/// Replaces \p Entry with a kernel whose last parameter is a LaunchBounds.
llvm::Function *addLaunchBounds(llvm::Function &Entry, unsigned NumSlots);

} // namespace ptxguard

#endif // PTXGUARD_KERNEL_ENTRIES_H
