//===- Descriptions.h - A caller's front end and arrays -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_CAPI_DESCRIPTIONS_H
#define PTXGUARD_CAPI_DESCRIPTIONS_H

#include "CAPI/Layout.h"
#include "ptxguard/Options.h"
#include "ptxguard/ptxguard.h"

namespace ptxguard::capi {

/// A ptxguard_front_end, checked and copied.
struct FrontEndInfo : FrontEnd {
  /// Null describes CUDA C++.
  static llvm::Expected<FrontEndInfo> read(const ptxguard_front_end *Given);

  /// Whether a fault reads the same for both, names aside.
  bool wordsLike(const FrontEndInfo &Other) const;

  unsigned HiddenLast = 0;
  int IndexBase = 0;
  bool IsColumnMajor = false;
};

/// A ptxguard_array without its address, checked and copied.
struct ArrayInfo {
  static llvm::Expected<ArrayInfo> read(const ptxguard_array &Given,
                                        bool IsColumnMajor);

  auto pointer() const { return std::pair(Parameter, Offset); }
  auto key() const {
    return std::tuple_cat(std::tie(Parameter, Offset, Argument, Name),
                          Elements.key());
  }
  bool operator<(const ArrayInfo &Other) const { return key() < Other.key(); }

  uint32_t Parameter = 0, Offset = 0, Argument = 0;
  std::string Name;
  Layout Elements;
};

/// Refuses a struct that is smaller than the \p Known bytes of this version, or
/// that uses members of a later one.
llvm::Error checkStructSize(const size_t &StructSize, size_t Known);

} // namespace ptxguard::capi

#endif // PTXGUARD_CAPI_DESCRIPTIONS_H
