//===- Baseline.h - The findings that a project has accepted --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A baseline has a line of JSON for each finding, in sorted order, so that it
// merges as text does. It holds no line numbers and no absolute path of the
// project.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_COMMAND_BASELINE_H
#define PTXGUARD_COMMAND_BASELINE_H

#include "Compiler/Message.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLFunctionalExtras.h"
#include <optional>
#include <set>

namespace ptxguard {

struct Finding {
  Message Said;
  /// Each file that includes a header may name another function at its place.
  std::set<std::string> Functions;
  /// Whether the baseline has it; unset if there is none.
  std::optional<bool> IsKnown;
};

class Baseline {
public:
  /// An error names the line that is malformed.
  static llvm::Expected<Baseline> read(llvm::StringRef Path);

  /// Fails if \p Path holds something other than a baseline.
  static llvm::Error checkReplaceable(llvm::StringRef Path);
  static llvm::Error write(llvm::StringRef Path,
                           llvm::ArrayRef<Finding> Findings);

  /// Sets IsKnown of each of \p Findings. Returns the entries that are left
  /// over, if their file is gone or its canonical path \p WasChecked.
  std::vector<Message>
  compare(llvm::MutableArrayRef<Finding> Findings,
          llvm::function_ref<bool(llvm::StringRef)> WasChecked) const;

  struct Entry {
    std::string File, Name, Function, Text, Source;
    /// The line before Source, which tells apart findings that are alike.
    std::string After;
  };

private:
  /// The files that \p E may be about: from the baseline's folder, and from the
  /// working one.
  std::vector<std::string> locate(const Entry &E) const;

  std::string Folder;
  std::vector<Entry> Entries;
};

} // namespace ptxguard

#endif // PTXGUARD_COMMAND_BASELINE_H
