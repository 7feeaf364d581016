//===- EnclosingWord.h - Accesses of the word around a byte ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The hardware has no atomic for a byte, so libcu++ rounds the address down and
// updates the aligned word. Hand-written code does the same for 16-bit values,
// and to read bytes a word at a time. Such a word may reach over either end of
// its object. It never crosses a page, and the bytes outside keep their values.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_ENCLOSINGWORD_H
#define PTXGUARD_BOUNDS_ENCLOSINGWORD_H

#include "NVPTX/MemoryAccess.h"

namespace ptxguard::bounds {

/// If \p A is of such a word, makes it an access of one byte: the byte that the
/// program picks from the word if that is evident, and else the first.
void narrowToByte(Access &A);

/// Marks such accesses in \p F. The optimiser drops the rounding of an address
/// that it knows to be aligned.
void recordWords(llvm::Function &F);

/// Given the offset of addressOf(A), emits the one at which to check \p A. That
/// differs for a word which starts before its object and ends in it.
llvm::Value *emitCheckedOffset(const Access &A, llvm::Value *Offset);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_ENCLOSINGWORD_H
