//===- Process.cpp - The runtime of a program built with the plugin -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/process/Process.h"
#include "host/core/Text.h"
#include "host/process/CallSites.h"
#include <cstdio>
#include <unistd.h>

using namespace ptxguard::host;

/// The plugin defines this in each object that captures or builds graphs.
extern "C" __attribute__((weak)) void __ptxguard_makes_graphs();

static std::atomic<Process *> Instance{nullptr};

[[noreturn]] static void refuseOptions(const Text &Error) {
  std::fprintf(stderr, "ptxguard: bad PTXGUARD_OPTIONS: %s\n", Error.str());
  std::fflush(stdout);
  _exit(2);
}

void Process::start() {
  const Supervisor *Above = findSupervisor();
  RuntimeOptions Options;
  Options.HaltOnError = !Above;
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
  auto *New = create<Process>(Loaded, Options, Above);
  if (New && !New->Reports.open(Error))
    refuseOptions(Error);
  Instance = New;
  if (New && Above)
    Above->Join(&ThisRuntime);
}

Process *Process::get() {
  static pthread_once_t Once = PTHREAD_ONCE_INIT;
  pthread_once(&Once, start);
  return Instance;
}

Process *Process::ifStarted() { return Instance; }

/// Covers the programs that wait in code built without the plugin, or that spin
/// on memory which a stopped kernel will never write.
long Process::watch(void *Self) {
  static_cast<Process *>(Self)->Reports.poll();
  return 50000;
}

void Process::startWatching() {
  if (WatchedProcess)
    return;
  WatchedProcess = getpid();
  // The CUDA runtime has registered its own handler by now, so this one runs
  // first, while the contexts are alive.
  std::atexit(atExit);

  Poller.start();
}

bool Process::finish(Context &Ending) {
  bool IsIdle = Ending.awaitIdle(Guard.Options.ExitWaitMs);
  if (!IsIdle)
    Reports.say("note",
                "a kernel is still running after exit_wait_ms; a fault that "
                "it has yet to reach goes unreported");
  Reports.poll();
  if (!Reports.LeavesFaults)
    Reports.summarize(Ending);
  return IsIdle;
}

void Process::atExit() {
  Process &This = *Instance;
  if (This.WatchedProcess != getpid())
    return;
  This.IsExiting = true;
  This.Poller.stop();
  This.Reports.LeavesFaults = false;
  Array<Context *> All;
  This.Guard.forEachContext([&](Context &Each) { All.append(&Each); });
  bool AreIdle = true;
  for (Context *Each : All)
    AreIdle &= This.finish(*Each);
  This.Guard.stopAnswering();
  This.Reports.finish();
  {
    // Freeing would wait for a kernel that still runs.
    Lock Held(This.KernelsMutex);
    This.HasExited = AreIdle;
  }
  This.releaseIfDone();
}

void Process::releaseIfDone() {
  Lock Held(KernelsMutex);
  if (HasExited && Kernels.empty() && WatchedProcess == getpid())
    Guard.forEachContext([](Context &Each) { Each.release(); });
}

void Process::sayGraphLacksTable() {
  if (!HasSaidGraphUnguarded.exchange(true))
    Reports.say("warning",
                "a graph runs without some checks of global memory, "
                "since there is no room for the table of allocations");
}

CallTrace Process::trace() {
  CallTrace Here = currentLines();
  if (Guard.Options.Stacks)
    Here.Stack = Stacks.current();
  return Here;
}

int Process::awaitLaunches(std::optional<CUstream> Stream,
                           FunctionRef<int()> Wait) {
  uint64_t Moment = Guard.PastLaunches.now();
  int Result = Wait();
  // Their faults need them.
  Reports.poll();
  if (Context *Home =
          Result || Guard.hasNewFault() ? nullptr : Guard.currentContext())
    Guard.PastLaunches.retire(*Home, Stream, Moment);
  return Result;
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

KernelHandle *Process::findHandle(const void *Handle) const {
  for (KernelHandle &Each : Handles)
    if (Each.Handle == Handle)
      return &Each;
  return nullptr;
}

void Process::noteHandle(const KernelHandle &New) {
  Lock Held(KernelsMutex);
  HasHandles = true;
  // A reset frees the functions of its context.
  if (KernelHandle *Old = findHandle(New.Handle))
    *Old = New;
  else
    Handles.append(New);
}

void Process::forEachKernelOf(const void *Handle,
                              FunctionRef<void(Kernel &)> Visit) {
  Lock Held(KernelsMutex);
  const KernelHandle *Known = findHandle(Handle);
  for (const KnownKernel &Each : Kernels)
    if (Known && Each.Symbol == Known->Symbol)
      Each.Home->whileCurrent([&] { Visit(*Each.Opened); });
}

Kernel *Process::findOpen(const void *Symbol, const Context *Home) {
  Lock Held(KernelsMutex);
  KnownKernel *At = position(Symbol, Home);
  return At != Kernels.end() && At->Symbol == Symbol && At->Home == Home
             ? At->Opened
             : nullptr;
}

Kernel *Process::open(const void *Symbol, FunctionFinder *Find) {
  CUfunction Function = Find(Symbol);
  if (!Function)
    return nullptr;

  // The thread may only now have got its context.
  if (Kernel *Known = findOpen(Symbol, Guard.currentContext()))
    return Known;
  Kernel *Opened = nullptr;
  CUresult Result = Guard.openKernel(Function, Opened);
  // Later it might have to wait for running kernels, but it is the largest.
  if (Opened && __ptxguard_makes_graphs)
    Opened->loadGraphEntry();
  Lock Held(KernelsMutex);
  if (Result && !std::exchange(HasSaidUnguarded, true))
    Reports.say("warning",
                "a kernel runs without its checks of global memory: %s (CUDA "
                "error %d)",
                Result == cu::InvalidImage
                    ? "it was built by another version of ptxguard"
                : Result == cu::NotReady
                    ? "the device was too busy to read its manifest"
                    : "the runtime could not set them up",
                Result);
  if (!Opened)
    return nullptr;
  startWatching();
  KnownKernel *At = position(Symbol, &Opened->Home);
  bool IsKnown =
      At != Kernels.end() && At->Symbol == Symbol && At->Home == &Opened->Home;
  if (!IsKnown && Kernels.insert(At, {Symbol, &Opened->Home, Opened}))
    return Opened;
  destroy(Opened);
  return IsKnown ? At->Opened : nullptr;
}

Kernel *Process::kernelOf(const void *Symbol, FunctionFinder *Find) {
  KernelHandle Named{nullptr, Symbol, Find, /*IsFunction=*/false};
  if (HasHandles) {
    Lock Held(KernelsMutex);
    if (const KernelHandle *Known = findHandle(Symbol))
      Named = *Known;
  }
  Kernel *K = findOpen(Named.Symbol, Guard.currentContext());
  if (!K)
    K = open(Named.Symbol, Named.Find);
  if (K && Above)
    Above->CatchUp(&ThisRuntime, /*Subscribes=*/false);
  return K && Named.IsFunction && K->Entries[Kernel::Plain].Function != Symbol
             ? nullptr
             : K;
}

const void *Process::symbolOf(CUfunction Entry) {
  Lock Held(KernelsMutex);
  for (const KnownKernel &Each : Kernels)
    if (Entry && Each.Opened->hasEntry(Entry) && Each.Home->isAlive())
      return Each.Symbol;
  return nullptr;
}

void Process::forgetKernels(AddressRange Library) {
  Stacks.forgetAddresses();
  // Another thread may be launching one of them, so they are left allocated.
  Lock Held(KernelsMutex);
  auto Owns = [&](auto *Address) { return Library.has(uintptr_t(Address)); };
  Kernels.eraseIf([&](auto &Each) { return Owns(Each.Symbol); });
  Handles.eraseIf(
      [&](auto &Each) { return Owns(Each.Symbol) || Owns(Each.Find); });
}

void Process::leaveNodeToCUDA(Kernel &K, const char *Reason) {
  bool NeedsCopies = K.Manifest.Header.NumLarge;
  if ((!NeedsCopies && !K.Manifest.Header.HasChecked) ||
      K.HasSaidUnchecked.exchange(true))
    return;
  Reports.say("warning", "%s runs without %s, since its graph node %s", K.Name,
              NeedsCopies ? "the copies of its large arguments"
                          : "its checks of global memory",
              Reason);
}

void Process::sayOf(const Kernel &K, const char *What, const char *More) {
  Text Name;
  addDemangled(K.Name, Name);
  Reports.say("warning", "%s %s%s", Name.str(), What, More);
}

bool Process::accept(Kernel &K, const LaunchResult &Result) {
  if (Result.LacksCopies && Result.Status == cu::OutOfMemory)
    Reports.say(
        "warning",
        "%s cannot run, since no memory is left for a copy of its arguments",
        K.Name);
  // CUDA's own launch follows, in which the kernel stops itself. Only that
  // way does the program get to see an error.
  if (Result.Shortage.Blocks) {
    Text Message;
    Result.Shortage.describe(Message, K.Name);
    Reports.say("warning", "%s", Message.str());
  }
  if (Result.Status)
    return false;
  if (Above && K.Home.HasTable && !HasSubscribed.exchange(true))
    Above->CatchUp(&ThisRuntime, /*Subscribes=*/true);
  const char *Lost = nullptr;
  if (Result.LacksGraphEntry)
    Lost =
        "global memory in a graph, since it was built with graph-entries=off";
  else if (Result.LostChecks)
    Lost = "global memory, since the checked entry cannot be launched in this "
           "shape";
  else if (Result.LacksTable && Result.Started == Kernel::Graph)
    Lost = "global memory, since there is no room for the table of allocations";
  else if (Result.LacksTable)
    Lost = "pointers loaded from memory, since there is no room for the table "
           "of allocations";
  // Static destructors may launch kernels after the runtime has stopped.
  if (Lost && !(Result.LacksTable && IsExiting) &&
      !K.HasSaidUnchecked.exchange(true))
    Reports.say("warning", "%s runs without its checks of %s", K.Name, Lost);
  if (Result.HasOptedIn)
    sayOf(K, "asks for more than 48 KiB of shared memory, so ptxguard has "
             "raised its limit; without ptxguard, the launch needs "
             "cudaFuncSetAttribute(kernel, "
             "cudaFuncAttributeMaxDynamicSharedMemorySize, bytes)");
  if (Result.LacksStack && !HasSaidStackIsSmall.exchange(true))
    sayOf(K, DeviceStacks::Shortage);
  if (Result.RacesUnchecked && !K.HasSaidRacesUnchecked.exchange(true))
    sayOf(K, "is not checked for races, since ", Result.RacesUnchecked);
  if (Guard.Options.Verbose)
    Reports.say("note", "started %s%s", (Result.ChecksRaces ? *K.Twin : K).Name,
                Kernel::suffixOf(Result.Started));
  return true;
}
