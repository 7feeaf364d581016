//===- Report.h - Telling the user about a plan ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_LOCALS_REPORT_H
#define PTXGUARD_LOCALS_REPORT_H

#include "Locals/Plan.h"

namespace ptxguard {
class Diagnostics;
class LocalNames;
} // namespace ptxguard

namespace ptxguard::locals {

/// Warns of what \p Plan moves and what it cannot, and emits a remark for each
/// move. Needs the IR that the plan was made for.
void reportPlan(const KernelPlan &Plan, uint64_t Threshold,
                uint64_t StaticPages, LocalNames &Names, Diagnostics &Diags);

/// Warns of the large objects of a function that only the kernels of
/// other modules can call.
void reportWithoutKernel(const StackFrame &Objects, uint64_t Threshold,
                         LocalNames &Names, Diagnostics &Diags);

} // namespace ptxguard::locals

#endif // PTXGUARD_LOCALS_REPORT_H
