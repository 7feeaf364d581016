//===- StandIn.h - A CUDA driver without a GPU ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A shared library named libcuda.so.1, which the host runtime finds as it would
// the real one. Contract.h holds the two to the same behaviour. This header has
// the controls that the real one lacks.
//
// Work on a stream runs as late as it may: when someone waits for it, or one
// operation for each query. Other threads can call the driver while a kernel
// runs, and the kernel may wait for them.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_STANDIN_STANDIN_H
#define PTXGUARD_STANDIN_STANDIN_H

#include "StandIn/TestDriver.h"
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace ptxguard::host::standin {

/// What cuModuleLoadData takes in place of PTX. It must outlive its module.
struct Image {
  struct Function {
    std::vector<size_t> ParameterSizes;
    /// A failure is the context's from then on.
    std::function<CUresult(const ABI::LaunchShape &, void **Parameters)> Run;
    int MaxThreads = 1024, Registers = 32;
  };
  struct Global {
    void *Address;
    size_t Size;
  };

  std::map<std::string, Function> Functions;
  std::map<std::string, Global> Globals;
};

struct Settings {
  /// Of each device.
  size_t MemoryBytes = size_t(64) << 20;
  /// What cuDeviceGetCount says. There are two all the same.
  int VisibleDevices = 1;
  bool ReachesPageableMemory = false;
  /// Queries run no kernel, as if a long one were running.
  bool Stalled = false;
  /// Nor any copy, as if that kernel held up the queue that all streams share.
  bool AreCopiesStalled = false;
  /// If not 0, the call that many from now among those that acquire or copy
  /// something fails for lack of memory.
  unsigned FailingCall = 0;
};

/// For use while no other thread is in the driver.
Settings &settings();

/// Makes memory of the caller's an allocation of the current context, until
/// cuMemFree.
void adopt(void *Begin, size_t Size);

/// How often the calling thread has waited for work on any stream, or polled
/// work that is stalled. On a GPU, streams share queues, so each such wait can
/// be behind any kernel.
uint64_t waits();

/// What the current context holds.
struct Inventory {
  size_t Allocations, AllocatedBytes, Registrations, Streams, Events;
  /// All that the host has ever copied to it.
  size_t UploadedBytes;
};
Inventory inventory();

} // namespace ptxguard::host::standin

#endif // PTXGUARD_STANDIN_STANDIN_H
