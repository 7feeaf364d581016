//===- Isolation.cpp - Surviving a failure inside LLVM --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// LLVM ends the process when it cannot select an instruction, and its bitcode
// reader can crash on a damaged file. A library must do neither to its caller.
//
// CrashRecoveryContext does not fit: on a signal from any other thread it
// uninstalls itself and raises the signal anew, which breaks hosts that use
// SIGSEGV in normal running, as Julia and the JVM do. The handler here is
// installed only while work is running, and passes such signals on intact.
//
//===----------------------------------------------------------------------===//

#include "Compiler/Isolation.h"
#include "llvm/Support/ErrorHandling.h"
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <pthread.h>
#include <utility>
#include <vector>

using namespace llvm;

static constexpr size_t StackBytes = 256 << 20;
static constexpr size_t SignalStackBytes = 256 << 10;
static constexpr int CrashSignals[] = {SIGSEGV, SIGBUS,  SIGILL,
                                       SIGFPE,  SIGTRAP, SIGABRT};

namespace {
struct Job {
  function_ref<void()> Work;
  std::vector<char> SignalStack;
  sigjmp_buf Exit;
  /// Of fixed size, as it is filled when the heap may be unusable.
  char Failure[1024];
};

/// Keeps the handlers installed while any instance lives.
class HandlerScope {
public:
  HandlerScope();
  ~HandlerScope();
  HandlerScope(const HandlerScope &) = delete;
  HandlerScope &operator=(const HandlerScope &) = delete;

private:
  static inline std::mutex Lock;
  static inline unsigned Users = 0;
};
} // namespace

/// Holds a thread's Job. Unlike a thread_local of a library that was loaded
/// late, a key can be read in a signal handler without allocating.
static pthread_key_t JobKey;
static struct sigaction HostActions[NSIG];
/// Whether onSignal is installed, or is called by a handler that replaced it.
static bool Chained[NSIG];
static void (*FatalExit)(const char *);

/// Leaves the job of this thread. Returns if the thread has none.
static void abandonJob(const char *Prefix, const char *Cause) {
  auto *Current = static_cast<Job *>(pthread_getspecific(JobKey));
  if (!Current)
    return;
  std::snprintf(Current->Failure, sizeof(Current->Failure), "%s%s", Prefix,
                Cause);
  siglongjmp(Current->Exit, 1);
}

static void onFatalError(void *, const char *Reason, bool) {
  abandonJob("", Reason);
  if (FatalExit)
    FatalExit(Reason);
  std::fprintf(stderr, "LLVM ERROR: %s\n", Reason);
}

static void onOutOfMemory(void *, const char *Reason, bool) {
  abandonJob("out of memory: ", Reason);
  if (FatalExit)
    FatalExit("out of memory");
  std::abort();
}

static void onSignal(int Signal, siginfo_t *Info, void *Context) {
  abandonJob("LLVM crashed on this input: ",
             Signal == SIGABRT ? "it aborted" : "it faulted");
  const struct sigaction &Host = HostActions[Signal];
  if (Host.sa_handler == SIG_DFL || Host.sa_handler == SIG_IGN) {
    sigaction(Signal, &Host, nullptr);
    raise(Signal);
  } else if (Host.sa_flags & SA_SIGINFO) {
    Host.sa_sigaction(Signal, Info, Context);
  } else {
    Host.sa_handler(Signal);
  }
}

static void installErrorHandlers() {
  static std::once_flag Once;
  std::call_once(Once, [] {
    pthread_key_create(&JobKey, nullptr);
    install_fatal_error_handler(onFatalError);
    install_bad_alloc_error_handler(onOutOfMemory);
  });
}

void ptxguard::setFatalExit(void (*Exit)(const char *Cause)) {
  FatalExit = Exit;
  installErrorHandlers();
}

HandlerScope::HandlerScope() {
  installErrorHandlers();
  std::lock_guard Guard(Lock);
  ++Users;
  for (int Signal : CrashSignals) {
    if (std::exchange(Chained[Signal], true))
      continue;
    sigaction(Signal, nullptr, &HostActions[Signal]);
    struct sigaction Ours = HostActions[Signal];
    Ours.sa_sigaction = onSignal;
    Ours.sa_flags = (Ours.sa_flags & SA_NODEFER) | SA_SIGINFO | SA_ONSTACK;
    sigaction(Signal, &Ours, nullptr);
  }
}

HandlerScope::~HandlerScope() {
  std::lock_guard Guard(Lock);
  if (--Users)
    return;
  for (int Signal : CrashSignals) {
    struct sigaction Current;
    sigaction(Signal, nullptr, &Current);
    if (Current.sa_sigaction != onSignal)
      continue;
    sigaction(Signal, &HostActions[Signal], nullptr);
    Chained[Signal] = false;
  }
}

static void *runJob(void *Argument) {
  Job &Current = *static_cast<Job *>(Argument);
  // Without a stack of its own, the handler could not run after an overflow.
  stack_t Stack{Current.SignalStack.data(), 0, Current.SignalStack.size()};
  stack_t Inherited;
  sigaltstack(&Stack, &Inherited);
  pthread_setspecific(JobKey, &Current);
  if (sigsetjmp(Current.Exit, /*savemask=*/1) == 0)
    Current.Work();
  pthread_setspecific(JobKey, nullptr);
  sigaltstack(&Inherited, nullptr);
  return nullptr;
}

Error ptxguard::runIsolated(function_ref<void()> Work) {
  HandlerScope Handlers;
  Job Current{Work, std::vector<char>(SignalStackBytes), {}, {}};

  // llvm::thread would end the process if no thread can be started.
  pthread_attr_t Attributes;
  pthread_attr_init(&Attributes);
  pthread_attr_setstacksize(&Attributes, StackBytes);
  pthread_t Thread;
  int Problem = pthread_create(&Thread, &Attributes, runJob, &Current);
  pthread_attr_destroy(&Attributes);
  if (Problem)
    return createStringError(Twine("cannot start a thread to compile on: ") +
                             std::strerror(Problem));
  pthread_join(Thread, nullptr);
  if (Current.Failure[0])
    return createStringError(Twine(Current.Failure));
  return Error::success();
}
