//===- Stack.cpp - How much of its stack a thread has left ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A stack grows down, and has the same local addresses in each thread of a
// context. So one word serves them all.
//
//===----------------------------------------------------------------------===//

#include "Log.h"

using namespace ptxguard::device;

extern "C" {
/// The lowest address that is safe, or 0 if that is not known. Kernels whose
/// frames differ write different values, and each of those is safe for all.
__attribute__((weak)) GLOBAL uint32_t __ptxguard_stack_floor;
}

extern "C" uint32_t __ptxguard_stack_bytes() {
  return state().Log ? global(state().Log).StackBytes : 0;
}

/// \p Here lies in the kernel's own frame.
extern "C" void __ptxguard_enter_stack(uint32_t Here) {
  uint32_t Bytes = __ptxguard_stack_bytes(), Floor = Bytes ? Here - Bytes : 0;
  if (__ptxguard_stack_floor != Floor)
    __ptxguard_stack_floor = Floor;
}

extern "C" uint32_t __ptxguard_stack_left(uint32_t Here) {
  uint32_t Floor = __ptxguard_stack_floor;
  return Here > Floor ? Here - Floor : 0;
}
