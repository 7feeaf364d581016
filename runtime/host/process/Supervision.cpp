//===- Supervision.cpp - A library's runtime under the C library ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/process/Supervision.h"
#include "host/process/Process.h"
#include <dlfcn.h>

using namespace ptxguard;
using namespace ptxguard::host;

const Supervisor *host::findSupervisor() {
  void *Library = dlopen("libptxguard-c.so.0", RTLD_LAZY | RTLD_NOLOAD);
  auto *Find = reinterpret_cast<SupervisorFinder *>(
      Library ? dlsym(Library, "ptxguard_supervisor") : nullptr);
  // The program must not take a failure of these for one of its own.
  dlerror();
  return Find ? Find(ABI::ManifestVersion) : nullptr;
}

static Runtime &guard() { return Process::ifStarted()->Guard; }

static void handOver(Context &From, FaultSink *Sink) {
  From.takeNewFaults([&](const Fault &F) {
    Provenance Calls;
    guard().explain(F, From, Calls);
    Text Lines;
    Calls.describe(Lines);
    Sink({F.record(), F.table(), From.Device, Lines.str(),
          guard().Options.HaltOnError});
  });
}

static void takeFaults(FaultSink *Sink) {
  guard().forEachContext([&](Context &Each) { handOver(Each, Sink); });
}

static void rearm(FaultSink *Sink) {
  guard().forEachContext([&](Context &Each) {
    if (!Each.hasTakenFaults() || !Each.awaitIdle(guard().Options.ExitWaitMs))
      return;
    handOver(Each, Sink);
    Each.clearFaults();
  });
}

static bool hasFault() { return guard().hasNewFault(); }

static void declare(uint64_t Begin, uint64_t Size) {
  guard().Known.declare(Begin, Size);
}

static void undeclare(uint64_t Begin) { guard().Known.undeclare(Begin); }

const Supervised host::ThisRuntime{hasFault, takeFaults, rearm, declare,
                                   undeclare};
