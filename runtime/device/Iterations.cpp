//===- Iterations.cpp - Where a loop first goes wrong ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A check before a loop covers all its iterations at once. When it fails, this
// finds the access to report.
//
//===----------------------------------------------------------------------===//

#include "Device.h"
#include "ptxguard/abi/Faults.h"

using namespace ptxguard::ABI;

namespace {
/// How far a value can move before it leaves its range, and by what steps.
struct Walk {
  uint64_t Room, Stride;

  Walk(Bounds Start, uint64_t Bytes, int64_t Step)
      : Room(Step < 0 ? Start.Offset : Start.Size - Bytes - Start.Offset),
        Stride(Step < 0 ? -uint64_t(Step) : uint64_t(Step)) {}
};
} // namespace

/// An access of \p Bytes starts at \p Offset and moves by \p Step. If it does
/// so through an `int`, that starts at \p Index, moves by \p IndexStep and
/// counts elements of \p Scale bytes; otherwise those are 0. Returns the first
/// iteration in which the access leaves its object or the index wraps, and the
/// offset there.
extern "C" __attribute__((noinline)) TwoWords __ptxguard_first_bad_iteration(
    uint64_t Offset, uint64_t Size, uint64_t Bytes, int64_t Step,
    uint64_t Index, int64_t IndexStep, uint32_t Scale) {
  Bounds InObject{Offset, Size}, InInt{Index + (1ULL << 31), 1ULL << 32};
  uint64_t Iteration = 0;
  if (InObject.holds(Bytes) && InInt.holds(1)) {
    // Long division of both at once, in far less code than the hardware's.
    Walk Access(InObject, Bytes, Step), Counter(InInt, 1, IndexStep);
#pragma nounroll
    for (int Bit = 63; Bit >= 0; --Bit)
      if (Access.Room >> Bit >= Access.Stride &&
          Counter.Room >> Bit >= Counter.Stride) {
        Access.Room -= Access.Stride << Bit;
        Counter.Room -= Counter.Stride << Bit;
        Iteration |= 1ULL << Bit;
      }
    ++Iteration;
  }
  Index += Iteration * IndexStep;
  return {Iteration,
          Offset + Iteration * Step + (int32_t(Index) - Index) * Scale};
}
