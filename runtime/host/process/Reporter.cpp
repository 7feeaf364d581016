//===- Reporter.cpp - Writing reports where the options say ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/process/Reporter.h"
#include "host/core/Report.h"
#include "host/process/SourceLine.h"
#include <cinttypes>
#include <cstdio>
#include <ctime>
#include <unistd.h>

using namespace ptxguard;
using namespace ptxguard::host;

bool Reporter::open(Text &Error) {
  return Guard.Suppressed.read(Guard.Options.SuppressionsPath.Characters,
                               Error) &&
         Log.open(Guard.Options.LogPath.Characters, Self, Error);
}

/// Flushing every stream would wait for any thread that is blocked in a read.
static void flushOutput() {
  for (FILE *Stream : {stdout, stderr})
    if (!ftrylockfile(Stream)) {
      std::fflush(Stream);
      funlockfile(Stream);
    }
}

/// Writes out the program's other streams, as exit() would. From glibc 2.38 on
/// that takes the lock of each, which a thread blocked in a read never gives
/// up, so the wait has a limit.
static void closeStreams() {
  auto Close = [](void *) -> void * {
    fcloseall();
    return nullptr;
  };
  pthread_t Closer{};
  if (pthread_create(&Closer, nullptr, Close, nullptr)) {
    Close(nullptr);
    return;
  }
  constexpr int Seconds = 2;
  timespec Deadline{};
  clock_gettime(CLOCK_REALTIME, &Deadline);
  Deadline.tv_sec += Seconds;
  pthread_timedjoin_np(Closer, nullptr, &Deadline);
}

void Reporter::write(Text &Lines, Signature Sign,
                     const DeviceName *Device) const {
  if (!Lines.size())
    return;
  // What the program printed before the fault comes before the report.
  flushOutput();
  const RuntimeOptions &Options = Guard.Options;
  Lock Held(LogMutex);
  if (Self.ProcessId != getpid()) {
    Self = Job::ofThisProcess();
    // Writing fails for the same cause, and says so.
    Text Error;
    (void)Log.open(Options.LogPath.Characters, Self, Error);
  }
  (Self.*Sign)(Lines, Options.JSON, Device);
  int Problem = Log.append(Lines);
  if (!Problem || Log.isStandardError())
    return;
  Text Message, Both;
  Message.add("cannot write to log_path '%s': %s; the report follows here",
              Log.path(), std::strerror(Problem));
  Both.addEvent("warning", Message.str(), Options.JSON);
  Both.add("%s", Lines.str());
  LogFile().append(Both);
}

void Reporter::report(const Fault &F, const Context &Home) const {
  Text Lines;
  Provenance Calls;
  Guard.explain(F, Home, Calls);
  (Guard.Options.JSON ? describeFaultAsJSON : describeFault)(F, Lines, &Calls);
  bool IsTerminal = false;
  {
    Lock Held(LogMutex);
    IsTerminal = Log.isTerminal();
  }
  if (const ABI::Frame *Place = F.place();
      Place && IsTerminal && !Guard.Options.JSON) {
    size_t FirstLine =
        std::min(std::strcspn(Lines.str(), "\n") + 1, Lines.size());
    Text Rest;
    Rest.add("%s", Lines.str() + FirstLine);
    Lines.truncate(FirstLine);
    quoteSourceLine(Place->File, Place->Line, Place->Column, Lines);
    Lines.add("%s", Rest.str());
  }
  write(Lines, &Job::sign, &Home.Device);
}

void Reporter::poll() {
  if (Guard.takeAbandoned())
    say("warning", "an access that may be out of bounds went unchecked, since "
                   "the host did not confirm it within some seconds");
  if (const char *Gap = Guard.takeRaceGap())
    say("warning", "%s", Gap);
  auto SayIfLost = [&] {
    if (Guard.takeGivenUp())
      say("warning",
          "a loop went on for millions of iterations in a launch that "
          "had skipped a bad access, so its thread was stopped");
    if (Text Message; Guard.Suppressed.takeLostContext(Message))
      say("warning", "%s", Message.str());
  };
  if (LeavesFaults || !Guard.hasNewFault())
    return SayIfLost();
  Guard.forEachContext([&](Context &Each) {
    Each.takeNewFaults([&](const Fault &F) {
      report(F, Each);
      HasFaulted = true;
      if (Guard.Options.HaltOnError)
        halt(Each);
      if (!F.CanStopAlone)
        say("note", "the threads of this kernel wait for each other, so all "
                    "were stopped and the CUDA context is lost");
    });
    SayIfLost();
  });
}

void Reporter::halt(Context &Failed) const {
  if (!Guard.Suppressed.empty()) {
    Failed.countFaults([](const Fault &, uint64_t) {});
    countSuppressed();
  }
  _exit(Guard.Options.ExitCode);
}

void Reporter::summarize(Context &Ending) {
  uint64_t Unlisted = Ending.countFaults([&](const Fault &F, uint64_t Threads) {
    Text Line;
    if (Threads)
      describeTally(F, Threads, Guard.Options.JSON, Line);
    write(Line, &Job::initial, &Ending.Device);
  });
  if (!Unlisted)
    return;
  // No suppression has been held against them.
  HasFaulted = true;
  say("note",
      "%" PRIu64 " more threads were stopped at sites past the first %u",
      Unlisted, Ending.numRecords());
}

void Reporter::countSuppressed() const {
  Guard.Suppressed.summarize(Guard.Options,
                             [&](Text &Line) { write(Line, &Job::initial); });
}

void Reporter::finish() const {
  countSuppressed();
  if (!HasFaulted || !Guard.Options.ExitCode)
    return;
  flushOutput();
  closeStreams();
  _exit(Guard.Options.ExitCode);
}

void Reporter::say(const char *Level, const char *Format, ...) const {
  Text Message, Line;
  va_list Values;
  va_start(Values, Format);
  Message.addList(Format, Values);
  va_end(Values);
  if (!std::strcmp(Level, "warning"))
    return warn(Message, {});
  Line.addEvent(Level, Message.str(), Guard.Options.JSON);
  write(Line, &Job::initial);
}

void Reporter::warn(const Text &Message, const Text &More) const {
  Text Line;
  Line.addEvent("warning", Message.str(), Guard.Options.JSON);
  if (Guard.Options.JSON)
    Line.truncate(Line.size() - (sizeof "}\n" - 1));
  Line.add("%s%s", More.str(), Guard.Options.JSON ? "}\n" : "");
  int Number = 0;
  DeviceName Device;
  if (Guard.CUDA.CtxGetDevice(&Number) == cu::Success)
    Device = DeviceName::of(Guard.CUDA, Number);
  // On its own, a process has no need to hear of its device in each warning.
  Device.IsOneOfSeveral = false;
  write(Line, &Job::sign, &Device);
}
