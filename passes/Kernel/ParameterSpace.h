//===- ParameterSpace.h - Whether a kernel's arguments fit ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_KERNEL_PARAMETERSPACE_H
#define PTXGUARD_KERNEL_PARAMETERSPACE_H

#include "ptxguard/Options.h"
#include "llvm/IR/Function.h"

namespace ptxguard {

struct KernelParameter {
  llvm::Argument *Value;
  uint64_t Bytes;
  llvm::Align Alignment;
};

struct ParameterPlan {
  uint64_t Limit = 0;
  uint64_t BytesBefore = 0;
  /// The fewest parameters that make the rest fit by becoming pointers, largest
  /// first. Empty if none need to, or if no choice is enough.
  llvm::SmallVector<KernelParameter, 1> Large;

  bool overflows() const { return BytesBefore > Limit; }
};

ParameterPlan planParameters(llvm::Function &Kernel);

/// Why \p Plan cannot be carried out; empty if nothing stands in the way.
llvm::StringRef obstacleToMoving(llvm::Function &Kernel,
                                 const ParameterPlan &Plan,
                                 const Options &Opts);

} // namespace ptxguard

#endif // PTXGUARD_KERNEL_PARAMETERSPACE_H
