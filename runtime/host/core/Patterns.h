//===- Patterns.h - Globs for the names of functions and files ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_PATTERNS_H
#define PTXGUARD_HOST_CORE_PATTERNS_H

namespace ptxguard::host {

/// Whether the glob \p Pattern is the demangled \p Name, with or without each
/// of its return type, outer scopes, template arguments and parameters. Blanks
/// do not count.
bool matchesFunction(const char *Pattern, const char *Name);

/// The same for a function of which line tables give only the bare \p Name. A
/// pattern with more than that matches if its own bare name is no glob.
bool matchesBareFunction(const char *Pattern, const char *Name);

/// Whether the glob \p Pattern is the file at \p Path or one of its folders. A
/// relative pattern may start at any folder. A relative path is as a compiler
/// was given it, in a folder that is no longer known.
bool matchesFile(const char *Pattern, const char *Path);

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_PATTERNS_H
