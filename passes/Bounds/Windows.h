//===- Windows.h - Loaded values that are held against a window -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The host cannot prove `rows[expert[t] * size + i]`, but it can find the
// experts for which that fits. In the proved entry, a mark follows the load:
//
//   %e = load i32, ptr %slot
//   call void @llvm.sideeffect() [ "ptxguard.window"(i32 %e, i32 0, i32 1) ]
//
// There the thread compares the value with window 0. While all such values have
// been in their windows, it skips the checks of the accesses that are marked as
// windowed. Otherwise it makes them, so a window that is too small costs time
// and is never a report.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_WINDOWS_H
#define PTXGUARD_BOUNDS_WINDOWS_H

#include "llvm/IR/IRBuilder.h"

namespace ptxguard::bounds {

struct WindowMark {
  llvm::Value *Loaded;
  /// From 0.
  unsigned Number;
  /// A pointer that lacks it is outside the window.
  llvm::Align Alignment;
};

void markWindow(llvm::LoadInst &Loaded, unsigned Number, llvm::Align Alignment);
std::optional<WindowMark> readWindowMark(const llvm::Value &V);

/// Asks whether the thread, or a lane that runs with it, has met a value
/// outside its window. The back end would answer yes.
llvm::Value *emitHasLeftWindow(llvm::IRBuilderBase &Builder);
bool asksHasLeftWindow(const llvm::Instruction &I);

/// The optimiser drops this mark from accesses that it merges.
void markWindowed(llvm::Instruction &Access, bool IsWindowed = true);
bool isWindowed(const llvm::Instruction &Access);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_WINDOWS_H
