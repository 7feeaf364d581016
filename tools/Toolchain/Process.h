//===- Process.h - Running other programs ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_TOOLCHAIN_PROCESS_H
#define PTXGUARD_TOOLCHAIN_PROCESS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"
#include <optional>
#include <string>
#include <vector>

namespace ptxguard {

/// A program's path and its arguments. No shell ever sees them.
using CommandLine = std::vector<std::string>;

inline void append(CommandLine &Line, const CommandLine &More) {
  Line.insert(Line.end(), More.begin(), More.end());
}

/// Splits \p Text into words as a shell would, but expands nothing.
CommandLine splitCommand(llvm::StringRef Text);

/// The words of a file of options.
llvm::Expected<CommandLine> readWords(llvm::StringRef Path);

/// Prints \p Line so that a shell would read it back.
void printCommand(llvm::raw_ostream &OS, const CommandLine &Line);

/// Returns the program's exit status, or an error if it has none. \p ErrorLog
/// is a file for its standard error.
llvm::Expected<int>
runProgram(const CommandLine &Line,
           std::optional<llvm::StringRef> ErrorLog = std::nullopt);

/// Returns what the program printed on both streams. If it fails, that text is
/// the error.
llvm::Expected<std::string> captureProgram(const CommandLine &Line);

} // namespace ptxguard

#endif // PTXGUARD_TOOLCHAIN_PROCESS_H
