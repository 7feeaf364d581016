//===- LaterLiterals.h - Floating-point literals of LLVM 23 ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// LLVM 23 prints `f0x3FB8AA3B`, `-inf`, `+nan(0x1)`, and decimals that have to
// be rounded to their type. Earlier parsers take none of these.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_COMPILER_LATERLITERALS_H
#define PTXGUARD_COMPILER_LATERLITERALS_H

#include "llvm/ADT/StringRef.h"

namespace ptxguard {

/// Spells each such literal in \p IR in hexadecimal, as every LLVM reads it.
std::string respellLaterLiterals(llvm::StringRef IR);

} // namespace ptxguard

#endif // PTXGUARD_COMPILER_LATERLITERALS_H
