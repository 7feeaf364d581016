//===- ObjectDescription.h - What a report calls an object ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_KERNEL_OBJECTDESCRIPTION_H
#define PTXGUARD_KERNEL_OBJECTDESCRIPTION_H

#include "ptxguard/abi/Faults.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"
#include <string>

namespace ptxguard {

struct ObjectDescription : ABI::BasicObject<std::string> {
  /// Set for an object whose size is static.
  uint64_t Size = 0;

  /// Such as "shared array 'tile'".
  std::string phrase() const;
};

/// Collects what abi/Wording.h words.
struct StringSink {
  std::string Text;

  template <typename... Types> void add(const char *Format, Types... Values) {
    llvm::raw_string_ostream(Text) << llvm::format(Format, Values...);
  }
};

/// An array or a variable.
ABI::ObjectKind kindOfObject(const llvm::Type *T);

/// All but its size.
ObjectDescription describeVariable(const llvm::GlobalVariable &Variable,
                                   bool IsDynamicShared);

} // namespace ptxguard

#endif // PTXGUARD_KERNEL_OBJECTDESCRIPTION_H
