//===- Skipping.h - Going on after a report -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// With `recover`, each access has a check of its own, whose handler returns:
//
//   br i1 %fits, label %rest, label %fault    ; which logs, and goes to %rest
//   %value = %failed ? 0 : load(%address)
//
// So each site is reported, in any address space and any function. Recovery.cpp
// has a cheaper form, for a front end that needs only a thread's first fault.
//
// A zero can keep a loop from ending. A thread that has gone round loops that
// are not counted very often asks whether its launch has skipped an access, and
// gives up if so. That serves for a zero from another function, or another
// thread, too.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_SKIPPING_H
#define PTXGUARD_BOUNDS_INSTRUMENT_SKIPPING_H

#include "Bounds/Instrument/CheckPlan.h"

namespace ptxguard::bounds {

/// Whether one thread can do without \p A, and leave no other waiting.
bool canSkip(const Access &A);

class Skipper {
public:
  /// Looks at the loops and blocks of \p F, so it comes before any block is
  /// split.
  Skipper(llvm::Function &F, llvm::ArrayRef<BoundedAccess> Accesses,
          const FunctionAnalyses &Analyses);

  /// A local i1, to be set if the check of \p A fails. Null if the thread has
  /// to stop.
  llvm::AllocaInst *flagOf(const Access &A);

  /// Makes the accesses heed their flags, and limits the loops.
  void finish(bool CanStopAlone);

private:
  void limitLoops(bool CanStopAlone);
  llvm::AllocaInst *addSlot(llvm::Type *T);

  llvm::Function &F;
  llvm::SmallVector<llvm::AllocaInst *> Slots;
  llvm::SmallVector<std::pair<Access, llvm::Value *>> Skipped;
  /// The later parts of a vector that the optimiser has split, by its first.
  llvm::DenseMap<llvm::Instruction *, llvm::SmallVector<Access, 3>> Parts;
  /// An instruction at the start of each loop that is not counted.
  llvm::SmallVector<llvm::Instruction *> Repeated;
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_SKIPPING_H
