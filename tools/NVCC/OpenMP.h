//===- OpenMP.h - What -Xcompiler -fopenmp stands for ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_OPENMP_H
#define PTXGUARD_NVCC_OPENMP_H

#include "Toolchain/Process.h"

namespace ptxguard::nvcc {

/// The flags that take the place of g++'s -fopenmp, so that clang's objects run
/// on libgomp as g++'s do. runtime/openmp does the work.
struct OpenMPFlags {
  /// For host code in any language, compiled or only preprocessed.
  CommandLine Host;
  CommandLine Device;
  /// After the objects.
  CommandLine Link;

  static llvm::Expected<OpenMPFlags> find(const std::string &Clang);
};

} // namespace ptxguard::nvcc

#endif // PTXGUARD_NVCC_OPENMP_H
