//===- Files.h - The user's files, and temporary ones ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_TOOLCHAIN_FILES_H
#define PTXGUARD_TOOLCHAIN_FILES_H

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"
#include <string>
#include <vector>

namespace ptxguard {

/// Reads a file of at most MaxInputBytes, or standard input for "-".
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
readFile(llvm::StringRef Path);

/// Writes all of \p Contents or nothing. "-" is standard output. A symbolic
/// link is followed, and a file that exists keeps its permissions.
llvm::Error writeFile(llvm::StringRef Path, llvm::StringRef Contents);

/// Fails if \p Input and \p Output are one file, by whatever names. "-" is the
/// standard stream.
llvm::Error checkNotOutput(llvm::StringRef Input, llvm::StringRef Output);

/// Sets \p Path aside as the output of this process. From then on it cannot be
/// an input, and if it was asked for as one, writeFile() leaves it alone. Call
/// this before any thread starts.
void reserveOutput(llvm::StringRef Path);

/// Fails if \p Path is the reserved output. readFile() calls this; it is for
/// files that something else reads.
llvm::Error claimInput(llvm::StringRef Path);

/// \p Path as seen from \p Directory, which may be empty.
std::string resolvePath(llvm::StringRef Directory, llvm::StringRef Path);

/// \p Path from the root, without `.` parts; as it is if there is no working
/// folder.
std::string absolutePath(llvm::StringRef Path);

/// A private folder, which is removed with this object. Any tool can take its
/// path, and from the first one on, TMPDIR's too.
class ScratchFolder {
public:
  static llvm::Expected<std::unique_ptr<ScratchFolder>> create();
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;
  ~ScratchFolder();

  /// The path of a file that does not exist yet, and ends in \p Name.
  std::string newPath(const llvm::Twine &Name);

private:
  explicit ScratchFolder(std::string Root) : Root(std::move(Root)) {}

  std::string Root;
  std::vector<std::string> Paths;
};

} // namespace ptxguard

#endif // PTXGUARD_TOOLCHAIN_FILES_H
