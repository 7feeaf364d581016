//===- PlanRemarks.h - Saying how each access is checked --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_REPORT_PLANREMARKS_H
#define PTXGUARD_BOUNDS_REPORT_PLANREMARKS_H

#include "Bounds/Instrument/CheckPlan.h"

namespace ptxguard::bounds {

/// Gives an analysis remark for each access of \p F that needs no check.
void remarkOnVerdicts(llvm::Function &F);

/// Gives one for each way in which \p Batches make one of \p Accesses cheaper.
void remarkOnPlan(llvm::Function &F, llvm::ArrayRef<BoundedAccess> Accesses,
                  llvm::ArrayRef<Batch> Batches);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_REPORT_PLANREMARKS_H
