//===- Fiber.h - Stacks for device threads --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_EXECUTOR_FIBER_H
#define PTXGUARD_EXECUTOR_FIBER_H

#include "Executor/Buffer.h"
#include <setjmp.h>

namespace ptxguard::exec {

/// A stack on which a function runs until it suspends itself. One fiber of the
/// process runs at a time, and any may be abandoned and started anew.
class Fiber {
public:
  Fiber();

  /// The next resume() calls \p Function, which must not return.
  void restart(void (*Function)());
  void resume();
  /// Returns from the resume() of the running fiber.
  static void suspend();

  bool holds(uint64_t Address) const { return Stack.contains(Address); }
  uint64_t offsetOf(uint64_t Address) const {
    return Address - reinterpret_cast<uint64_t>(Stack.begin());
  }

private:
  static void enter();

  GuardedPages Stack;
  void (*Body)() = nullptr;
  bool Started = false;
  jmp_buf Top;
  jmp_buf Suspended;
};

} // namespace ptxguard::exec

#endif // PTXGUARD_EXECUTOR_FIBER_H
