//===- Runtime.h - Guarded launches over the driver API -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The part of the host runtime that has no policy: it prints nothing, starts no
// thread and never ends the process. Process.h adds those for programs built
// with the plugin; the C library hands the faults to its caller.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_RUNTIME_H
#define PTXGUARD_HOST_CORE_RUNTIME_H

#include "host/core/Context.h"
#include "host/core/Kernel.h"
#include "host/core/RuntimeOptions.h"

namespace ptxguard::host {

/// Bounds that the caller knows better than the driver, such as an array
/// view's.
struct GivenBounds {
  /// Which pointer they are for: a parameter, and a byte offset in it.
  uint32_t Parameter, Offset;
  uint64_t Begin, Size;
};

struct LaunchRequest {
  ABI::LaunchShape Shape;
  void **Parameters;
  CUstream Stream = nullptr;
  /// The launch becomes a node of a graph, and runs at unknown later times.
  bool IsGraphNode = false;
  const GivenBounds *Given = nullptr;
  size_t NumGiven = 0;
  /// The graph of that node, where the caller knows it.
  CUgraph Graph = nullptr;
  bool IsCooperative = false;
};

struct LaunchResult {
  CUresult Status;
  Kernel::EntryKind Started;
  /// The checked entries could not start, and the plain one did.
  bool LostChecks;
  /// Nothing started, since a large argument could not be copied.
  bool LacksCopies = false;
  /// Set if the launch failed for want of room for its local arrays.
  PoolShortage Shortage = {};
  /// There was no room for the table in which the kernel looks up pointers.
  bool LacksTable = false;
};

/// Thread-safe.
class Runtime {
public:
  Runtime(const Driver &CUDA, const RuntimeOptions &Options)
      : CUDA(CUDA), Options(Options), Known(CUDA) {}
  Runtime(const Runtime &) = delete;
  Runtime &operator=(const Runtime &) = delete;
  ~Runtime();

  /// Null if the calling thread has no context.
  Context *currentContext();

  /// Loads \p Function of the current context. Pass \p Opened to destroy().
  CUresult openKernel(CUfunction Function, Kernel *&Opened);

  /// Works out the bounds, and starts the cheapest entry that checks whatever
  /// they leave in doubt. \p Submit hands an entry and its parameters to the
  /// driver, and is called again with the next best if that fails.
  LaunchResult launch(Kernel &K, const LaunchRequest &Request,
                      FunctionRef<CUresult(CUfunction, void **)> Submit);

  /// The same, on a stream.
  LaunchResult launch(Kernel &K, const LaunchConfig &Config, void **Parameters,
                      const GivenBounds *Given = nullptr, size_t NumGiven = 0);

  /// Runs \p Action with the allocations locked.
  void withAllocations(FunctionRef<void(Allocations &)> Action);

  /// Cheap, and takes no lock.
  bool hasNewFault() const;

  /// Visits each context that was ever current in a call, with the fault logs
  /// locked.
  void forEachContext(FunctionRef<void(Context &)> Visit);

  const Driver &CUDA;
  const RuntimeOptions Options;

private:
  LaunchResult
  launchBestEntry(Kernel &K, const LaunchRequest &Request,
                  FunctionRef<CUresult(CUfunction, void **)> Submit);
  void findBounds(Kernel &K, const LaunchRequest &Request,
                  ABI::LaunchBounds &Found);
  bool runsOnlyNow(const LaunchRequest &Request) const;

  /// Never held across a launch, which can block for as long as kernels run.
  Mutex LaunchMutex;
  Mutex FaultMutex;
  Allocations Known;
  std::atomic<Context *> Contexts{nullptr};
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_RUNTIME_H
