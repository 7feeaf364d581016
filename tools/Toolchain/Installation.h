//===- Installation.h - The programs and files that a build needs ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_TOOLCHAIN_INSTALLATION_H
#define PTXGUARD_TOOLCHAIN_INSTALLATION_H

#include "Compiler/Toolkit.h"
#include "llvm/Support/VersionTuple.h"
#include <vector>

namespace ptxguard {

/// The clang that PTXGUARD_CLANG names, else that of the plugin's LLVM.
llvm::Expected<std::string> findClang();

/// A file of ptxguard's own, given by its path from the folder above this
/// program's. A build tree and an installed tree are laid out alike.
llvm::Expected<std::string> findOwnFile(llvm::StringRef Relative);

inline constexpr llvm::StringLiteral PluginPath = "lib/libPTXGuard.so";
inline constexpr llvm::StringLiteral OpenMPAdapterPath =
    "lib/ptxguard-openmp/adapter.so";

/// The release of the toolkit's ptxas, with its build, as in 13.0.88.
llvm::Expected<llvm::VersionTuple> readVersion(const Toolkit &CUDA);

/// All that it takes to compile CUDA source.
struct Installation {
  std::string Clang;
  std::string Plugin;
  /// The folder of the headers that declare what nvcc has and clang lacks.
  std::string Headers;
  Toolkit CUDA;
  llvm::VersionTuple CUDAVersion;
  /// The GPUs that the toolkit compiles for: what follows `sm_`, such as "90a".
  std::vector<std::string> Targets;
  /// The plugin for clang's front end.
  std::string Dialect;

  /// \p NVCC, if not empty, is the path of an nvcc whose toolkit to prefer.
  static llvm::Expected<Installation> find(llvm::StringRef NVCC = "");
};

} // namespace ptxguard

#endif // PTXGUARD_TOOLCHAIN_INSTALLATION_H
