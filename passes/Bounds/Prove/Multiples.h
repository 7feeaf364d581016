//===- Multiples.h - When an address is aligned ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An address is aligned if its pointer is, and so is each term that is added to
// it. For 16 bytes at `row * pitch * 4 + i * 16`, that leaves two conditions
// which the host can test: that the pointer is a multiple of 16, and `pitch`
// one of 4. They are sufficient and not necessary, so only a check can show a
// fault.
//
// LLVM's known bits answer for a term that has no value of the launch in it.
// For a whole address they would take the program's promises at their word.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PROVE_MULTIPLES_H
#define PTXGUARD_BOUNDS_PROVE_MULTIPLES_H

#include "Bounds/Prove/LinearForms.h"
#include "NVPTX/MemoryAccess.h"
#include "llvm/ADT/SetVector.h"

namespace ptxguard::bounds {

/// The product of some integers that are the same throughout a launch has that
/// many low bits clear.
struct Product {
  llvm::SmallVector<llvm::Value *, 3> Factors;
  unsigned Bits;
};

/// What is enough for an address to be aligned.
struct AlignmentConditions {
  /// The roots that have to be aligned, and may not be.
  llvm::SmallSetVector<llvm::Value *, 2> Pointers;
  llvm::SmallVector<Product, 2> Products;
  /// Some other term differs among threads, or is no multiple.
  bool IsOpen = false;
  /// Bits are cleared on the way, so a misaligned pointer may do no harm.
  bool IsRounded = false;

  bool concernOnlyPointers() const { return !IsOpen && Products.empty(); }
  bool alwaysHold() const { return concernOnlyPointers() && Pointers.empty(); }
};

class Multiples {
public:
  Multiples(Origins &Sources, LinearForms &Forms)
      : Sources(Sources), Forms(Forms) {}

  /// For the address of \p A and, where that matters, its size. The search
  /// takes \p From for a root.
  AlignmentConditions of(const Access &A, llvm::Align Needed,
                         llvm::Value *From = nullptr);
  AlignmentConditions of(llvm::Value *Address, llvm::Align Needed);

private:
  class Search;

  Origins &Sources;
  LinearForms &Forms;
};

/// The alignment that a proof has to show for \p A. It is 1 for a witness.
llvm::Align alignmentToProve(const Access &A);

/// Aligns the arrays of \p F as their accesses assume, where that hides no
/// fault which the program has without ptxguard.
void alignArrays(llvm::Function &F);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PROVE_MULTIPLES_H
