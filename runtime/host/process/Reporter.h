//===- Reporter.h - Writing reports where the options say -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_PROCESS_REPORTER_H
#define PTXGUARD_HOST_PROCESS_REPORTER_H

#include "host/core/Runtime.h"
#include "host/process/LogFile.h"

namespace ptxguard::host {

/// Thread-safe.
class Reporter {
public:
  explicit Reporter(Runtime &Guard) : Guard(Guard) {}

  /// Reads the suppressions and opens the log file, if there are any. On
  /// failure, says why in \p Error.
  [[nodiscard]] bool open(Text &Error);

  /// Reports the faults that have arrived, and ends the process if the options
  /// say so.
  void poll();

  /// Gives the count of each site in \p Ending, which is about to end.
  void summarize(Context &Ending);

  /// Gives the count of each suppression, and ends the process with the failing
  /// status if there has been a fault.
  void finish() const;

  /// Something that is not a fault; \p Level is "warning" or "note".
  [[gnu::format(printf, 3, 4)]] void say(const char *Level, const char *Format,
                                         ...) const;

  /// A warning that goes on with \p More: lines, or else fields of JSON.
  void warn(const Text &Message, const Text &More) const;

  /// A supervisor takes the faults, so poll() passes over them.
  std::atomic<bool> LeavesFaults{false};

private:
  using Signature = decltype(&Job::sign);

  void write(Text &Lines, Signature Sign,
             const DeviceName *Device = nullptr) const;
  void report(const Fault &F, const Context &Home) const;
  void countSuppressed() const;
  [[noreturn]] void halt(Context &Failed) const;

  Runtime &Guard;
  /// For the two below.
  mutable Mutex LogMutex;
  mutable Job Self = Job::ofThisProcess();
  mutable LogFile Log;
  std::atomic<bool> HasFaulted{false};
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_PROCESS_REPORTER_H
