//===- Oracle.h - What a random kernel should do --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The oracle interprets a kernel's source, with a pointer as an object and an
// offset, and every object unbounded in both directions. So one run gives the
// footprint, and with it the verdict for any choice of sizes. Only a launch that
// goes on after its faults needs a run of its own.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_RANDOM_ORACLE_H
#define PTXGUARD_RANDOM_ORACLE_H

#include "Random/Syntax.h"
#include <map>

namespace ptxguard::exec::random {

/// The index by which an access picks an element of an InnerArray.
struct Column {
  unsigned Array;
  int64_t Index;
  unsigned Line;
};

struct Access {
  enum Kind { Read, Write, Atomic };

  Kind Is;
  unsigned Line;
  unsigned Object;
  int64_t Offset;
  uint64_t Bytes;
  unsigned Block;
  unsigned Thread;
  /// Nothing is promised of such an access if it is bad.
  bool IsDisguised;
  unsigned Alignment;
  /// A fill or a copy, whose size is computed.
  bool IsCounted;
  /// Only if no arithmetic lies between the subscript and the access.
  std::optional<Column> Picked;
};

/// Offsets from an object's first byte or, for a buffer, from the pointer that
/// the kernel is given.
struct ByteSpan {
  int64_t Begin = 0;
  int64_t End = 0;

  uint64_t size() const { return End - Begin; }
  bool covers(const Access &A) const {
    return !A.Bytes || (Begin <= A.Offset && A.Offset + int64_t(A.Bytes) <= End);
  }
};

struct Prediction {
  std::vector<Access> Trace;
  /// For each object in global memory, the bytes that the launch writes. One
  /// has no value if that depends on the schedule.
  std::vector<std::map<int64_t, std::optional<uint8_t>>> Written;

  /// Spans offset 0 and each access within \p Reach bytes of it.
  ByteSpan footprint(unsigned Object, int64_t Reach) const;
};

/// Gives nothing if the launch is no fit test: it runs too long, has undefined
/// behaviour other than bad accesses, or the schedule decides its path.
///
/// An access that \p IsSkipped is in the trace, but reads zeros or writes nothing.
std::optional<Prediction> predict(const Source &K, const Input &In,
    llvm::function_ref<bool(const Access &)> IsSkipped = nullptr);

} // namespace ptxguard::exec::random

#endif // PTXGUARD_RANDOM_ORACLE_H
