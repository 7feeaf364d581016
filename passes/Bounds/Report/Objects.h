//===- Objects.h - What a report calls an object --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_REPORT_OBJECTS_H
#define PTXGUARD_BOUNDS_REPORT_OBJECTS_H

#include "Analysis/LocalNames.h"
#include "Analysis/Origins.h"
#include "ptxguard/abi/Faults.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/raw_ostream.h"
#include <string>

namespace ptxguard::bounds {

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

/// The object behind \p Root, which is a root of \p F with origin \p O.
ObjectDescription describeObject(const llvm::Function &F,
                                 const llvm::Value &Root, const Origin &O,
                                 LocalNames &Names);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_REPORT_OBJECTS_H
