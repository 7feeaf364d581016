//===- Warpgroups.h - What ptxas asks of warp-specialised kernels ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// ptxas refuses a kernel that calls one function from two `setmaxnreg` regions.
// It holds code to the registers of its region only if that code leads to an
// exit, so not on the way to a trap. `vprintf` needs more than a producer has.
//
// It runs the `wgmma` instructions of a kernel one at a time if the kernel can
// reach `vprintf` or `__assertfail`, if a thread can exit or trap while one is
// in flight, or if a divergent branch parts one from its `wgmma.fence`.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVPTX_WARPGROUPS_H
#define PTXGUARD_NVPTX_WARPGROUPS_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/Function.h"

namespace ptxguard {

bool hasWgmma(const llvm::Function &F);
bool hasSetMaxNReg(const llvm::Function &F);
/// Whether any of \p Functions has either.
bool usesWarpgroups(llvm::ArrayRef<llvm::Function *> Functions);

/// What may hold as a thread enters a block.
struct WarpgroupState {
  /// The `setmaxnreg` instructions that may have run last.
  llvm::SmallVector<const llvm::Instruction *, 1> Region;
  bool HasGivenUpRegisters = false, HasWgmmaInFlight = false;
};
llvm::DenseMap<const llvm::BasicBlock *, WarpgroupState>
findWarpgroupStates(const llvm::Function &F);

/// Gives a fence to the first `wgmma` of each block that has none.
void fenceEachWgmmaBlock(llvm::Function &F);

} // namespace ptxguard

#endif // PTXGUARD_NVPTX_WARPGROUPS_H
