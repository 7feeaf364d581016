//===- Selection.h - Choosing the fewest objects to move ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_LOCALS_SELECTION_H
#define PTXGUARD_LOCALS_SELECTION_H

#include "Locals/StackFrame.h"
#include "llvm/ADT/SetVector.h"

namespace ptxguard::locals {

/// A set of objects to move, and the local memory that a kernel then has left.
class Selection {
public:
  using Filter = llvm::function_ref<bool(const LocalObject &)>;

  Selection(const CallTree &Tree, Frames &Known) : Tree(Tree), Known(Known) {}

  bool contains(const LocalObject &O) const { return Chosen.contains(&O); }
  llvm::ArrayRef<const LocalObject *> objects() const {
    return Chosen.getArrayRef();
  }
  void set(const LocalObject &Object, bool Moves);

  uint64_t bytesLeft() { return stackLeft().Bytes; }

  /// The objects left on the deepest chain of calls, largest first.
  llvm::SmallVector<const LocalObject *> deepestLeft(Filter Include);

  /// This selection and as few more objects as can be found that leave at most
  /// \p Goal bytes, or else as little as possible. None of them is needless.
  Selection extended(uint64_t Goal, Filter CanMove) const;

private:
  CallTree::Stack stackLeft();
  void takeLargest(uint64_t Goal, Filter CanMove);
  void takeLargestSaving(uint64_t Goal, Filter CanMove);
  void dropNeedless(uint64_t Goal, size_t Given);

  const CallTree &Tree;
  Frames &Known;
  llvm::SetVector<const LocalObject *> Chosen;
  /// A cache of what each function keeps.
  llvm::DenseMap<const llvm::Function *, uint64_t> Left;
};

} // namespace ptxguard::locals

#endif // PTXGUARD_LOCALS_SELECTION_H
