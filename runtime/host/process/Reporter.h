//===- Reporter.h - Writing reports where the options say -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_PROCESS_REPORTER_H
#define PTXGUARD_HOST_PROCESS_REPORTER_H

#include "host/core/Runtime.h"

namespace ptxguard::host {

class Text;

/// Thread-safe.
class Reporter {
public:
  explicit Reporter(Runtime &Guard) : Guard(Guard) {}

  /// Opens the log file, if there is one. On failure, says why in \p Error.
  [[nodiscard]] bool open(Text &Error);

  /// Reports the faults that have arrived, and ends the process if the options
  /// say so.
  void poll();

  /// Gives the count of each site in \p Ending, which is about to end.
  void summarize(Context &Ending) const;

  /// Ends the process with the failing status if there has been a fault.
  void failIfFaulted() const;

  /// Something that is not a fault; \p Level is "warning" or "note".
  [[gnu::format(printf, 3, 4)]] void say(const char *Level, const char *Format,
                                         ...) const;

  /// A supervisor takes the faults, so poll() passes over them.
  std::atomic<bool> LeavesFaults{false};

private:
  void write(const Text &Lines) const;

  Runtime &Guard;
  int File = 2;
  std::atomic<bool> HasFaulted{false};
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_PROCESS_REPORTER_H
