//===- Variation.h - Between which threads a value differs ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_UNIFORMITY_VARIATION_H
#define PTXGUARD_BARRIERS_UNIFORMITY_VARIATION_H

#include "ptxguard/abi/Pool.h"

namespace ptxguard::barriers {

inline constexpr unsigned WarpSize = ABI::WarpLanes;
inline constexpr unsigned MaxBlockThreads = ABI::MaxBlockThreads;

/// The coordinates of a thread on which a value depends. It is uniform in a
/// group of threads if they differ in none of these.
using Variation = uint16_t;

namespace varies {
inline constexpr Variation Never = 0;
/// The low bits stand for the bits of threadIdx.x, one each.
inline constexpr unsigned IndexBits = 10;
inline constexpr Variation ByLane = WarpSize - 1;
inline constexpr Variation ByIndex = MaxBlockThreads - 1;
/// threadIdx.y, threadIdx.z and whatever else a warp has in common.
inline constexpr Variation ByRow = 1 << IndexBits;
inline constexpr Variation ByBlock = ByRow << 1;
/// A block's place in its cluster.
inline constexpr Variation ByClusterRank = ByRow << 2;
/// Not a coordinate: the value tells which lanes are running together.
inline constexpr Variation ByConvergence = ByRow << 3;

inline constexpr Variation InBlock = ByIndex | ByRow;
inline constexpr Variation InCluster = InBlock | ByClusterRank;
inline constexpr Variation InGrid = InCluster | ByBlock;
} // namespace varies

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_UNIFORMITY_VARIATION_H
