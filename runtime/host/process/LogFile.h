//===- LogFile.h - Where the reports of a process go ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_PROCESS_LOGFILE_H
#define PTXGUARD_HOST_PROCESS_LOGFILE_H

#include "host/core/Job.h"
#include "host/core/Text.h"

namespace ptxguard::host {

/// Standard error, or the file of `log_path`. The caller keeps threads apart.
class LogFile {
public:
  /// Fills in the placeholders of \p Pattern, which may be empty, and opens the
  /// file. One that is the process's own is not made until it has a report. On
  /// failure, says why in \p Error.
  [[nodiscard]] bool open(const char *Pattern, const Job &Self, Text &Error);

  /// Writes \p Lines in one piece, among other processes that do the same.
  /// Returns 0, or the error that kept some from being written.
  int append(const Text &Lines);

  bool isTerminal() const;
  bool isStandardError() const { return File == 2; }
  const char *path() const { return Path.str(); }

private:
  int create();

  Text Path;
  /// The first working folder, for a file that is made later.
  Text Folder;
  /// -1 until the file is made.
  int File = 2;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_PROCESS_LOGFILE_H
