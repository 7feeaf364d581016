//===- Text.h - Building a message ----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_TEXT_H
#define PTXGUARD_HOST_CORE_TEXT_H

#include <cstdarg>
#include <cstdlib>

namespace ptxguard::host {

/// A string that drops what it has no memory for.
class Text {
public:
  Text() = default;
  Text(const Text &) = delete;
  Text &operator=(const Text &) = delete;
  ~Text() { std::free(Characters); }

  __attribute__((format(printf, 2, 3))) void add(const char *Format, ...);
  void addList(const char *Format, va_list Values);
  /// Adds \p Value as a JSON string, with U+FFFD for each byte that is not
  /// UTF-8.
  void addQuoted(const char *Value);
  /// Adds the line for something that is not a fault. \p Level is "warning" or
  /// "note".
  void addEvent(const char *Level, const char *Message, bool AsJSON);
  /// Keeps the first \p NewSize bytes at most.
  void truncate(size_t NewSize);

  const char *str() const { return Characters ? Characters : ""; }
  size_t size() const { return Size; }

private:
  /// A report may be worded on the small stack of a fibre.
  char *Characters = nullptr;
  size_t Size = 0, Room = 0;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_TEXT_H
