//===- Trial.h - One launch, held against the oracle ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_RANDOM_TRIAL_H
#define PTXGUARD_RANDOM_TRIAL_H

#include "Random/Generator.h"
#include "Random/Report.h"
#include <gtest/gtest.h>

namespace ptxguard::exec::random {

class Launcher;

/// How closely a report must describe an access of the source.
enum class Fidelity {
  /// The same line, thread, offset and size.
  Exact,
  /// The optimiser may have fused accesses, or hoisted one out of its line.
  Optimised,
};

class Trial {
public:
  /// Buffers and dynamic shared memory get just the room that \p Expected uses.
  Trial(const Source &K, const Input &In, const Prediction &Expected);

  /// The bounds of each object, of which those sized at launch may be changed.
  std::vector<ByteSpan> Spans;

  /// For each buffer, how far its pointer is past a multiple of 16.
  std::vector<unsigned> Skews;
  bool ChecksIndices = false;

  bool has(Flaw Wanted, const Access &A) const;
  bool isBad(const Access &A) const {
    return has(Flaw::Outside, A) || has(Flaw::Misaligned, A) || has(Flaw::Index, A);
  }
  bool hasOnly(Flaw Wanted, const Access &A) const {
    return has(Wanted, A) && has(Flaw::Outside, A) + has(Flaw::Misaligned, A) + has(Flaw::Index, A) == 1;
  }
  /// Whether nothing is promised of \p A.
  bool isUndefined(const Access &A) const;
  llvm::ArrayRef<Access> trace() const { return Expected->Trace; }
  bool isCorrect() const;
  bool hasBadAccess(llvm::function_ref<bool(const Access &)> Matches) const;

  /// Expects each bad access to be skipped from now on, for these Spans and
  /// Skews. Returns whether the launch is still a fit test.
  bool expectRecovery();

  /// Whether what recovery does is known exactly. The optimiser fuses a bad
  /// access with a good one, and hands what is stored at a bad address to a load
  /// from there. An index is dealt with before that.
  bool recoversExactly(Fidelity Known) const {
    return Known == Fidelity::Exact || !hasBadAccess([&](const Access &A) { return !hasOnly(Flaw::Index, A); });
  }

  const Outcome &run(Program &P, Launcher &By);

  /// The grid finished in silence, and memory holds what the oracle says.
  testing::AssertionResult ranCorrectly() const;
  /// Each report names a bad access, and no byte changed that none may change.
  testing::AssertionResult reportedFault(Fidelity Wanted) const;
  /// The grid finished, each bad site has one report, and memory holds what the
  /// oracle says.
  testing::AssertionResult recovered(Fidelity Wanted) const;

private:
  void prepareMemory(Program &P, Launcher &By);
  uint64_t pointerTo(unsigned Object) const {
    return Memory[Object]->address() - Spans[Object].Begin;
  }
  testing::AssertionResult marginsAreIntact() const;
  testing::AssertionResult memoryIsRight(bool RanToEnd) const;
  bool describes(const Report &R, const Access &A, Fidelity Wanted) const;
  testing::AssertionResult failure() const;

  const Source &K;
  const Input &In;
  const Prediction *Expected;
  /// What that points to, if bad accesses are skipped.
  std::shared_ptr<const Prediction> Recovery;
  std::vector<std::shared_ptr<Buffer>> Owned;
  /// For each object in global or constant memory.
  std::vector<const Buffer *> Memory;
  std::vector<std::vector<uint8_t>> Before;
  const Launcher *Route = nullptr;
  Outcome Result;
};

} // namespace ptxguard::exec::random

#endif // PTXGUARD_RANDOM_TRIAL_H
