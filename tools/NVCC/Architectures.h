//===- Architectures.h - Which GPUs a command line asks for ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_ARCHITECTURES_H
#define PTXGUARD_NVCC_ARCHITECTURES_H

#include "Toolchain/Installation.h"

namespace llvm::opt {
class ArgList;
} // namespace llvm::opt

namespace ptxguard::nvcc {

/// A virtual architecture: one run of the device compiler, and what is made of
/// its PTX. Each GPU is named by what follows `sm_`, such as "90a".
struct Architecture {
  std::string Suffix;
  /// The GPUs to assemble it for.
  std::vector<std::string> Cubins;
  /// Whether the PTX itself was asked for.
  bool PTX = false;
  /// Whether the command line named none.
  bool IsDefault = false;

  std::string name() const { return "sm_" + Suffix; }
};

/// 90 for "90a".
unsigned numberOf(llvm::StringRef Suffix);

/// The numbers of the architectures that `-arch=all` means, in rising order.
std::vector<unsigned> allArchitectures(const Installation &Tools);

/// Reads -arch, -code and -gencode. The result has at least one entry.
llvm::Expected<std::vector<Architecture>>
readArchitectures(const llvm::opt::ArgList &Args, const Installation &Tools,
                  std::vector<std::string> &Warnings);

} // namespace ptxguard::nvcc

#endif // PTXGUARD_NVCC_ARCHITECTURES_H
