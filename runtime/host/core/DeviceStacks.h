//===- DeviceStacks.h - More stack for recursive kernels ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The limit is the context's, and the driver reserves that much for every
// thread that the GPU can hold. Changing it waits for the kernels that run.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_DEVICESTACKS_H
#define PTXGUARD_HOST_CORE_DEVICESTACKS_H

#include "host/core/Standard.h"
#include <atomic>

namespace ptxguard::host {

class Context;
class Kernel;

/// Thread-safe. The context must be current.
class DeviceStacks {
public:
  /// What a warning says of a kernel for which grow() has failed.
  static constexpr const char *Shortage =
      "may recurse, and cannot have more stack within free memory, "
      "stack_budget and 500 KiB a thread; an overflow will be an illegal "
      "memory access";

  explicit DeviceStacks(Context &Home) : Home(Home) {}

  /// Raises the limit for \p K, which may recurse, unless that is done.
  /// \p Budget is the most memory to take, or 0 for the default rule. Returns
  /// false if that is too little.
  bool grow(const Kernel &K, uint64_t Budget);

  /// Raises it again for a replay, if the program has since set a lower one.
  void restore();

  /// Gives the memory back if the program needs it for \p Bytes of its own.
  void yieldTo(size_t Bytes);

  /// Rules that out. An instance of a graph keeps the size of stack that it was
  /// made with, and fails once there is less.
  void keep() { IsKept = true; }

private:
  void publish(uint32_t Bytes);

  Context &Home;
  Mutex Guard;
  std::atomic<bool> IsKept{false};
  /// The most that any of those kernels has.
  uint32_t Margin = 0, Frame = 0;
  /// The program's own limit, and ours or 0.
  size_t Own = 0;
  std::atomic<size_t> Raised{0};
  uint32_t Published = 0;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_DEVICESTACKS_H
