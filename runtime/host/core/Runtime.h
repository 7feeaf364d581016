//===- Runtime.h - Guarded launches over the driver API -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The part of the host runtime that has no policy: it prints nothing and never
// ends the process. Process.h adds those for programs built
// with the plugin; the C library hands the faults to its caller.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_RUNTIME_H
#define PTXGUARD_HOST_CORE_RUNTIME_H

#include "host/core/AllocationHistory.h"
#include "host/core/Context.h"
#include "host/core/Kernel.h"
#include "host/core/LaunchHistory.h"
#include "host/core/RuntimeOptions.h"
#include "host/core/Watcher.h"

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
  /// If set, a report can lead back to the launch.
  const CallTrace *From = nullptr;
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
  /// The checks were lost since the kernel has no entry for graphs.
  bool LacksGraphEntry = false;
  /// The entry that started is one of the kernel's twin.
  bool ChecksRaces = false;
  /// Why the launch was not checked for races although its turn had come.
  const char *RacesUnchecked = nullptr;
  /// The program had not opted in to the shared memory that it asked for.
  bool HasOptedIn = false;
  /// The kernel may recurse, and there was no memory for more stack.
  bool LacksStack = false;
};

/// Thread-safe.
class Runtime {
public:
  Runtime(const Driver &CUDA, const RuntimeOptions &Options)
      : CUDA(CUDA), Options(Options) {}
  Runtime(const Runtime &) = delete;
  Runtime &operator=(const Runtime &) = delete;
  ~Runtime();

  /// Null if the calling thread has no context.
  Context *currentContext();

  /// Reads what the runtime needs of the module of \p Unloaded. That is best
  /// done before the kernel is loaded.
  void prepareFor(CUkernel Unloaded);

  /// Loads \p Function of the current context. Pass \p Opened to destroy().
  CUresult openKernel(CUfunction Function, Kernel *&Opened);

  /// Works out the bounds, and starts the cheapest entry that checks whatever
  /// they leave in doubt. \p Submit hands an entry and its parameters to the
  /// driver, and is called again with the next best if that fails, unless the
  /// launch is being captured. It has to give Kernel::withMovedShared() bytes.
  LaunchResult launch(Kernel &K, const LaunchRequest &Request,
                      FunctionRef<CUresult(CUfunction, void **)> Submit);

  /// The same, on a stream.
  LaunchResult launch(Kernel &K, const LaunchConfig &Config, void **Parameters,
                      const GivenBounds *Given = nullptr, size_t NumGiven = 0,
                      const CallTrace *From = nullptr);

  /// Runs \p Launch, which starts a graph on \p Stream, with the allocations
  /// brought up to date for its nodes. Returns false if there was no room.
  bool launchGraph(CUstream Stream, FunctionRef<void()> Launch,
                   const CallTrace *From = nullptr);

  /// Runs \p Free, which frees \p Pointer at once.
  int freeNow(uint64_t Pointer, FunctionRef<int()> Free,
              const CallTrace &From = {});
  /// Runs \p Free, which frees \p Pointer in the order of \p Stream.
  int freeInStream(uint64_t Pointer, CUstream Stream, FunctionRef<int()> Free,
                   const CallTrace &From = {});

  /// Adds the host's calls that have led to \p F.
  void explain(const Fault &F, const Context &Home, Provenance &Out) const;

  /// Whether work on \p Stream goes into a graph, or cannot be queued at all.
  bool isCaptured(CUstream Stream) const;

  /// Ends the runtime's thread. Kernels then look no pointers up.
  void stopAnswering() { Answerer.stop(); }

  /// Cheap, and takes no lock.
  bool hasNewFault() const;
  /// Whether a thread has given up on an answer since the last call. As cheap.
  bool takeAbandoned();
  /// The same for a loop, after a skipped access.
  bool takeGivenUp();
  /// Why races may have been missed, if that is new. It is said only once.
  const char *takeRaceGap();

  /// Visits each context that was ever current in a call, with the fault logs
  /// locked.
  void forEachContext(FunctionRef<void(Context &)> Visit);

  const Driver &CUDA;
  const RuntimeOptions Options;
  Allocations Known{CUDA};
  /// The owner reads Options.SuppressionsPath into these before any other call.
  Suppressions Suppressed;
  AllocationHistory PastAllocations;
  LaunchHistory PastLaunches;

private:
  class Launcher;

  LaunchResult launchOrTwin(Kernel &K, const LaunchRequest &Request,
                            FunctionRef<CUresult(CUfunction, void **)> Submit);
  LaunchResult launchAsIs(Kernel &K, const LaunchRequest &Request,
                          FunctionRef<CUresult(CUfunction, void **)> Submit);

  static long answerQuestions(void *Self);

  /// For opening kernels, and for the pools. Never held across a launch, which
  /// can block for as long as kernels run.
  Mutex SetUpMutex;
  Mutex FaultMutex;
  std::atomic<Context *> Contexts{nullptr};
  /// Runs from the first launch that gets a table.
  Watcher Answerer{answerQuestions, this};
  unsigned NumEagerLooks = 0;
  std::atomic<bool> HasRaceGap{false};
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_RUNTIME_H
