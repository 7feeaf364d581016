//===- IndexMarks.h - From marked indices to witnesses --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PRESERVE_INDEXMARKS_H
#define PTXGUARD_BOUNDS_PRESERVE_INDEXMARKS_H

#include "Analysis/LocalNames.h"
#include "Support/Diagnostics.h"
#include "llvm/IR/PassManager.h"

namespace ptxguard::bounds {

/// The calls that mark indices and refused accesses.
class IndexMarks {
public:
  /// Takes the bodies of a front end's marks, so that nothing inlines them.
  /// Without `inner-bounds`, only the indices of refused accesses count.
  IndexMarks(llvm::Module &M, const Options &Opts, Diagnostics &Diags);

  /// Marks the subscripts of \p F, if it is C++ and the options ask for that.
  void addTo(llvm::Function &F, LocalNames &Names);

  /// Turns all marks into witnesses, and erases them.
  void lower(llvm::FunctionAnalysisManager &FAM);

private:
  void dropIllFormedCalls();
  void lower(llvm::Function &F, llvm::FunctionAnalysisManager &FAM);

  llvm::Module &M;
  bool ChecksAxes, MarksSubscripts, HasSubscripts = false;
  Diagnostics &Diags;
  /// Either may be null.
  llvm::Function *Refusal = nullptr, *Index = nullptr;
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PRESERVE_INDEXMARKS_H
