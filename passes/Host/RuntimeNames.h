//===- RuntimeNames.h - The symbols of the host runtime -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// runtime/host/process/Hook.h defines the entries, and says when the version
// changes.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_RUNTIMENAMES_H
#define PTXGUARD_HOST_RUNTIMENAMES_H

#include "llvm/ADT/StringRef.h"

namespace ptxguard {

inline constexpr llvm::StringLiteral EntryPrefix = "__ptxguard_v2_";
/// That of the entries which objects of the previous version call.
inline constexpr llvm::StringLiteral OldEntryPrefix = "__ptxguard_v1_";

} // namespace ptxguard

#endif // PTXGUARD_HOST_RUNTIMENAMES_H
