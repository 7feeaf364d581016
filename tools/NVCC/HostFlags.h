//===- HostFlags.h - The flags for nvcc's host compiler -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_HOSTFLAGS_H
#define PTXGUARD_NVCC_HOSTFLAGS_H

#include "NVCC/Invocation.h"

namespace ptxguard::nvcc {

/// Gives each of \p Words, which nvcc would hand to g++, to the steps of \p
/// Request that it concerns.
llvm::Error sortHostFlags(const CommandLine &Words, const Installation &Tools,
                          Invocation &Request);

} // namespace ptxguard::nvcc

#endif // PTXGUARD_NVCC_HOSTFLAGS_H
