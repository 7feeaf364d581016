//===- EmbeddedRuntime.h - Linking the embedded runtime -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_KERNEL_EMBEDDEDRUNTIME_H
#define PTXGUARD_KERNEL_EMBEDDEDRUNTIME_H

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"

namespace ptxguard {

/// Reads embedded \p Bitcode and fits it to the target settings of \p User.
llvm::Expected<std::unique_ptr<llvm::Module>>
loadRuntime(llvm::StringRef Bitcode, const llvm::Module &User);

/// Calls the function \p Name of the device runtime, and declares it if need
/// be.
llvm::CallInst *emitRuntimeCall(llvm::IRBuilderBase &Builder,
                                llvm::StringRef Name, llvm::Type *Result,
                                llvm::ArrayRef<llvm::Value *> Arguments);

/// Defines, from \p Bitcode, whatever \p M declares of it. The functions become
/// internal; weak variables stay weak, so that linked modules share them.
/// A failure is diagnosed as an error. Returns the new functions.
llvm::SmallVector<llvm::Function *> linkDeviceRuntime(llvm::Module &M,
                                                      llvm::StringRef Bitcode);

/// Inlines \p Runtime, and its calls of itself, into the user's optimised code,
/// or else only \p Into.
void inlineRuntime(llvm::ArrayRef<llvm::Function *> Runtime,
                   const llvm::Function *Into = nullptr);

/// Does both, for a runtime that comes before the checks and is to get none. In
/// a kernel that makes calls, ptxas spends two more instructions on each global
/// access.
llvm::SmallVector<llvm::Function *>
linkAndInlineRuntime(llvm::Module &M, llvm::StringRef Bitcode);

} // namespace ptxguard

#endif // PTXGUARD_KERNEL_EMBEDDEDRUNTIME_H
