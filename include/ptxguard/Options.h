//===- Options.h - Compile-time options -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_OPTIONS_H
#define PTXGUARD_OPTIONS_H

#include "ptxguard/Diagnostic.h"
#include "ptxguard/Terms.h"
#include "llvm/Support/Error.h"
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>

namespace ptxguard {

/// How the compiler that made the IR differs from clang, for its user.
struct FrontEnd {
  /// More folders for the option `library-paths`.
  std::vector<std::string> LibraryPaths;
  /// What the user calls functions and variables, by their demangled names.
  std::map<std::string, std::string> Names;
  Terms Spelling;
  /// How many parameters a kernel has before the user's first.
  unsigned HiddenFirst = 0;

  /// The entry of Names for \p Demangled, or else \p Demangled.
  std::string nameOf(const std::string &Demangled) const;
};

/// Which indices are checked against their own extent.
enum class CheckedIndices {
  None,
  /// Those that a front end has marked.
  Marked,
  /// Also the subscripts of rows and fields in C and C++.
  All
};

class IgnoreList;
/// Each use of the option `ignorelist` reads its file, and adds it to these.
using IgnoreLists = std::vector<std::shared_ptr<const IgnoreList>>;

/// The settings of all passes. Options.def lists the fields.
struct Options {
#define PTXGUARD_OPTION(Type, Field, Name, Default, Help) Type Field = Default;
#include "ptxguard/Options.def"

  /// The warnings that do not follow AllWarnings.
  std::map<Warning, Severity> Severities;

  FrontEnd Language;

  /// Whether the same compiler also builds the host code, as clang does.
  bool HasHostCode = false;

  /// If set, receives each diagnostic in place of the LLVMContext's handler.
  std::function<void(const Diagnostic &)> OnDiagnostic;

  Severity severityOf(Warning Id) const;

  /// Sets one option from its text.
  llvm::Error set(llvm::StringRef Name, llvm::StringRef Value);

  /// Sets each option of a list `NAME=VALUE;...`. A bare NAME means NAME=on.
  llvm::Error parse(llvm::StringRef List);
};

} // namespace ptxguard

#endif // PTXGUARD_OPTIONS_H
