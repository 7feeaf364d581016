//===- ResponseFiles.cpp - Arguments of the form @FILE --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Command/ResponseFiles.h"
#include "Compiler/Message.h"
#include "Toolchain/Files.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;
using namespace ptxguard;

/// Counted over all levels, so that files which name each other end quickly.
static constexpr size_t MaxFiles = 256;

Expected<std::vector<std::string>>
ptxguard::expandResponseFiles(CommandLine &Arguments, StringRef Directory) {
  std::vector<std::string> Paths;
  for (auto At = Arguments.begin(); At != Arguments.end();) {
    StringRef Name = *At;
    std::string Path =
        Name.consume_front("@") ? resolvePath(Directory, Name) : "";
    if (Name.empty() || !sys::fs::exists(Path)) {
      ++At;
      continue;
    }
    if (Paths.size() == MaxFiles)
      return errorIn(Path, "more than " + Twine(MaxFiles) +
                               " response files; does one name itself?");
    Paths.push_back(Path);
    CommandLine Words;
    if (Error E = readWords(Path).moveInto(Words))
      return E;
    At = Arguments.insert(Arguments.erase(At), Words.begin(), Words.end());
  }
  return Paths;
}
