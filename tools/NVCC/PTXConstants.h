//===- PTXConstants.h - The constants of a PTX file -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// By the time of a link only PTX is left, and there it is not plain which load
// reads which variable. So all the constants of a file move, or none.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_PTXCONSTANTS_H
#define PTXGUARD_NVCC_PTXCONSTANTS_H

#include "llvm/ADT/StringRef.h"
#include <string>
#include <vector>

namespace ptxguard::nvcc {

struct PTXConstants {
  struct Variable {
    std::string Name;
    /// 0 if another file defines it.
    uint64_t Bytes;
    /// Other files can name it.
    bool IsShared;
  };

  std::vector<Variable> Variables;
  /// Why they cannot leave the bank; empty if they can.
  llvm::StringRef Pin;
};

/// \p PTX is as LLVM prints it.
PTXConstants findConstants(llvm::StringRef PTX);

/// \p PTX with its constants in global memory.
std::string moveConstants(llvm::StringRef PTX);

} // namespace ptxguard::nvcc

#endif // PTXGUARD_NVCC_PTXCONSTANTS_H
