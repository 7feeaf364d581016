//===- Driver.cpp - The CUDA driver, found at run time --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Driver.h"
#include <dlfcn.h>

using namespace ptxguard::host;

const char *Driver::load(const char *Library) {
  void *Handle = dlopen(Library, RTLD_NOW);
  if (!Handle)
    return Library;
#define PTXGUARD_OPTIONAL_DRIVER_FUNCTION(Field, Symbol, ...)                  \
  Field = reinterpret_cast<decltype(Field)>(dlsym(Handle, #Symbol));
#define PTXGUARD_DRIVER_FUNCTION(Field, Symbol, ...)                           \
  PTXGUARD_OPTIONAL_DRIVER_FUNCTION(Field, Symbol, )                           \
  if (!(Field))                                                                \
    return #Symbol;
#include "host/core/Driver.def"
  return nullptr;
}
