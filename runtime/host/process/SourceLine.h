//===- SourceLine.h - Quoting the line of a fault -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_PROCESS_SOURCELINE_H
#define PTXGUARD_HOST_PROCESS_SOURCELINE_H

#include <cstdint>

namespace ptxguard::host {

class Text;

/// Adds a line of the file at \p Path and a caret under \p Column, as clang
/// does. Adds nothing if the file cannot be read, or is evidently not the one
/// that was compiled.
void quoteSourceLine(const char *Path, uint32_t Line, uint32_t Column,
                     Text &Out);

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_PROCESS_SOURCELINE_H
