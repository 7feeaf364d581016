//===- ArrayUses.h - What is done with an array's address -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_UNSET_ARRAYUSES_H
#define PTXGUARD_UNSET_ARRAYUSES_H

#include "llvm/IR/Instructions.h"

namespace ptxguard::unset {

/// Bytes of an array, counted from its start.
struct Extent {
  int64_t Begin, End;

  bool overlaps(Extent Other) const {
    return Begin < Other.End && Other.Begin < End;
  }
};

/// The bytes of an alloca or a variable. Dynamic shared memory has no end.
Extent extentOf(const llvm::Value &Array);

struct ArrayUse {
  enum UseKind {
    Read,
    Write,
    /// An atomic operation whose result depends on what was there.
    Update,
    /// The address goes where it cannot be followed.
    Escape,
  };

  llvm::Instruction *I;
  UseKind Kind;
  /// The alloca or variable that the address came from.
  llvm::Value *Root;
  /// A write may touch any of these. A read touches some of them.
  Extent Bytes;
  /// The address can be in no other object.
  bool IsCertain;
};

/// The uses of \p Roots, which are names of one array, in \p Within or else in
/// any function. An address is followed through arithmetic and choices, but not
/// through memory or calls: in a flat module, little of those is left.
llvm::SmallVector<ArrayUse> findUses(llvm::ArrayRef<llvm::Value *> Roots,
                                     const llvm::Function *Within = nullptr);

/// Puts the uses in one function in the order of its text.
class LayoutOrder {
public:
  explicit LayoutOrder(const llvm::Function &F);
  void sort(llvm::MutableArrayRef<ArrayUse> Uses) const;

private:
  /// By the number of a block.
  llvm::SmallVector<unsigned> Positions;
};

} // namespace ptxguard::unset

#endif // PTXGUARD_UNSET_ARRAYUSES_H
