//===- ResponseFiles.h - Arguments of the form @FILE ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_COMMAND_RESPONSEFILES_H
#define PTXGUARD_COMMAND_RESPONSEFILES_H

#include "Toolchain/Process.h"

namespace ptxguard {

/// Replaces each `@FILE` in \p Arguments by the file's words, as clang does but
/// within the limits of readFile(). Returns the paths of those files.
llvm::Expected<std::vector<std::string>>
expandResponseFiles(CommandLine &Arguments, llvm::StringRef Directory);

} // namespace ptxguard

#endif // PTXGUARD_COMMAND_RESPONSEFILES_H
