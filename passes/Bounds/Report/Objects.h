//===- Objects.h - What a report says of a check --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_REPORT_OBJECTS_H
#define PTXGUARD_BOUNDS_REPORT_OBJECTS_H

#include "Analysis/LocalNames.h"
#include "Analysis/Origins.h"
#include "Kernel/SiteTable.h"

namespace ptxguard::bounds {

/// The object behind \p Root, which is a root of \p F with origin \p O.
ObjectDescription describeObject(const llvm::Function &F,
                                 const llvm::Value &Root, const Origin &O,
                                 LocalNames &Names);

/// As SiteTable::describe(), with what a witness knows of \p A.
ABI::SiteRecord describeSite(SiteTable &Sites, const Access &A, bool IsPrinted);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_REPORT_OBJECTS_H
