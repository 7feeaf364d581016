//===- Annotations.h - Attributes from the source -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_SUPPORT_ANNOTATIONS_H
#define PTXGUARD_SUPPORT_ANNOTATIONS_H

#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/ADT/StringRef.h"

namespace llvm {
class GlobalValue;
class Module;
} // namespace llvm

namespace ptxguard {

/// The functions and variables that have `__attribute__((annotate(Text)))`.
llvm::SmallPtrSet<llvm::GlobalValue *, 4> findAnnotated(const llvm::Module &M,
                                                        llvm::StringRef Text);

} // namespace ptxguard

#endif // PTXGUARD_SUPPORT_ANNOTATIONS_H
