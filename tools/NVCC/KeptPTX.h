//===- KeptPTX.h - What an object keeps for its device link ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A relocatable object with constants keeps its PTX, and the commands that made
// its fat binary of that, in a section which the host's linker drops.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_KEPTPTX_H
#define PTXGUARD_NVCC_KEPTPTX_H

#include "Toolchain/Files.h"
#include "Toolchain/Installation.h"
#include "Toolchain/Process.h"
#include "llvm/Support/MemoryBufferRef.h"
#include <map>

namespace ptxguard::nvcc {

struct KeptPTX {
  /// That of the source file.
  std::string Name;
  /// The text of each PTX file, by the path that the commands give it.
  std::map<std::string, std::string> Sources;
  /// The paths that the commands write. The last is the fat binary.
  std::vector<std::string> Outputs;
  /// The arguments of each run of ptxas, and then those of fatbinary.
  std::vector<CommandLine> Commands;
};

/// Reads the Sources of \p Kept, and adds it to \p Object if they have
/// constants.
llvm::Error keepPTX(KeptPTX Kept, const std::string &Object);

/// Empty for any other file.
std::optional<KeptPTX> findKeptPTX(llvm::MemoryBufferRef Object);

/// \p Object with a fat binary that is made anew of \p Kept.
llvm::Expected<std::string> rebuild(llvm::MemoryBufferRef Object,
                                    const KeptPTX &Kept,
                                    const Installation &Tools,
                                    ScratchFolder &Scratch);

} // namespace ptxguard::nvcc

#endif // PTXGUARD_NVCC_KEPTPTX_H
