//===- Interleave.h - Accesses through logical addresses ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_LOCALS_INTERLEAVE_H
#define PTXGUARD_LOCALS_INTERLEAVE_H

#include "Analysis/PointsTo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

namespace ptxguard::locals {

/// Rewrites the accesses of one function to follow ABI::physicalAddress().
class Interleaver {
public:
  /// \p Lane is the thread's lane as an i64, computed before \p Entry's place,
  /// which in turn comes before every access. \p Mark is whether to leave
  /// markers for the bounds pass.
  Interleaver(llvm::IRBuilderBase &Entry, llvm::Value *Lane, bool Mark);

  /// Rewrites \p I, whose operands are logical addresses as \p Operands says.
  /// May split its block and erase it.
  void rewrite(llvm::Instruction &I, llvm::ArrayRef<Pointing> Operands);

  /// Fetches into L2 what \p Load will read once its logical address has moved
  /// by \p Ahead, a multiple of the word size.
  void prefetch(llvm::LoadInst &Load, int64_t Ahead);

private:
  /// A logical address that is known to be aligned, plus a constant.
  struct Place {
    llvm::Value *Base;
    llvm::Align BaseAlignment;
    bool IsVolatile;
    uint64_t Offset = 0;

    Place operator+(uint64_t Bytes) const {
      return {Base, BaseAlignment, IsVolatile, Offset + Bytes};
    }
    /// The largest piece that divides \p Bytes and cannot straddle two words.
    uint64_t pieceBytes(uint64_t Bytes) const;
  };

  llvm::Value *physical(Place At);
  llvm::Value *load(llvm::Type *T, Place At);
  void store(llvm::Value *V, Place At);
  llvm::Value *emitPooled(llvm::Instruction &I);
  void rewriteAccess(llvm::Instruction &I, Pointing Address);
  void rewriteBulk(llvm::MemIntrinsic &I, Pointing Destination,
                   Pointing Source);
  void copyArgument(llvm::CallBase &Call, unsigned Index, Pointing Source);
  void mark(llvm::Instruction &I);

  llvm::Module &M;
  const llvm::DataLayout &DL;
  llvm::IRBuilder<> Builder;
  /// The physical address that this lane would have for logical address 0.
  llvm::Value *LaneOrigin;
  bool Mark;
};

} // namespace ptxguard::locals

#endif // PTXGUARD_LOCALS_INTERLEAVE_H
