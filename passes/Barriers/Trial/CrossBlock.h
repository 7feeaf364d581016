//===- CrossBlock.h - Block barriers used as grid barriers ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_TRIAL_CROSSBLOCK_H
#define PTXGUARD_BARRIERS_TRIAL_CROSSBLOCK_H

#include "Barriers/Uniformity/Divergence.h"

namespace ptxguard::barriers {

/// The block barriers of a kernel that are all that separates a write to
/// global memory from another block's read of it.
///
/// The launch and the arguments are unknown, so the evidence asked for is the
/// same race in every one of several trial launches that suit the kernel.
llvm::SmallVector<CrossBlockRace, 1>
findCrossBlockRaces(const CallContext &Context);

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_TRIAL_CROSSBLOCK_H
