//===- Alignment.h - Which addresses the hardware refuses -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The hardware needs each load or store to be aligned to its own width. The
// back end chooses that width from the alignment which the IR promises: it
// splits an access that promises too little, and fuses neighbours that promise
// more.
//
//   %x = load float, ptr %p, align 16        ; ld.v4.f32, with the next three
//   %y = load <4 x float>, ptr %q, align 4   ; four of ld.f32
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVPTX_ALIGNMENT_H
#define PTXGUARD_NVPTX_ALIGNMENT_H

#include "NVPTX/MemoryAccess.h"

namespace ptxguard {

/// The most that \p A may come to need, whatever the optimiser puts beside it.
llvm::Align promisedAlignment(const Access &A);

/// What \p A needs as the code stands. A program that breaks a larger promise
/// still works.
llvm::Align requiredAlignment(const Access &A);

/// The other loads or stores that become one instruction with \p A, which has
/// the lowest address.
llvm::SmallVector<llvm::Instruction *, 3> fusedWith(const Access &A);

} // namespace ptxguard

#endif // PTXGUARD_NVPTX_ALIGNMENT_H
