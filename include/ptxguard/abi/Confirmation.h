//===- Confirmation.h - Asking the host before a report -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The table of Lookup.h may be out of date: other code frees and allocates
// unseen, and a kernel may run for long. So a thread whose check has failed on
// bounds from the table asks the host runtime what is true now, and checks
// again. One thread asks at a time, and leaves the answer where the others find
// it.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ABI_CONFIRMATION_H
#define PTXGUARD_ABI_CONFIRMATION_H

#include "ptxguard/abi/Bounds.h"

namespace ptxguard::ABI {

/// The true bounds for the accesses in [From, From + Count) that failed on one
/// belief.
struct Answer {
  uint64_t From, Count;
  /// An offset moves with its address, so this is that of address 0.
  Bounds AtZero;

  static constexpr Answer everywhere(Bounds B, uint64_t Address) {
    return {0, ~0ULL, {B.Offset - Address, B.Size}};
  }
  constexpr Bounds at(uint64_t Address) const {
    return AtZero.Size == Bounds::unknown().Size
               ? Bounds::unknown()
               : Bounds{AtZero.Offset + Address, AtZero.Size};
  }
};

struct Question {
  /// Of the table in which the bounds were found, or 0 if that is not known.
  uint64_t Version;
  uint64_t Address;
  Bounds Believed;
};

/// Lies in host memory. Each side writes its count last.
struct Mailbox {
  uint32_t NumAsked, NumAnswered;
  /// The questions that a thread has stopped waiting for.
  uint32_t NumAbandoned;
  /// Set by a thread that has left a loop which a skipped access made endless.
  uint32_t HasGivenUp;
  /// A RaceGap, and a word to spare.
  uint32_t MissedRaces, Padding;
  Question Asked;
  Answer Given;
};

/// Lies in device memory.
struct Confirmations {
  static constexpr uint32_t NumKept = 32;

  /// Null if nobody answers.
  Mailbox *Host;
  uint32_t IsAsking, NumAsked;
  /// The latest answers. Threads read them without a lock, so Seal is a hash of
  /// both the belief and the answer.
  struct Kept {
    uint64_t Seal;
    Answer Given;
  } Latest[NumKept];
};

} // namespace ptxguard::ABI

#endif // PTXGUARD_ABI_CONFIRMATION_H
