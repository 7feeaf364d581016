//===- Terms.h - What advice calls things ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_TERMS_H
#define PTXGUARD_TERMS_H

namespace ptxguard {

/// Terms.def lists the fields. It owns none of its strings.
struct Terms {
#define PTXGUARD_TERM(Field, Key, Default) const char *Field = Default;
#include "ptxguard/Terms.def"
};

} // namespace ptxguard

#endif // PTXGUARD_TERMS_H
