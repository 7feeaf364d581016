//===- Unit.h - One file, and how to read it ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_COMMAND_UNIT_H
#define PTXGUARD_COMMAND_UNIT_H

#include "Compiler/CompileOptions.h"
#include "Compiler/Message.h"
#include "Toolchain/Process.h"
#include "llvm/Support/MemoryBuffer.h"

namespace ptxguard {

/// What the command line says about every input.
struct Settings {
  /// `NAME=VALUE`, for CompileOptions. These win over a unit's own flags.
  std::vector<std::string> Options;
  /// Flags of nvcc or clang, for CUDA sources.
  CommandLine SourceFlags;
  /// Flags that go to clang as they are.
  CommandLine ClangFlags;
  std::string FallbackArch;
};

struct Unit {
  std::string Path;
  /// Where clang works, if not in the working folder.
  std::string Directory;
  CompileOptions Options;
  /// clang, and its flags and input. Empty if the file holds IR.
  CommandLine FrontEnd;
  CommandLine PTXASFlags;
  /// One for each flag that is not honoured.
  std::vector<Message> Warnings;

  /// Whether \p Path is named as CUDA or C++ is.
  static bool isSource(llvm::StringRef Path);

  static llvm::Expected<Unit> ofFile(llvm::StringRef Path,
                                     const Settings &Given);

  /// The unit that nvcc would compile if given \p Arguments in \p Directory.
  static llvm::Expected<Unit> ofNVCC(llvm::StringRef Path,
                                     CommandLine Arguments,
                                     llvm::StringRef Directory,
                                     const Settings &Given);

  /// The same for clang.
  static llvm::Expected<Unit> ofClang(llvm::StringRef Path,
                                      CommandLine Arguments,
                                      llvm::StringRef Directory,
                                      const Settings &Given);

  /// The unit's device code as IR that no pass has seen. If \p Quiet, clang
  /// gives no warnings, and its errors are returned instead of printed. The
  /// headers that it reads are added to \p Included.
  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
  load(bool Quiet, std::vector<std::string> *Included = nullptr) const;
};

} // namespace ptxguard

#endif // PTXGUARD_COMMAND_UNIT_H
