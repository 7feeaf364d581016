//===- TestDriver.h - The driver as the tests call it ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_STANDIN_TESTDRIVER_H
#define PTXGUARD_STANDIN_TESTDRIVER_H

#include "host/core/Driver.h"
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>

namespace ptxguard::host {

namespace cu {
inline constexpr CUresult Assert = 710, LaunchFailed = 719,
                          CaptureInvalidated = 901, CaptureIsolation = 905;
inline constexpr int CaptureModeGlobal = 0, CaptureModeThreadLocal = 1;
} // namespace cu

/// CUgraphExecUpdateResultInfo
struct UpdateResult {
  int Result;
  CUgraphNode Node, From;
};

/// The functions of whichever libcuda.so.1 the process has: the stand-in if it
/// was linked with that, or else the real one.
struct TestDriver : Driver {
#define PTXGUARD_DRIVER_FUNCTION(Field, Symbol, ...)                           \
  CUresult (*Field)(__VA_ARGS__) = nullptr;
#include "TestDriver.def"

  TestDriver() {
    void *Library = dlopen("libcuda.so.1", RTLD_NOW);
#define PTXGUARD_DRIVER_FUNCTION(Field, Symbol, ...)                           \
  find(Library, #Symbol, Field);
#define PTXGUARD_OPTIONAL_DRIVER_FUNCTION(Field, Symbol, ...)                  \
  Field = reinterpret_cast<decltype(Field)>(dlsym(Library, #Symbol));
#include "host/core/Driver.def"
#define PTXGUARD_DRIVER_FUNCTION(Field, Symbol, ...)                           \
  find(Library, #Symbol, Field);
#include "TestDriver.def"
  }

private:
  template <typename T>
  static void find(void *Library, const char *Name, T &Function) {
    Function = reinterpret_cast<T>(dlsym(Library, Name));
    if (!Function) {
      std::fprintf(stderr, "libcuda.so.1 has no %s\n", Name);
      std::abort();
    }
  }
};

} // namespace ptxguard::host

#endif // PTXGUARD_STANDIN_TESTDRIVER_H
