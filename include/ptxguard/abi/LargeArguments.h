//===- LargeArguments.h - Arguments passed in global memory ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Where a kernel's arguments overflow the parameter space, the largest become
// pointers, and its manifest lists them. For each, a launcher puts
// CopyTag and right after it the argument in device memory, passes the address
// of the argument, and leaves both unchanged until the kernel has ended.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ABI_LARGEARGUMENTS_H
#define PTXGUARD_ABI_LARGEARGUMENTS_H

#include <stdint.h>

namespace ptxguard::ABI {

/// The space for all of a kernel's parameters, on the targets that have most.
inline constexpr uint32_t MaxParameterBytes = 32764;

/// Shows a kernel that it was given a copy, and not the argument's first bytes.
inline constexpr uint64_t CopyTag = 0x7074786775617201;

struct LargeArgument {
  uint64_t Parameter;
  uint64_t Bytes;
  /// A power of two, and at least that of the tag.
  uint64_t Alignment;
};

} // namespace ptxguard::ABI

#endif // PTXGUARD_ABI_LARGEARGUMENTS_H
