//===- Suppressions.h - The faults that the user knows of -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A line is `TYPE:PATTERN`, as for the sanitizers. docs/suppressions.md has the
// whole format.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_SUPPRESSIONS_H
#define PTXGUARD_HOST_CORE_SUPPRESSIONS_H

#include "host/core/Fault.h"
#include "host/core/RuntimeOptions.h"
#include "host/core/Standard.h"

namespace ptxguard::host {

/// The lines of a file of suppressions, and what each has matched. Thread-safe
/// once it has been read.
class Suppressions {
public:
  struct Rule {
    /// One of the words that may precede the colon.
    const char *Type;
    /// As it was written, and without its SourceLine.
    const char *Written, *Pattern;
    /// Of the pattern `FILE:LINE`, or 0.
    uint32_t SourceLine;
    /// Where it is in the file.
    uint32_t Line;
    /// Faulting threads, and refused calls.
    uint64_t Threads, Calls;
  };

  /// Does nothing if \p Path is empty. On failure, says why in \p Error.
  [[nodiscard]] bool read(const char *Path, Text &Error);
  /// Takes \p Contents for those of the file \p Path.
  [[nodiscard]] bool parse(const char *Path, const char *Contents, size_t Size,
                           Text &Error);

  bool empty() const { return Rules.empty(); }

  /// If set, gives the name that a function has in its own language, or "". A
  /// rule may use that as well as the demangled one.
  const char *(*UsersName)(const char *Function) = nullptr;

  /// The first rule that matches \p F, or null.
  Rule *match(const Fault &F) const;
  /// Counts threads that had a fault which \p Matched.
  static void count(Rule &Matched, uint64_t Threads);

  /// Whether the warning of a call that CUDA refused at \p File and \p Line is
  /// to be left out. If so, it is counted.
  bool takeRefusal(const char *File, uint32_t Line);

  /// Counts the first thread that had \p F, and notes what became of it.
  void noteFirst(Rule &Matched, const Fault &F);
  /// If a suppressed fault has stopped its whole kernel since the last call,
  /// says so in \p Message and returns true.
  bool takeLostContext(Text &Message);

  /// Gives \p Emit each line of the counts that \p Options ask for.
  void summarize(const RuntimeOptions &Options,
                 FunctionRef<void(Text &)> Emit) const;

private:
  bool parseLine(char *Line, uint32_t Number, char *Spare, Text &Error);

  /// The file's name, its text, and the room for a copy of that.
  Array<char> Storage;
  Array<Rule> Rules;
  std::atomic<const Rule *> Fatal{nullptr};
  std::atomic<bool> HasStoppedThread{false};
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_SUPPRESSIONS_H
