//===- BlockShape.h - What a kernel says of its blocks --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_UNIFORMITY_BLOCKSHAPE_H
#define PTXGUARD_BARRIERS_UNIFORMITY_BLOCKSHAPE_H

#include "Barriers/Uniformity/Variation.h"
#include "llvm/IR/Instructions.h"

namespace ptxguard::barriers {

struct BlockShape {
  /// From the launch bounds.
  unsigned MaxThreads = MaxBlockThreads;
  /// A limit on blockDim.x, from the launch bounds, an assertion, or a row
  /// length that is written into a thread's linear index.
  unsigned MaxWidth = MaxBlockThreads;
  /// blockDim.x equals MaxWidth.
  bool WidthIsExact = false;
  /// The kernel reads threadIdx.y or threadIdx.z, and they may not be zero.
  bool HasRows = false;
  /// An assumption says that the grid has one block along the axis.
  std::array<bool, 3> IsAlone{};

  static BlockShape of(const llvm::Function &F);

  /// The bits of threadIdx.x that can be set.
  Variation indexBits() const;
};

/// The N of a thread's linear index, `threadIdx.x + N * (threadIdx.y + M *
/// threadIdx.z)` in any arrangement; 0 if \p I is something else.
uint64_t rowLength(const llvm::Instruction &I);

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_UNIFORMITY_BLOCKSHAPE_H
