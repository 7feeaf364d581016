//===- Reporter.cpp - Writing reports where the options say ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/process/Reporter.h"
#include "host/core/Report.h"
#include "host/core/Text.h"
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <ctime>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace ptxguard;
using namespace ptxguard::host;

bool Reporter::open(Text &Error) {
  const char *Path = Guard.Options.LogPath.Characters;
  if (!*Path)
    return true;
  File = ::open(Path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (File < 0) {
    Error.add("cannot open log_path '%s': %s", Path, std::strerror(errno));
    return false;
  }
  // If that is where the program prints, as /dev/stdout is, the two must share
  // a position, or the program would write over the reports.
  struct stat Log = {}, Stream = {};
  for (int Standard : {STDOUT_FILENO, STDERR_FILENO})
    if (File != Standard && !fstat(File, &Log) && !fstat(Standard, &Stream) &&
        Log.st_dev == Stream.st_dev && Log.st_ino == Stream.st_ino) {
      close(File);
      File = Standard;
      break;
    }
  return true;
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

/// Returns 0, or the error that kept some of \p Lines from being written.
static int writeAll(int File, const Text &Lines) {
  for (size_t Done = 0; Done < Lines.size();) {
    ssize_t Written = write(File, Lines.str() + Done, Lines.size() - Done);
    if (Written < 0 && errno != EINTR)
      return errno;
    Done += std::max<ssize_t>(Written, 0);
  }
  return 0;
}

static void describeEvent(const char *Level, const Text &Message, bool AsJSON,
                          Text &Line) {
  if (AsJSON) {
    Line.add("{\"version\":1,\"event\":\"%s\",\"message\":", Level);
    Line.addQuoted(Message.str());
    Line.add("}\n");
  } else {
    Line.add("ptxguard: %s: %s\n", Level, Message.str());
  }
}

/// Out of line, to keep its buffers off the stack of every other report.
[[gnu::noinline]] static void warnOfLog(const RuntimeOptions &Options,
                                        int Problem) {
  Text Message, Line;
  Message.add("cannot write to log_path '%s': %s; the report follows here",
              Options.LogPath.Characters, std::strerror(Problem));
  describeEvent("warning", Message, Options.JSON, Line);
  writeAll(STDERR_FILENO, Line);
}

void Reporter::write(const Text &Lines) const {
  // What the program printed before the fault comes before the report.
  flushOutput();
  if (int Problem = writeAll(File, Lines); Problem && File != STDERR_FILENO) {
    warnOfLog(Guard.Options, Problem);
    writeAll(STDERR_FILENO, Lines);
  }
}

void Reporter::poll() {
  if (Guard.takeAbandoned())
    say("warning", "an access that may be out of bounds went unchecked, since "
                   "the host did not confirm it within some seconds");
  if (LeavesFaults || !Guard.hasNewFault())
    return;
  Guard.forEachContext([&](Context &Each) {
    Each.takeNewFaults([&](const Fault &F) {
      Text Lines;
      (Guard.Options.JSON ? describeFaultAsJSON : describeFault)(F, Lines);
      write(Lines);
      HasFaulted = true;
      if (Guard.Options.HaltOnError)
        _exit(Guard.Options.ExitCode);
      if (!F.CanStopAlone)
        say("note", "the threads of this kernel wait for each other, so all "
                    "were stopped and the CUDA context is lost");
    });
  });
}

void Reporter::summarize(Context &Ending) const {
  uint64_t Unlisted = Ending.countFaults([&](const Fault &F, uint64_t Threads) {
    Text Line;
    if (Threads)
      describeTally(F, Threads, Guard.Options.JSON, Line);
    write(Line);
  });
  if (!Unlisted)
    return;
  say("note",
      "%" PRIu64 " more threads were stopped at sites past the first %u",
      Unlisted, ABI::MaxFaultSites);
}

void Reporter::failIfFaulted() const {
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
  describeEvent(Level, Message, Guard.Options.JSON, Line);
  write(Line);
}
