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
  bool NumbersArguments = false;
  size_t BlocksPerProgram = 0;
};

/// \p Passed in today's form, if its shapes can be read.
llvm::Expected<ptxguard_array> readArray(const ptxguard_array &Passed);

/// A ptxguard_array without its address, checked and copied.
struct ArrayInfo {
  static llvm::Expected<ArrayInfo> read(const ptxguard_array &Given,
                                        bool IsColumnMajor);

  auto pointer() const { return std::pair(Parameter, Offset); }

  uint32_t Parameter = 0, Offset = 0, Argument = 0;
  std::string Name;
  Layout Elements;
  /// Empty if there is no view.
  Numbers ViewShape;
};

/// A copy that is never freed. Equal texts share one.
const char *intern(llvm::StringRef Text);
/// The same for a place.
const ptxguard_frame *internSite(llvm::StringRef File, unsigned Line);

/// Refuses a struct that is smaller than the \p Least bytes of its first
/// version, or that uses members after the \p Known bytes of this one.
llvm::Error checkStructSize(const size_t &StructSize, size_t Least,
                            size_t Known);

/// \p Given, with zero for the members that its version lacks.
template <typename T>
llvm::Expected<T> readStruct(const T &Given, size_t Least) {
  if (llvm::Error E = checkStructSize(Given.struct_size, Least, sizeof(T)))
    return E;
  T Whole{};
  std::memcpy(&Whole, &Given, std::min(Given.struct_size, sizeof(T)));
  return Whole;
}

} // namespace ptxguard::capi

#endif // PTXGUARD_CAPI_DESCRIPTIONS_H
