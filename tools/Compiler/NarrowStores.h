//===- NarrowStores.h - Storing a part of a float's bits ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A store in PTX may be narrower than its register, and then takes the low
// bits. If a floating-point instruction has written that register, ptxas 12.4
// and 13.0 convert the value to an integer instead; 13.2 does not. LLVM makes
// such stores of any float that is not aligned, as in a packed record:
//
//   add.rn.f32 %r1, %r2, %r3;
//   st.global.b8 [%rd1], %r1;
//
// ptxas stores a copy of the register correctly, and the copy costs nothing.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_COMPILER_NARROWSTORES_H
#define PTXGUARD_COMPILER_NARROWSTORES_H

#include "llvm/ADT/StringRef.h"
#include <string>

namespace ptxguard {

/// \p PTX, as LLVM printed it, with each such store made from a copy.
std::string copyBeforeNarrowStores(llvm::StringRef PTX);

} // namespace ptxguard

#endif // PTXGUARD_COMPILER_NARROWSTORES_H
