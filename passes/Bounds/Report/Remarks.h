//===- Remarks.h - Saying whether and how each access is checked ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_REPORT_REMARKS_H
#define PTXGUARD_BOUNDS_REPORT_REMARKS_H

#include "Bounds/Instrument/CheckPlan.h"

namespace ptxguard::bounds {

/// Gives an analysis remark for each access of \p F that needs no check.
void remarkOnVerdicts(llvm::Function &F);

/// Gives one for each way in which \p Batches make one of \p Accesses cheaper.
void remarkOnPlan(llvm::Function &F, llvm::ArrayRef<BoundedAccess> Accesses,
                  llvm::ArrayRef<Batch> Batches);
void remarkOnSkipping(llvm::Function &F,
                      llvm::ArrayRef<BoundedAccess> Accesses);
void remarkOnRecovery(llvm::Function &F,
                      llvm::ArrayRef<BoundedAccess> Accesses);

/// Counts the accesses of each kernel and all that it calls, if remarks are on.
class AccessCounts {
public:
  AccessCounts(BoundsFlow &Flow, llvm::ArrayRef<llvm::Function *> Functions)
      : Flow(Flow), Functions(llvm::from_range, Functions) {}

  /// Emits one remark with the counts of \p Kernel, and one for each access
  /// that stays unchecked.
  void report(llvm::Function &Kernel, const KernelManifest &Manifest);

private:
  struct Counts {
    unsigned Proved = 0, Checked = 0, Unchecked = 0;
    /// Among Checked: those that depend on the table of allocations.
    unsigned LookedUp = 0;
  };

  Counts count(llvm::Function &F, const KernelManifest &Manifest);
  const char *whyUnchecked(llvm::Function &F, llvm::Value *Address,
                           const KernelManifest &Manifest, bool &IsLookedUp);

  BoundsFlow &Flow;
  llvm::SmallPtrSet<llvm::Function *, 16> Functions;
  llvm::DenseMap<llvm::Function *, Counts> Counted;
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_REPORT_REMARKS_H
