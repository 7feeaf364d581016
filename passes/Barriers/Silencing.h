//===- Silencing.h - What the macros of Annotations.h leave ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_SILENCING_H
#define PTXGUARD_BARRIERS_SILENCING_H

#include "Barriers/Flatten/CallChain.h"
#include "Support/Annotations.h"
#include "ptxguard/Annotations.h"

namespace ptxguard::barriers {

/// Whether \p F is the identity function behind PTXGUARD_UNIFORM.
inline bool isUniformMarker(const llvm::Function &F) {
  return F.getName() == "__ptxguard_uniform";
}

/// The code that PTXGUARD_IGNORE_BARRIER and PTXGUARD_IGNORE_BARRIERS cover.
class SilencedCode {
public:
  explicit SilencedCode(const llvm::Module &M)
      : Annotated(findAnnotated(M, PTXGUARD_IGNORE_BARRIERS_ANNOTATION)) {}

  bool contains(const CallChain &Chain) const {
    return llvm::any_of(Chain, [&](const CallLevel &Level) {
      const llvm::Function *F = Level.Site->getFunction();
      return Annotated.contains(F) ||
             F->getName().contains("__ptxguard_ignore_barrier");
    });
  }

private:
  llvm::SmallPtrSet<llvm::GlobalValue *, 4> Annotated;
};

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_SILENCING_H
