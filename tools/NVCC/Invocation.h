//===- Invocation.h - What an nvcc command line means ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_INVOCATION_H
#define PTXGUARD_NVCC_INVOCATION_H

#include "Compiler/CompileOptions.h"
#include "NVCC/Architectures.h"
#include "Toolchain/Process.h"

namespace ptxguard::nvcc {

/// Those up to Object make one output of each source.
enum class Goal {
  Preprocess,
  Dependencies,
  PTX,
  Cubin,
  Fatbin,
  Object,
  DeviceLink,
  Archive,
  Link,
  Run,
  Version,
  ListCodes,
  ListArchitectures,
};

struct Input {
  enum Kind { CUDA, CXX, C, Object, LinkerFlag };

  Kind Type;
  /// A path, or the flag.
  std::string Text;

  bool isSource() const { return Type <= C; }
};

/// A command line of nvcc, in the terms of clang and the toolkit's programs.
struct Invocation {
  Goal Stop = Goal::Link;
  /// In the order given, which matters to the linker.
  std::vector<Input> Inputs;
  std::string Output;
  std::string OutputDirectory;
  std::vector<Architecture> Architectures;
  /// The settings of device code, for clang or for compile().
  CompileOptions Device;

  /// For clang, on every source.
  CommandLine SourceFlags;
  /// Also for C.
  CommandLine CFlags;
  /// Also for C++ and CUDA.
  CommandLine CXXFlags;
  /// Also for CUDA.
  CommandLine CUDAFlags;
  /// For host code alone.
  CommandLine HostFlags;
  /// For device code alone.
  CommandLine DeviceFlags;
  /// For LLVM, on device code.
  CommandLine BackEndFlags;
  /// All but -MF.
  CommandLine DependencyFlags;
  std::string DependencyFile;
  CommandLine PTXASFlags;
  CommandLine FatbinaryFlags;
  CommandLine NVLinkFlags;
  CommandLine LinkFlags;
  CommandLine RuntimeLibraries;
  CommandLine RunArguments;
  /// What -ccbin names; empty without it.
  std::string HostCompiler;
  /// A hash of the command line and of the folder that it runs in.
  std::string ID;
  /// The flags, with option files read, but without inputs and outputs.
  std::string Settings;
  /// Whether clang names further files after an object, as for coverage.
  bool WritesBesideObject = false;
  bool LinkDeviceCode = true;
  bool PrintCommands = false;
  bool DryRun = false;

  /// One for each request that is not honoured.
  std::vector<std::string> Warnings;

  /// \p Directory is where the command would run, if not here.
  static llvm::Expected<Invocation> parse(llvm::ArrayRef<std::string> Arguments,
                                          const Installation &Tools,
                                          llvm::StringRef Directory = "");
};

/// \p Setting, an option of the passes, with any file that it names as seen
/// from \p Directory.
std::string resolveSetting(llvm::StringRef Directory, llvm::StringRef Setting);

/// The files that the passes read under \p Options.
std::vector<std::string> ignoreLists(const CompileOptions &Options);

} // namespace ptxguard::nvcc

#endif // PTXGUARD_NVCC_INVOCATION_H
