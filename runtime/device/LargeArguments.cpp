//===- LargeArguments.cpp - A launch without its copies -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Device.h"

/// Ends a launch that did not pass a large argument as a copy, with one
/// message.
extern "C" [[noreturn, gnu::cold, gnu::noinline]] void
__ptxguard_refuse_launch() {
  static GLOBAL uint32_t IsReported;
  if (__atomic_exchange_n(&IsReported, 1, __ATOMIC_RELAXED))
    __nvvm_exit();
  __assertfail("a kernel whose arguments overflow the parameter space is "
               "launched through ptxguard's host runtime",
               "ptxguard", 0, "", 1);
  __builtin_trap();
}
