//===- RegionState.h - What the adapter keeps between calls ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_OPENMP_REGIONSTATE_H
#define PTXGUARD_OPENMP_REGIONSTATE_H

#include <cstdint>

namespace ptxguard::openmp {

/// Each function that uses OpenMP has one on its stack, zero at first, and
/// passes it where clang passed a source location. One is enough, since clang
/// makes a new function of each region that could hold another loop or region.
struct RegionState {
  /// The clauses of the next parallel region.
  unsigned Threads, Binding;

  /// The loop whose iterations libgomp is handing out, numbered from 0.
  uint64_t Lower, Count, Begin, End;
  bool Ordered, HasChunk;
  /// libgomp gives the first chunk at the start, before clang asks for it.
  bool IsStarting;
};

} // namespace ptxguard::openmp

#endif // PTXGUARD_OPENMP_REGIONSTATE_H
