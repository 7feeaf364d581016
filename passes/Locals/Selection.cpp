//===- Selection.cpp - Choosing the fewest objects to move ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Locals/Selection.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::locals;

void Selection::set(const LocalObject &Object, bool Moves) {
  if (Moves ? Chosen.insert(&Object) : Chosen.remove(&Object))
    Left.erase(Object.Alloca->getFunction());
}

CallTree::Stack Selection::stackLeft() {
  return Tree.stack([&](Function &F) {
    auto [Entry, IsNew] = Left.try_emplace(&F);
    if (IsNew)
      Entry->second =
          Known[F].pack([&](auto &O) { return !contains(O); }).Bytes;
    return Entry->second;
  });
}

SmallVector<const LocalObject *> Selection::deepestLeft(Filter Include) {
  SmallVector<const LocalObject *> Objects;
  for (Function *F : stackLeft().Deepest)
    for (const LocalObject &Object : Known[*F].objects())
      if (!contains(Object) && Include(Object))
        Objects.push_back(&Object);
  stable_sort(Objects, [](auto *A, auto *B) { return A->Bytes > B->Bytes; });
  return Objects;
}

void Selection::takeLargest(uint64_t Goal, Filter CanMove) {
  for (uint64_t Bytes = 0; (Bytes = bytesLeft()) > Goal;) {
    SmallVector<const LocalObject *> Objects = deepestLeft(CanMove);
    if (Objects.empty())
      return;
    // No move gains more than its size, so this chain needs at least these.
    for (const LocalObject *Object : Objects) {
      set(*Object, true);
      Bytes -= std::min(Bytes, Object->Bytes);
      if (Bytes <= Goal)
        break;
    }
  }
}

void Selection::takeLargestSaving(uint64_t Goal, Filter CanMove) {
  constexpr size_t Alternatives = 8;
  while (bytesLeft() > Goal) {
    SmallVector<const LocalObject *> Objects = deepestLeft(CanMove);
    if (Objects.empty())
      return;
    Objects.truncate(std::min(Objects.size(), Alternatives));
    SmallVector<uint64_t> LeftWithout;
    for (const LocalObject *Object : Objects) {
      set(*Object, true);
      LeftWithout.push_back(bytesLeft());
      set(*Object, false);
    }
    set(*Objects[min_element(LeftWithout) - LeftWithout.begin()], true);
  }
}

/// A later move, made for another chain, can make an earlier one needless.
void Selection::dropNeedless(uint64_t Goal, size_t Given) {
  Goal = std::max(Goal, bytesLeft());
  for (const LocalObject *Object :
       to_vector(reverse(objects().drop_front(Given)))) {
    set(*Object, false);
    set(*Object, Object->Bytes > Goal || bytesLeft() > Goal);
  }
}

Selection Selection::extended(uint64_t Goal, Filter CanMove) const {
  // Largest first is best for one chain of objects that are live together.
  Selection BySize = *this;
  BySize.takeLargest(Goal, CanMove);
  BySize.dropNeedless(Goal, Chosen.size());

  // A smaller object that several chains share can do the work of larger ones.
  // That search is slower, and among many moves one fewer hardly matters.
  constexpr size_t MostMovesToImprove = 16;
  size_t Moves = BySize.Chosen.size() - Chosen.size();
  if (Moves <= 1 || Moves > MostMovesToImprove)
    return BySize;
  Selection BySaving = *this;
  BySaving.takeLargestSaving(Goal, CanMove);
  BySaving.dropNeedless(Goal, Chosen.size());
  return BySaving.Chosen.size() < BySize.Chosen.size() ? BySaving : BySize;
}
