//===- Device.cpp - The executor, for Python's tests ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Executor/Device.h"

using namespace ptxguard;

/// Loads guarded \p IR into a new context of the stand-in driver, in place of
/// the last, and returns its kernel \p Name. A kernel with a checked entry can
/// start that with no more than \p MaxThreads.
extern "C" void *loadKernel(const char *IR, const char *Name, int MaxThreads) {
  // The driver may be gone by the time that statics are destroyed.
  static auto &Code = *new std::optional<exec::Program>;
  static auto &GPU = *new std::optional<exec::Device>;
  GPU.reset();
  Code.emplace(llvm::ExitOnError()(exec::Program::compile(IR, "verify")));
  GPU.emplace(*Code);
  for (auto &[Symbol, Function] : GPU->Image.Functions)
    if (Symbol != Name)
      Function.MaxThreads = MaxThreads;
  return GPU->function(Name);
}
