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
#include <string>

namespace ptxguard::bounds {

struct ObjectInfo {
  /// A phrase such as "shared array 'tile'".
  std::string Description;
  ABI::Space Where = ABI::Space::Global;
  /// Set for an object whose size is static.
  uint64_t Size = 0;
  int Parameter = -1;
  bool IsDynamicShared = false;
};

/// The object behind \p Root, which is a root of \p F with origin \p O.
ObjectInfo describeObject(const llvm::Function &F, const llvm::Value &Root,
                          const Origin &O, LocalNames &Names);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_REPORT_OBJECTS_H
