//===- PointerFlow.h - Where an object's address goes ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// LLVM's PtrUseVisitor and capture tracking stop at a call and at a store. At
// -O0 nothing is inlined and every pointer passes through a stack slot, so this
// walk follows both.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ANALYSIS_POINTERFLOW_H
#define PTXGUARD_ANALYSIS_POINTERFLOW_H

#include "NVPTX/MemoryAccess.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Instructions.h"

namespace ptxguard {

struct PointerFlow {
  /// Every value that may point into the object, the root first.
  llvm::SetVector<llvm::Value *> Pointers;
  llvm::SmallVector<Access> Accesses;
  /// The uses beyond which the address could not be followed.
  llvm::SmallVector<llvm::Use *> Escapes;

  /// Whether one of Accesses changes the object.
  bool isWritten() const;
};

/// Follows \p Root through arithmetic, choices, stack slots, calls and returns.
PointerFlow followPointer(llvm::Value &Root);

/// The calls that name \p F as their callee.
llvm::SmallVector<llvm::CallBase *> directCalls(llvm::Function &F);

} // namespace ptxguard

#endif // PTXGUARD_ANALYSIS_POINTERFLOW_H
