//===- CrossBlock.h - Block barriers used as grid barriers ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_TRIAL_CROSSBLOCK_H
#define PTXGUARD_BARRIERS_TRIAL_CROSSBLOCK_H

#include "Analysis/ControlFlow.h"
#include "Barriers/Finding.h"
#include "Barriers/Flatten/FlatModule.h"
#include "Barriers/Uniformity/BlockShape.h"

namespace ptxguard::barriers {

/// The block barriers of \p Kernel that are all that separates a write to
/// global memory from another block's read of it.
///
/// The launch and the arguments are unknown, so the evidence asked for is the
/// same race in every one of several trial launches that suit the kernel.
llvm::SmallVector<CrossBlockRace, 1>
findCrossBlockRaces(llvm::Function &Kernel, const FlatModule &Flat,
                    const ControlFlow &Flow, const BlockShape &Shape);

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_TRIAL_CROSSBLOCK_H
