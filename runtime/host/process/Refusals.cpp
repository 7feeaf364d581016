//===- Refusals.cpp - Warning of the calls that CUDA refuses --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/RefusedLaunch.h"
#include "host/process/Process.h"
#include "ptxguard/Terms.h"
#include <cctype>

using namespace ptxguard;
using namespace ptxguard::host;

static uint64_t hashOf(const char *Characters, uint64_t Hash) {
  for (; *Characters; ++Characters)
    Hash = mix(Hash, *Characters);
  return Hash;
}

/// The same for a cause whatever its numbers.
static uint64_t hashOfWords(const char *Characters, uint64_t Hash) {
  for (bool InNumber = false; *Characters; ++Characters) {
    InNumber =
        *Characters != ' ' && (InNumber || std::isdigit(uint8_t(*Characters)));
    Hash = InNumber ? Hash : mix(Hash, *Characters);
  }
  return Hash;
}

void Process::noteRefusal(const char *Call, const Kernel *K, CUresult Error,
                          FunctionRef<bool(Text &, Provenance &)> Explain) {
  Text Cause;
  Provenance Calls;
  if (!Guard.Options.RefusedCalls || !Explain(Cause, Calls))
    return;
  CallTrace Here = trace();
  const ABI::CallSite *Line = Here.Lines[0];
  auto IsSuppressed = [&](const ABI::CallSite *At) {
    return At && Guard.Suppressed.takeRefusal(At->File, At->Line);
  };
  if (Line ? std::any_of(std::begin(Here.Lines), std::end(Here.Lines),
                         IsSuppressed)
           : Guard.Suppressed.takeRefusal("", 0)) {
    // The count is given at exit, even if no kernel is ever launched.
    Lock Held(KernelsMutex);
    return startWatching();
  }
  // Without line tables, like calls pass for one line.
  uint64_t Key = Line ? hashOf(Line->File, mix(0, Line->Line))
                      : hashOf(Call, mix(K ? K->Identity : 0, Error));
  // A wrapper's line is heard of again if another caller makes another mistake.
  uint64_t OfCause = hashOfWords(Cause.str(), Key), OfCallers = Key;
  for (const ABI::CallSite *At : Here.Lines)
    OfCallers = At ? hashOf(At->File, mix(OfCallers, At->Line)) : OfCallers;
  {
    Lock Held(RefusalsMutex);
    if (std::any_of(Refused.begin(), Refused.end(), [&](uint64_t Known) {
          return Known == OfCause || Known == OfCallers;
        }))
      return;
    Refused.append(OfCause);
    Refused.append(OfCallers);
  }

  Text Message, More;
  Message.add("CUDA %s %s", Error ? "refused" : "should have refused", Call);
  if (K) {
    Message.add(" of ");
    addDemangled(K->Name, Message);
  }
  addLines(Here, Message);
  Message.add(": %s", Cause.str());
  if (Guard.Options.JSON) {
    More.add(",\"refused\":\"%s\",\"error\":%d", Call, Error);
    addTraceAsJSON(Here, More);
    Calls.describeAsJSON(More);
  } else {
    addStack(Here, More);
    Calls.describe(More);
    if (!Line)
      ABI::addLineTablesHelp(Terms().LineTables, More);
  }
  Reports.warn(Message, More);
}

int Process::noteRefusedLaunch(const char *Call, const Kernel *K,
                               const LaunchConfig &Config, CUresult Error) {
  if (Error)
    noteRefusal(Call, K, Error, [&](Text &Cause, Provenance &) {
      return (K && K->explainMovedShared(Config.Shape.SharedBytes, Cause)) ||
             explainLaunch(
                 CUDA, K ? K->Entries[Kernel::Plain].Function.load() : nullptr,
                 Config, Error, Cause);
    });
  return Error;
}
