//===- CallSite.h - A line of host code that leads to CUDA ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ABI_CALLSITE_H
#define PTXGUARD_ABI_CALLSITE_H

#include <stdint.h>

namespace ptxguard::ABI {

/// A variable of a host module, for one call in the user's code. The call is
/// bracketed by the runtime's entries `enter` and `leave`.
struct CallSite {
  /// The runtime's copy, which outlasts the module; at first null.
  const CallSite *Kept;
  const char *File;
  uint32_t Line;
  /// Hashes of the function that makes the call, and of the one that it calls.
  /// The second is 0 unless that is the user's too.
  uint32_t Caller, Callee;
};

/// For `leave`, on a path that has not passed `enter`.
inline constexpr int32_t NotEntered = -1;

} // namespace ptxguard::ABI

#endif // PTXGUARD_ABI_CALLSITE_H
