//===- Diagnostic.h - What the passes tell the user -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_DIAGNOSTIC_H
#define PTXGUARD_DIAGNOSTIC_H

#include "llvm/ADT/StringRef.h"
#include <string>
#include <vector>

namespace ptxguard {

enum class Severity { Off, Warning, Error };

enum class Warning {
#define PTXGUARD_WARNING(Id, Name, Help) Id,
#include "ptxguard/Options.def"
};

/// The NAME in `[ptxguard-NAME]`.
llvm::StringRef warningName(Warning Id);

struct SourceLocation {
  /// The path as the compiler was given it; empty without line tables.
  std::string File;
  /// What a relative File is relative to.
  std::string Directory;
  unsigned Line = 0;
  unsigned Column = 0;

  /// "FILE:LINE:COL"
  std::string str() const;
};

struct Diagnostic {
  struct Note {
    SourceLocation Location;
    std::string Message;
    /// Set where a front end may have reason to leave the note out.
    llvm::StringRef Name = {};
  };

  Warning Id;
  Severity Level;
  SourceLocation Location;
  /// The demangled name of the function concerned, if there is one.
  std::string Function;
  std::string Message;
  std::vector<Note> Notes;
};

} // namespace ptxguard

#endif // PTXGUARD_DIAGNOSTIC_H
