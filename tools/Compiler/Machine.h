//===- Machine.h - The GPU and the PTX version ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_COMPILER_MACHINE_H
#define PTXGUARD_COMPILER_MACHINE_H

#include "llvm/Support/Error.h"
#include "llvm/Target/TargetMachine.h"

namespace ptxguard {

struct CompileOptions;

/// What \p Opts leave open is taken from \p M. LLVM reports a fatal error here
/// if the PTX version is too old for the architecture.
llvm::Expected<std::unique_ptr<llvm::TargetMachine>>
createMachine(const llvm::Module &M, const CompileOptions &Opts);

/// Records the target in each function, where the passes and the inliner look.
void retarget(llvm::Module &M, const llvm::TargetMachine &Machine);

/// Whether pointers to shared memory have 32 bits in \p M.
bool hasShortPointers(const llvm::Module &M);

} // namespace ptxguard

#endif // PTXGUARD_COMPILER_MACHINE_H
