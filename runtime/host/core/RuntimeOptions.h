//===- RuntimeOptions.h - PTXGUARD_OPTIONS --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_RUNTIMEOPTIONS_H
#define PTXGUARD_HOST_CORE_RUNTIMEOPTIONS_H

#include <cstdint>

namespace ptxguard::host {

class Text;

struct Path {
  char Characters[4096];
};

struct RuntimeOptions {
#define PTXGUARD_RUNTIME_OPTION(Type, Field, Name, Default, Help)              \
  Type Field = Default;
#include "host/core/RuntimeOptions.def"

  /// Sets each option of a list `NAME=VALUE:...`, where a value that has a
  /// colon goes in quotes. On failure, says why in \p Error.
  [[nodiscard]] bool parse(const char *List, Text &Error);
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_RUNTIMEOPTIONS_H
