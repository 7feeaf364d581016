//===- IndexMarks.h - From a front end's marks to witnesses ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PRESERVE_INDEXMARKS_H
#define PTXGUARD_BOUNDS_PRESERVE_INDEXMARKS_H

#include "Support/Diagnostics.h"
#include "llvm/IR/PassManager.h"

namespace ptxguard::bounds {

/// The functions by which a front end marks indices and refused accesses.
class FrontEndMarks {
public:
  /// Takes their bodies, so that nothing inlines them. Without \p ChecksAxes,
  /// only the indices of refused accesses count.
  FrontEndMarks(llvm::Module &M, bool ChecksAxes, Diagnostics &Diags);

  /// Turns their calls into witnesses, and erases them.
  void lower(llvm::FunctionAnalysisManager &FAM);

private:
  void dropIllFormedCalls();

  llvm::Module &M;
  bool ChecksAxes;
  Diagnostics &Diags;
  /// Either may be null.
  llvm::Function *Refusal = nullptr, *Index = nullptr;
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PRESERVE_INDEXMARKS_H
