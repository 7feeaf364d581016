//===- FrontEnd.h - How clang is to read a source -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_FRONTEND_H
#define PTXGUARD_NVCC_FRONTEND_H

#include "NVCC/Invocation.h"

namespace ptxguard::nvcc {

// Both of these are clang with the flags that decide what a source means. They
// name no architecture, pass, input or output.

CommandLine hostFrontEnd(const Invocation &Request, const Installation &Tools,
                         Input::Kind Type);
CommandLine deviceFrontEnd(const Invocation &Request,
                           const Installation &Tools);

/// The architecture that clang compiles \p Suffix as. It is an older one for a
/// family, such as "100f", and for a GPU that is newer than clang.
std::string nearestKnownToClang(llvm::StringRef Suffix);

/// Has clang compile device code, and show it the macros of sm_ \p Suffix.
CommandLine targetFlags(llvm::StringRef Suffix);

} // namespace ptxguard::nvcc

#endif // PTXGUARD_NVCC_FRONTEND_H
