//===- Warpgroups.h - What ptxas asks of warp-specialised kernels ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// ptxas refuses a kernel that calls one function from two `setmaxnreg` regions,
// and ignores `setmaxnreg` if a callee needs more registers than it leaves.
//
// It runs the `wgmma` instructions of a kernel one at a time if the kernel can
// reach `vprintf` or `__assertfail`, if a thread can exit or trap while one is
// in flight, or if a branch parts one from its `wgmma.fence`.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVPTX_WARPGROUPS_H
#define PTXGUARD_NVPTX_WARPGROUPS_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/IR/ValueHandle.h"

namespace llvm {
class Function;
} // namespace llvm

namespace ptxguard {

bool hasWgmma(const llvm::Function &F);
bool hasSetMaxNReg(const llvm::Function &F);

/// Notes the `wgmma` instructions that follow a fence, or each other, within a
/// block.
class WgmmaStages {
public:
  void note(llvm::Function &F);
  /// Gives a fence to each that now starts a block.
  void mend() const;

private:
  llvm::SmallVector<std::pair<llvm::WeakVH, llvm::WeakVH>> Neighbours;
};

} // namespace ptxguard

#endif // PTXGUARD_NVPTX_WARPGROUPS_H
