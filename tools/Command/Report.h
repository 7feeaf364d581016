//===- Report.h - Messages for people and for programs --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_COMMAND_REPORT_H
#define PTXGUARD_COMMAND_REPORT_H

#include "Command/Baseline.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/JSON.h"

namespace ptxguard {

/// \p Path from the root, without `..` and, if it exists, without links.
std::string canonicalPath(llvm::StringRef Path);

/// The line that \p M points at, or nothing if its file cannot be read.
std::string sourceLine(const Message &M);

/// Prints \p M and its notes with their source lines, in colour on a terminal.
void printText(llvm::raw_ostream &OS, const Message &M);

/// Prints \p E as an error, and returns \p Status.
int reportError(llvm::Error E, int Status);

/// JSON is UTF-8, which names and paths need not be.
llvm::json::Value jsonText(llvm::StringRef Text);

llvm::json::Value toJSON(const Message &M);
llvm::json::Value toJSON(const Finding &F);

/// A log of one run in SARIF 2.1.0. \p Fixed are those of a baseline that are
/// gone, and \p Failures say what could not be checked.
llvm::json::Value toSARIF(llvm::ArrayRef<Finding> Findings,
                          llvm::ArrayRef<Message> Fixed,
                          llvm::ArrayRef<Message> Failures);

} // namespace ptxguard

#endif // PTXGUARD_COMMAND_REPORT_H
