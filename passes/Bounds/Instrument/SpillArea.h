//===- SpillArea.h - Local memory for cold code ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A kernel needs the registers of a callee on top of all that lives across the
// call, however cold that is. Under a limit, ptxas would spill those values in
// the hot code that defines them. So cold code keeps its own in local memory.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_SPILLAREA_H
#define PTXGUARD_BOUNDS_INSTRUMENT_SPILLAREA_H

#include "llvm/IR/IRBuilder.h"

namespace ptxguard::bounds {

/// Words of one function's frame, which all its cold paths share.
class SpillArea {
public:
  /// Makes room for \p Count words, from the first.
  void reserve(llvm::Function &F, unsigned Count);

  /// \p Word is an i32.
  void store(llvm::IRBuilderBase &Builder, llvm::Value *Word, llvm::Value *V);
  llvm::Value *load(llvm::IRBuilderBase &Builder, llvm::Value *Word,
                    llvm::Type *T);
  llvm::Value *addressOf(llvm::IRBuilderBase &Builder, llvm::Value *Word);

private:
  llvm::AllocaInst *Words = nullptr;
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_SPILLAREA_H
