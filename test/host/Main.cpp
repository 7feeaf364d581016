//===- Main.cpp - The entry point of the host runtime's tests -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "llvm/Support/CommandLine.h"
#include <gmock/gmock.h>

int main(int Count, char **Arguments) {
  testing::InitGoogleMock(&Count, Arguments);
  llvm::cl::ParseCommandLineOptions(Count, Arguments);
  return RUN_ALL_TESTS();
}
