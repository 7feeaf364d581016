//===- WindowFlag.h - Whether a thread has kept to its windows ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_WINDOWFLAG_H
#define PTXGUARD_BOUNDS_INSTRUMENT_WINDOWFLAG_H

#include "Bounds/Instrument/ShadowBounds.h"
#include "Bounds/Windows.h"

namespace ptxguard::bounds {

/// See Bounds/Windows.h. One flag serves for all windows, and is never set
/// again, so it does not matter which value an access has come from.
class WindowFlag {
public:
  /// Takes the marks out of \p F.
  WindowFlag(llvm::Function &F, ShadowBounds &Shadows);

  /// Compares each value with its window. It comes once nothing moves any more,
  /// and while \p DT holds.
  void emitComparisons(const llvm::DominatorTree &DT);

  /// Returns the end of a block that runs ahead of \p Before if the thread has
  /// left a window.
  llvm::Instruction *emitDetour(llvm::Instruction &Before);

  /// Answers the questions for the flag, and moves it to registers.
  void finish();

private:
  /// An index is the Offset, and has no Size.
  struct Comparison {
    llvm::Value *Offset, *Size, *First, *Count;
    WindowMark Mark;
  };

  llvm::Function &F;
  llvm::SmallVector<Comparison> Comparisons;
  llvm::SmallVector<llvm::Instruction *> Questions;
  /// The count of the first window, if the function has a use for the flag.
  llvm::Instruction *FirstCount = nullptr;
  llvm::AllocaInst *Flag = nullptr;
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_WINDOWFLAG_H
