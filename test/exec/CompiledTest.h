//===- CompiledTest.h - Tests that share one compiled program -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_TEST_EXEC_COMPILEDTEST_H
#define PTXGUARD_TEST_EXEC_COMPILEDTEST_H

#include "Executor/Executor.h"
#include <gtest/gtest.h>
#include <map>

namespace ptxguard::exec {

/// A pipeline, and its options.
using Setting = std::pair<const char *, const char *>;

/// Compiles kernels/FILE.cu once for each setting of a suite.
class CompiledTest : public testing::TestWithParam<Setting> {
protected:
  explicit CompiledTest(const char *File) : File(File) {}

  static void TearDownTestSuite() { Programs.clear(); }

  Program &program() {
    auto [Pipeline, Options] = GetParam();
    auto Known = Programs.find(GetParam());
    if (Known == Programs.end())
      Known = Programs
                  .emplace(GetParam(), llvm::cantFail(Program::compileFile(
                                           File, Pipeline, Options)))
                  .first;
    return Known->second;
  }

private:
  static inline std::map<Setting, Program> Programs;
  const char *File;
};

} // namespace ptxguard::exec

#endif // PTXGUARD_TEST_EXEC_COMPILEDTEST_H
