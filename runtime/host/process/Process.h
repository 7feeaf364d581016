//===- Process.h - The runtime of a program built with the plugin ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_PROCESS_PROCESS_H
#define PTXGUARD_HOST_PROCESS_PROCESS_H

#include "host/process/Reporter.h"
#include "host/process/Supervision.h"

namespace ptxguard::host {

/// Asks a CUDA runtime for the function of a kernel's symbol. Null if it fails.
using FunctionFinder = CUfunction(const void *Symbol);

/// A cudaKernel_t or cudaFunction_t that may stand for a symbol.
struct KernelHandle {
  const void *Handle, *Symbol;
  FunctionFinder *Find;
  /// A function does so only in its own context.
  bool IsFunction;
};

struct AddressRange {
  uintptr_t Begin, End;

  bool has(uintptr_t Address) const {
    return Begin <= Address && Address < End;
  }
};

/// Thread-safe, and never destroyed: static destructors may still call CUDA.
class Process {
public:
  /// Starts the runtime on first use. Null if the driver will not do, in which
  /// case kernels check what they can alone. Bad options end the process.
  static Process *get();
  static Process *ifStarted();

  /// The kernel that the CUDA runtime knows as \p Symbol, in the current
  /// context. Null if the launch is better left to the CUDA runtime.
  Kernel *kernelOf(const void *Symbol, FunctionFinder *Find);
  void noteHandle(const KernelHandle &New);
  /// Visits the kernel of \p Handle in each context in which it is open.
  void forEachKernelOf(const void *Handle, FunctionRef<void(Kernel &)> Visit);
  /// The symbol of the kernel that \p Entry belongs to, or null.
  const void *symbolOf(CUfunction Entry);
  /// The symbols of a library that is unloaded, and their handles, may be
  /// reused.
  void forgetKernels(AddressRange Library);

  /// Says what there is to say of a launch, and returns whether it succeeded.
  bool accept(Kernel &K, const LaunchResult &Result);
  /// Says what \p K loses in a graph node that CUDA sets by itself.
  void leaveNodeToCUDA(Kernel &K, const char *Reason);

  void sayGraphLacksTable();

  /// Where the calling thread has entered a hook.
  CallTrace trace();
  /// Warns that CUDA has answered \p Call with \p Error, unless its line has
  /// had a warning. \p Explain words the cause, or returns false if there is
  /// none to give. \p K is the kernel of a launch, or null. In Refusals.cpp.
  void noteRefusal(const char *Call, const Kernel *K, CUresult Error,
                   FunctionRef<bool(Text &, Provenance &)> Explain);
  /// The same for a launch, or a node of a graph. Returns \p Error.
  int noteRefusedLaunch(const char *Call, const Kernel *K,
                        const LaunchConfig &Config, CUresult Error);

  /// Runs \p Wait, which waits for \p Stream or else for the whole context. No
  /// later fault is then put down to a launch that it has seen end.
  int awaitLaunches(std::optional<CUstream> Stream, FunctionRef<int()> Wait);

  /// Lets the work of \p Ending finish and reports on it. Returns whether it
  /// has.
  bool finish(Context &Ending);

  /// A shared library that has the runtime takes it along when it is unloaded.
  /// So once the runtime has had its exit and the last kernel is gone, this
  /// frees what it holds on the devices.
  void releaseIfDone();

  /// \p Above may be null.
  Process(const Driver &Loaded, const RuntimeOptions &Options,
          const Supervisor *Above)
      : CUDA(Loaded), Guard(CUDA, Options), Reports(Guard), Above(Above) {
    Reports.LeavesFaults = Above;
  }

  const Driver CUDA;
  Runtime Guard;
  Reporter Reports;
  /// The program has made a stream-ordered pool with a greatest size.
  std::atomic<bool> HasLimitedPool{false};

private:
  /// A warning that starts with the name of \p K.
  void sayOf(const Kernel &K, const char *What, const char *More = "");
  struct KnownKernel {
    const void *Symbol;
    const Context *Home;
    Kernel *Opened;
  };

  static void start();
  static void atExit();
  static long watch(void *Self);

  KnownKernel *position(const void *Symbol, const Context *Home) const;
  KernelHandle *findHandle(const void *Handle) const;
  Kernel *findOpen(const void *Symbol, const Context *Home);
  Kernel *open(const void *Symbol, FunctionFinder *Find);
  void startWatching();

  const Supervisor *const Above;
  Mutex KernelsMutex;
  Array<KnownKernel> Kernels;
  Array<KernelHandle> Handles;
  HostStacks Stacks;
  Mutex RefusalsMutex;
  /// Hashes of the lines that have had their warning.
  Array<uint64_t> Refused;
  bool HasSaidUnguarded = false, HasExited = false;
  std::atomic<bool> HasSaidGraphUnguarded{false}, HasSaidStackIsSmall{false},
      IsExiting{false}, HasHandles{false}, HasSubscribed{false};

  /// The process that the watcher runs in; a forked child has none.
  int WatchedProcess = 0;
  Watcher Poller{watch, this};
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_PROCESS_PROCESS_H
