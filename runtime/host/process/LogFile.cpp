//===- LogFile.cpp - Where the reports of a process go --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/process/LogFile.h"
#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <limits>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace ptxguard::host;

/// The length of the placeholder that starts \p Rest, or 0.
static size_t placeholderLength(const char *Rest) {
  if (*Rest != '%' || !Rest[1])
    return 0;
  ++Rest;
  if (std::strchr("prh", *Rest))
    return 2;
  const char *End = std::strchr(Rest, '}');
  return End && !std::strncmp(Rest, "q{", 2) ? End - Rest + 2 : 0;
}

/// The length of the folders at the start of \p Pattern that exist as written.
static size_t existingLength(const char *Pattern) {
  size_t Length = 0;
  for (const char *At = Pattern; (At = std::strchr(At, '/')); ++At) {
    Text Folder;
    Folder.add("%.*s/", int(At - Pattern), Pattern);
    if (access(Folder.str(), F_OK))
      break;
    Length = Folder.size();
  }
  return Length;
}

/// Returns whether there was a placeholder. Any other `%` stands for itself.
static bool expand(const char *Pattern, const Job &Self, Text &Out) {
  size_t Length = existingLength(Pattern);
  Out.add("%.*s", int(Length), Pattern);
  bool Any = false;
  while (*(Pattern += Length)) {
    if (size_t Escaped = *Pattern == '%' ? placeholderLength(Pattern + 1) : 0) {
      Out.add("%.*s", int(Escaped), Pattern + 1);
      Length = Escaped + 1;
      continue;
    }
    Length = placeholderLength(Pattern);
    Any |= Length != 0;
    if (!Length) {
      Out.add("%c", *Pattern);
      Length = 1;
    } else if (Pattern[1] == 'p') {
      Out.add("%d", Self.ProcessId);
    } else if (Pattern[1] == 'r') {
      Out.add("%d", std::max(Self.Rank, 0));
    } else if (Pattern[1] == 'h') {
      Out.add("%s", Self.Host);
    } else {
      Text Name;
      Name.add("%.*s", int(Length - (sizeof "%q{}" - 1)), Pattern + 3);
      const char *Value = std::getenv(Name.str());
      Out.add("%s", Value ? Value : "");
    }
  }
  return Any;
}

int LogFile::create() {
  File = ::open(path(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (File < 0)
    return errno;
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
  return 0;
}

bool LogFile::open(const char *Pattern, const Job &Self, Text &Error) {
  if (!*Pattern)
    return true;
  Text Expanded;
  bool IsOwn = expand(Pattern, Self, Expanded);
  // A forked child keeps a file that is everyone's.
  if (!IsOwn && Path.size())
    return true;
  // The program may change its folder before the file is made.
  if (IsOwn && *Expanded.str() != '/' && !Folder.size())
    if (char *Here = getcwd(nullptr, 0)) {
      Folder.add("%s/", Here);
      std::free(Here);
    }
  Path.truncate(0);
  Path.add("%s%s", *Expanded.str() == '/' ? "" : Folder.str(), Expanded.str());
  File = -1;

  int Problem = 0;
  if (const char *Slash = std::strrchr(path(), '/'); IsOwn && Slash) {
    Text Parent;
    Parent.add("%.*s/", int(Slash - path()), path());
    Problem = access(Parent.str(), W_OK | X_OK) ? errno : 0;
  } else {
    Problem = create();
  }
  if (Problem)
    Error.add("cannot open log_path '%s': %s", path(), std::strerror(Problem));
  return !Problem;
}

namespace {
/// Keeps other processes from writing reports to a file. Appending alone does
/// not: NFS has no atomic append, nor a pipe beyond PIPE_BUF bytes. A record
/// lock works for both, also on a descriptor that the processes have inherited,
/// and makes an NFS client ask for the file's size again.
class Turn {
public:
  explicit Turn(int File) : File(File) {
    // The holder may be waiting for a slow reader, or be stopped in a debugger.
    for (int Milliseconds = 0; Milliseconds < 30000; ++Milliseconds) {
      flock Lock = lastByte(F_WRLCK);
      IsHeld = !fcntl(File, F_SETLK, &Lock);
      // Without locks, or against one that some program holds on all of the
      // file, there is nothing to wait for.
      if (IsHeld || (errno != EAGAIN && errno != EACCES) ||
          fcntl(File, F_GETLK, &Lock) ||
          (Lock.l_type != F_UNLCK && Lock.l_start != Byte))
        return;
      poll(nullptr, 0, 1);
    }
  }
  Turn(const Turn &) = delete;
  Turn &operator=(const Turn &) = delete;
  ~Turn() {
    if (flock Lock = lastByte(F_UNLCK); IsHeld)
      fcntl(File, F_SETLK, &Lock);
  }

private:
  using flock = struct flock;

  /// Far from what the program itself may lock.
  static constexpr off_t Byte = std::numeric_limits<off_t>::max() - 1;

  static flock lastByte(short Type) {
    flock Lock{};
    Lock.l_type = Type;
    Lock.l_whence = SEEK_SET;
    Lock.l_start = Byte;
    Lock.l_len = 1;
    return Lock;
  }

  int File;
  bool IsHeld = false;
};
} // namespace

int LogFile::append(const Text &Lines) {
  if (int Problem = File < 0 ? create() : 0)
    return Problem;
  Turn Alone(File);
  for (size_t Done = 0; Done < Lines.size();) {
    ssize_t Written = write(File, Lines.str() + Done, Lines.size() - Done);
    // A launcher may have made the pipe non-blocking.
    if (pollfd Room{File, POLLOUT, 0}; Written < 0 && errno == EAGAIN)
      poll(&Room, 1, -1);
    else if (Written < 0 && errno != EINTR)
      return errno;
    Done += std::max<ssize_t>(Written, 0);
  }
  return 0;
}

bool LogFile::isTerminal() const { return File >= 0 && isatty(File); }
