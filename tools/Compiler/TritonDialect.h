//===- TritonDialect.h - From Triton's IR to a whole module ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_COMPILER_TRITONDIALECT_H
#define PTXGUARD_COMPILER_TRITONDIALECT_H

namespace llvm {
class Module;
} // namespace llvm

namespace ptxguard {

/// Triton names no target. Its code relies on 32-bit shared pointers, and on
/// LLVM's answers to the libdevice that it has linked. Leaves any other module
/// as it is.
void adoptTritonModule(llvm::Module &M);

} // namespace ptxguard

#endif // PTXGUARD_COMPILER_TRITONDIALECT_H
