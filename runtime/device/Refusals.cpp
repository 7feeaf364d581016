//===- Refusals.cpp - A launch that has passed the host runtime by --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Device.h"

/// Ends the launch with one message.
[[noreturn]] static void refuse(const char *Why) {
  static GLOBAL uint32_t IsReported;
  if (__atomic_exchange_n(&IsReported, 1, __ATOMIC_RELAXED))
    __nvvm_exit();
  __assertfail(Why, "ptxguard", 0, "", 1);
  __builtin_trap();
}

#define REFUSAL extern "C" [[noreturn, gnu::cold, gnu::noinline, gnu::flatten]]

REFUSAL void __ptxguard_refuse_launch() {
  refuse("a kernel whose arguments overflow the parameter space must be "
         "launched through ptxguard's host runtime");
}

REFUSAL void __ptxguard_refuse_without_shared() {
  refuse("a kernel whose static shared memory is over 48 KiB must be "
         "launched through ptxguard's host runtime");
}
