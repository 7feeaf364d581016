//===- NarrowIndex.h - A 32-bit index that a loop steps -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Kernels index with `int`, so most offsets are `Base + Scale * sext(i)`. That
// is affine in a loop only while `i` does not overflow, which ScalarEvolution
// either cannot show or takes on trust from `nsw`. An overflow is a fault worth
// finding, so the check before the loop looks at the index as well.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_NARROWINDEX_H
#define PTXGUARD_BOUNDS_INSTRUMENT_NARROWINDEX_H

#include "llvm/ADT/ArrayRef.h"
#include <cstdint>
#include <optional>

namespace llvm {
class Loop;
class SCEV;
class ScalarEvolution;
class Value;
} // namespace llvm

namespace ptxguard::bounds {

/// The offset is `Base + Scale * (First + Iteration * Step)`, all in 64 bits,
/// while the index fits 32.
struct NarrowIndex {
  const llvm::SCEV *Base, *First, *Step;
  int64_t Scale;

  const llvm::SCEV *firstOffset(llvm::ScalarEvolution &SE) const;
  const llvm::SCEV *offsetStep(llvm::ScalarEvolution &SE) const;
};

std::optional<NarrowIndex> findNarrowIndex(llvm::Value *Offset,
                                           const llvm::Loop &L,
                                           llvm::ScalarEvolution &SE);

/// If the copies of an unrolled access take turns to make one walk, that walk.
std::optional<NarrowIndex> interleave(llvm::ArrayRef<NarrowIndex> Copies,
                                      llvm::ScalarEvolution &SE);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_NARROWINDEX_H
