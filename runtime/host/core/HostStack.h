//===- HostStack.h - The stack of a host thread ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_HOSTSTACK_H
#define PTXGUARD_HOST_CORE_HOSTSTACK_H

#include "host/core/Standard.h"
#include "host/core/Text.h"
#include <cstdint>

namespace ptxguard::host {

/// Adds \p Symbol, demangled if the program has a C++ library.
void addDemangled(const char *Symbol, Text &Out);

/// Never freed, and holds nothing of the libraries that it names.
class HostStack {
public:
  struct Frame {
    /// The path of a program or a shared library.
    const char *Module;
    /// Of the call, as that file counts addresses.
    uintptr_t Address;
  };

  /// Visits the frames outside the runtime from the innermost, each with its
  /// function if the file has symbols. Reads those files.
  void forEachFrame(FunctionRef<void(const Frame &, const char *)> Visit) const;

private:
  friend class HostStacks;

  HostStack *Next = nullptr;
  uint64_t Hash = 0;
  Array<Frame> Frames;
};

/// Keeps each stack once. Thread-safe.
class HostStacks {
public:
  /// That of the calling thread, or null if memory has run out.
  const HostStack *current();
  /// A library has been unloaded, and another may get its addresses.
  void forgetAddresses();

private:
  const char *keep(const char *Path);

  Mutex StacksMutex;
  HostStack *Buckets[256] = {};
  uint64_t Generation = 0;
  Array<const char *> Paths;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_HOSTSTACK_H
