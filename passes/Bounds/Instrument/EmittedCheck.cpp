//===- EmittedCheck.cpp - The values of a check ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/EmittedCheck.h"

using namespace llvm;
using namespace ptxguard::bounds;

SpilledChecks::SpilledChecks(IRBuilderBase &Builder, SpillArea &Spills,
                             ArrayRef<EmittedCheck> All,
                             ArrayRef<CheckPart> Parts)
    : Builder(Builder), Spills(Spills), Checks(All) {
  for (CheckPart Part : Parts)
    if (!is_contained(Columns, Part) &&
        !all_equal(map_range(Checks, std::mem_fn(Part))))
      Columns.push_back(Part);
  Spills.reserve(*Builder.GetInsertBlock()->getParent(),
                 Columns.size() * Checks.size());
  for (CheckPart Part : Columns)
    for (auto [Index, E] : enumerate(Checks))
      Spills.store(Builder, wordOf(Builder.getInt32(Index), Part), E.*Part);
}

EmittedCheck SpilledChecks::load(Value *Index, ArrayRef<CheckPart> Parts) {
  auto *Known = dyn_cast<ConstantInt>(Index);
  EmittedCheck E = Checks[Known ? Known->getZExtValue() : 0];
  if (!Known)
    for (const EmittedCheck &Other : Checks)
      E.WalkBits = std::max(E.WalkBits, Other.WalkBits);
  for (CheckPart Part : Parts)
    if (is_contained(Columns, Part))
      E.*Part = Spills.load(Builder, wordOf(Index, Part), (E.*Part)->getType());
  return E;
}

void SpilledChecks::storeBounds(Value *Index, const EmittedCheck &E) {
  for (CheckPart Part : {&EmittedCheck::Offset, &EmittedCheck::Size})
    Spills.store(Builder, wordOf(Index, Part), E.*Part);
}

Value *SpilledChecks::wordOf(Value *Index, CheckPart Part) {
  size_t Column = find(Columns, Part) - Columns.begin();
  return Builder.CreateAdd(Index, Builder.getInt32(Column * Checks.size()));
}
