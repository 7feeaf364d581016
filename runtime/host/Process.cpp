//===- Process.cpp - The runtime of a program built with the plugin -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/Process.h"
#include "host/Text.h"
#include <csignal>
#include <cstdio>
#include <ctime>
#include <unistd.h>

using namespace ptxguard::host;

static std::atomic<Process *> Instance{nullptr};

[[noreturn]] static void refuseOptions(const Text &Error) {
  std::fprintf(stderr, "ptxguard: bad PTXGUARD_OPTIONS: %s\n", Error.str());
  std::fflush(stdout);
  _exit(2);
}

void Process::start() {
  RuntimeOptions Options;
  Text Error;
  if (const char *List = std::getenv("PTXGUARD_OPTIONS");
      List && !Options.parse(List, Error))
    refuseOptions(Error);

  Driver Loaded;
  if (const char *Missing = Loaded.load()) {
    // With no driver at all, CUDA's own error says enough.
    if (Loaded.CtxGetCurrent)
      std::fprintf(stderr,
                   "ptxguard: warning: the CUDA driver has no %s, so global "
                   "memory goes unchecked; it needs to support CUDA 12.4\n",
                   Missing);
    return;
  }
  auto *New = create<Process>(Loaded, Options);
  if (New && !New->Reports.open(Error))
    refuseOptions(Error);
  Instance = New;
}

Process *Process::get() {
  static pthread_once_t Once = PTHREAD_ONCE_INIT;
  pthread_once(&Once, start);
  return Instance;
}

Process *Process::ifStarted() { return Instance; }

/// Covers the programs that wait in code built without the plugin, or that spin
/// on memory which a stopped kernel will never write.
void *Process::watch(void *Self) {
  auto &This = *static_cast<Process *>(Self);
  timespec Wake{};
  do {
    This.Reports.poll();
    clock_gettime(CLOCK_REALTIME, &Wake);
    constexpr long Second = 1000000000;
    Wake.tv_nsec += Second / 20;
    Wake.tv_sec += Wake.tv_nsec / Second;
    Wake.tv_nsec %= Second;
  } while (sem_timedwait(&This.StopWatching, &Wake));
  return nullptr;
}

void Process::startWatching() {
  if (WatchedProcess)
    return;
  WatchedProcess = getpid();
  // The CUDA runtime has registered its own handler by now, so this one runs
  // first, while the contexts are alive.
  std::atexit(atExit);

  sigset_t All, Before;
  sigfillset(&All);
  pthread_sigmask(SIG_SETMASK, &All, &Before);
  HasWatcher = !sem_init(&StopWatching, 0, 0) &&
               !pthread_create(&Watcher, nullptr, watch, this);
  pthread_sigmask(SIG_SETMASK, &Before, nullptr);
}

void Process::finish(Context &Ending) {
  if (!Ending.awaitIdle(Guard.Options.ExitWaitMs)) {
    Text Message;
    Message.add("a kernel is still running after exit_wait_ms; a fault that "
                "it has yet to reach goes unreported");
    Reports.say("note", Message);
  }
  Reports.poll();
  Reports.summarize(Ending);
}

void Process::atExit() {
  Process &This = *Instance;
  if (This.WatchedProcess != getpid())
    return;
  if (This.HasWatcher) {
    sem_post(&This.StopWatching);
    pthread_join(This.Watcher, nullptr);
  }
  Array<Context *> All;
  This.Guard.forEachContext([&](Context &Each) { All.append(&Each); });
  for (Context *Each : All)
    This.finish(*Each);
  This.Reports.failIfFaulted();
}

Process::KnownKernel *Process::position(const void *Symbol,
                                        const Context *Home) const {
  auto Key = [](const void *A, const void *B) {
    return std::pair(uintptr_t(A), uintptr_t(B));
  };
  return std::partition_point(
      Kernels.begin(), Kernels.end(), [&](const KnownKernel &Each) {
        return Key(Each.Symbol, Each.Home) < Key(Symbol, Home);
      });
}

void Process::noteHandle(const void *Handle, const void *Symbol,
                         FunctionFinder *Find) {
  Lock Held(KernelsMutex);
  if (std::none_of(Handles.begin(), Handles.end(),
                   [&](const Alias &Each) { return Each.Handle == Handle; }))
    Handles.append({Handle, Symbol, Find});
}

Kernel *Process::open(const void *Symbol, FunctionFinder *Find) {
  CUfunction Function = Find(Symbol);
  if (!Function)
    return nullptr;

  Kernel *Opened = nullptr;
  CUresult Result = Guard.openKernel(Function, Opened);
  Lock Held(KernelsMutex);
  if (Result && !std::exchange(HasSaidUnguarded, true)) {
    Text Message;
    Message.add("a kernel runs without its checks of global memory: %s (CUDA "
                "error %d)",
                Result == cu::InvalidImage
                    ? "it was built by another version of ptxguard"
                    : "the runtime could not set them up",
                Result);
    Reports.say("warning", Message);
  }
  if (!Opened)
    return nullptr;
  startWatching();
  KnownKernel *At = position(Symbol, &Opened->Home);
  if (At != Kernels.end() && At->Symbol == Symbol &&
      At->Home == &Opened->Home) {
    destroy(Opened);
    return At->Opened;
  }
  if (Kernels.insert(At, {Symbol, &Opened->Home, Opened}))
    return Opened;
  destroy(Opened);
  return nullptr;
}

Kernel *Process::kernelOf(const void *Symbol, FunctionFinder *Find) {
  const Context *Home = Guard.currentContext();
  {
    Lock Held(KernelsMutex);
    for (const Alias &Each : Handles)
      if (Each.Handle == Symbol) {
        Symbol = Each.Symbol;
        Find = Each.Find;
        break;
      }
    KnownKernel *At = position(Symbol, Home);
    if (At != Kernels.end() && At->Symbol == Symbol && At->Home == Home)
      return At->Opened;
  }
  return open(Symbol, Find);
}

const void *Process::symbolOf(CUfunction Entry) {
  Lock Held(KernelsMutex);
  for (const KnownKernel &Each : Kernels)
    if (Entry && Each.Opened->hasEntry(Entry))
      return Each.Symbol;
  return nullptr;
}

void Process::forgetKernels() {
  // Another thread may be launching one of them, so they are left allocated.
  Lock Held(KernelsMutex);
  Kernels.clear();
  Handles.clear();
}

bool Process::accept(Kernel &K, const LaunchResult &Result) {
  if (Result.LacksCopies && Result.Status == cu::OutOfMemory) {
    Text Message;
    Message.add(
        "%s cannot run, since no memory is left for a copy of its arguments",
        K.Name);
    Reports.say("warning", Message);
  }
  // CUDA's own launch follows, in which the kernel stops itself. Only that
  // way does the program get to see an error.
  if (Result.Shortage.Blocks) {
    Text Message;
    Result.Shortage.describe(Message, K.Name);
    Reports.say("warning", Message);
  }
  if (Result.Status)
    return false;
  const char *Lost = nullptr;
  if (Result.LostChecks)
    Lost = "global memory, since the checked entry cannot be launched in this "
           "shape";
  else if (Result.LacksTable)
    Lost = "pointers loaded from memory, since there is no room for the table "
           "of allocations";
  if (Lost && !K.HasSaidUnchecked.exchange(true)) {
    Text Message;
    Message.add("%s runs without its checks of %s", K.Name, Lost);
    Reports.say("warning", Message);
  }
  if (Guard.Options.Verbose) {
    Text Message;
    Message.add("started %s%s", K.Name, Kernel::suffixOf(Result.Started));
    Reports.say("note", Message);
  }
  return true;
}
