//===- CompileOptions.h - The settings of one compilation -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_COMPILER_COMPILEOPTIONS_H
#define PTXGUARD_COMPILER_COMPILEOPTIONS_H

#include "ptxguard/Options.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include <string>
#include <vector>

namespace ptxguard {

enum class OutputKind { PTX, IR, Bitcode, None };

/// ptxguard.h documents the name and values of each field.
struct CompileOptions {
  /// If empty, the architecture recorded in the input, or else FallbackArch.
  std::string Arch;
  std::string FallbackArch;
  /// Ten times the PTX ISA version, or 0 to choose one.
  unsigned PTXVersion = 0;
  unsigned OptLevel = 3;
  bool Optimizes = true;
  OutputKind Emit = OutputKind::PTX;
  /// If empty, the toolkit's.
  std::string Libdevice;
  bool Relocatable = false;
  bool Remarks = false;
  bool FlushDenormals = false;
  bool PreciseDivision = true;
  bool PreciseSqrt = true;
  bool FuseMultiplyAdd = true;
  /// Only where the IR allows it, as in llc.
  bool FusesOnlyMarked = false;
  /// Valid settings of the options in Options.def.
  std::vector<std::string> PassOptions;
  std::optional<FrontEnd> Language;

  /// Takes `NAME=VALUE`, or `NAME` for `NAME=on`.
  llvm::Error set(llvm::StringRef Setting);
  /// Whether set() takes \p Name for a field here, and not for PassOptions.
  static bool isOwn(llvm::StringRef Name);
};

/// Checks that \p Setting, `NAME=VALUE`, is one for the passes.
llvm::Error checkPassOption(llvm::StringRef Setting);

} // namespace ptxguard

#endif // PTXGUARD_COMPILER_COMPILEOPTIONS_H
