//===- Toolkit.h - Finding the CUDA toolkit -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_COMPILER_TOOLKIT_H
#define PTXGUARD_COMPILER_TOOLKIT_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include <optional>
#include <string>

namespace ptxguard {

struct Toolkit {
  std::string Root;

  /// Takes the toolkit that CUDA_HOME or CUDA_PATH names, else that of the
  /// ptxas on PATH, else one in the usual places.
  static llvm::Expected<Toolkit> find();
  /// The toolkit that holds \p Program, a path or a name on PATH.
  static std::optional<Toolkit> around(llvm::StringRef Program);

  std::string path(const llvm::Twine &Relative) const;
  std::string libdevice() const;
  /// The folder that holds `include`: Root, or in conda, one under `targets`.
  std::string target() const;
  std::string headers() const { return target() + "/include"; }
  /// The folder of libcudart.
  std::string libraries() const;
};

} // namespace ptxguard

#endif // PTXGUARD_COMPILER_TOOLKIT_H
