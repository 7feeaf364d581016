//===- Transform.h - Carrying out a plan ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_LOCALS_TRANSFORM_H
#define PTXGUARD_LOCALS_TRANSFORM_H

#include "Locals/Plan.h"

namespace ptxguard {
class LocalNames;
} // namespace ptxguard

namespace ptxguard::locals {

class StaticPool;

/// Changes the plan's kernel and gives it its own copies of device functions,
/// so the plans of other kernels stay valid. The device runtime is left to be
/// linked. \p MarkAccesses is whether the bounds pass may follow.
void applyPlan(const KernelPlan &Plan, const StaticPool &Pool,
               LocalNames &Names, bool MarkAccesses);

} // namespace ptxguard::locals

#endif // PTXGUARD_LOCALS_TRANSFORM_H
