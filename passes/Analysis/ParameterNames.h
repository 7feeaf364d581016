//===- ParameterNames.h - The names of a kernel's parameters --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// clang discards the names of values, and line tables describe no variables. So
// tools/Dialect/ParameterNames.cpp annotates each kernel with its own, and with
// the offsets of the pointers in them. That becomes an attribute of the kernel,
// which its other entries inherit:
//
//   "ptxguard-names"="0=out 1=params 1+8=.weights 1+16=.rows[0] "
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ANALYSIS_PARAMETERNAMES_H
#define PTXGUARD_ANALYSIS_PARAMETERNAMES_H

#include "llvm/IR/Module.h"

namespace ptxguard {

/// Turns the annotations into attributes, and returns whether there were any.
bool recordParameterNames(llvm::Module &M);

/// Empty if nothing tells.
llvm::StringRef nameOfParameter(const llvm::Argument &Parameter);

/// What follows that name for the pointer at \p Offset, such as ".rows[2]".
/// Empty if nothing tells.
llvm::StringRef nameOfMember(const llvm::Argument &Parameter, uint64_t Offset);

} // namespace ptxguard

#endif // PTXGUARD_ANALYSIS_PARAMETERNAMES_H
