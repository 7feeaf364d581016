//===- Annotations.h - Attributes from the source -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_SUPPORT_ANNOTATIONS_H
#define PTXGUARD_SUPPORT_ANNOTATIONS_H

#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/Instructions.h"

namespace ptxguard {

/// A function or variable with `__attribute__((annotate(Text, Numbers...)))`.
struct SourceAnnotation {
  llvm::GlobalValue *Symbol;
  llvm::StringRef Text;
  llvm::SmallVector<uint64_t, 3> Numbers;
};

/// Offers each annotation of \p M to \p Take, and removes those that it takes,
/// since they hold the addresses of their symbols. Returns whether it took any.
bool takeAnnotations(llvm::Module &M,
                     llvm::function_ref<bool(const SourceAnnotation &)> Take);

/// The functions and variables that have `__attribute__((annotate(Text)))`.
llvm::SmallPtrSet<llvm::GlobalValue *, 4> findAnnotated(const llvm::Module &M,
                                                        llvm::StringRef Text);

} // namespace ptxguard

#endif // PTXGUARD_SUPPORT_ANNOTATIONS_H
