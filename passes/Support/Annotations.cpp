//===- Annotations.cpp - Attributes from the source -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Support/Annotations.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

using namespace llvm;

SmallPtrSet<GlobalValue *, 4> ptxguard::findAnnotated(const Module &M,
                                                      StringRef Text) {
  SmallPtrSet<GlobalValue *, 4> Found;
  const GlobalVariable *List = M.getNamedGlobal("llvm.global.annotations");
  if (!List || !List->hasInitializer())
    return Found;
  for (Value *Item : List->getInitializer()->operands()) {
    auto *Entry = dyn_cast<ConstantStruct>(Item);
    StringRef EntryText;
    if (!Entry || Entry->getNumOperands() < 2 ||
        !getConstantStringInfo(Entry->getOperand(1), EntryText) ||
        EntryText != Text)
      continue;
    if (auto *Symbol =
            dyn_cast<GlobalValue>(Entry->getOperand(0)->stripPointerCasts()))
      Found.insert(Symbol);
  }
  return Found;
}
