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
using namespace ptxguard;

static constexpr StringLiteral ListName = "llvm.global.annotations";

static SmallVector<Constant *> entriesOf(const Module &M) {
  SmallVector<Constant *> Entries;
  const GlobalVariable *List = M.getNamedGlobal(ListName);
  if (List && List->hasInitializer() &&
      isa<ConstantArray>(List->getInitializer()))
    for (Value *Entry : List->getInitializer()->operands())
      Entries.push_back(cast<Constant>(Entry));
  return Entries;
}

/// The Text is empty if \p Entry is not of clang's making.
static SourceAnnotation decode(const Constant &Entry) {
  SourceAnnotation A{};
  if (!isa<ConstantStruct>(Entry) || Entry.getNumOperands() < 2)
    return A;
  A.Symbol = dyn_cast<GlobalValue>(Entry.getOperand(0)->stripPointerCasts());
  if (!A.Symbol || !getConstantStringInfo(Entry.getOperand(1), A.Text))
    return {};
  auto *Numbers =
      dyn_cast_or_null<GlobalVariable>(Entry.getAggregateElement(4));
  if (Numbers && Numbers->hasInitializer())
    while (
        auto *Number = dyn_cast_or_null<ConstantInt>(
            Numbers->getInitializer()->getAggregateElement(A.Numbers.size())))
      A.Numbers.push_back(Number->getLimitedValue());
  return A;
}

bool ptxguard::takeAnnotations(
    Module &M, function_ref<bool(const SourceAnnotation &)> Take) {
  SmallVector<Constant *> Entries = entriesOf(M), Others = Entries;
  erase_if(Others, [&](Constant *Entry) { return Take(decode(*Entry)); });
  if (Others.size() == Entries.size())
    return false;
  GlobalVariable *List = M.getNamedGlobal(ListName);
  List->replaceInitializer(ConstantArray::get(
      ArrayType::get(Entries.front()->getType(), Others.size()), Others));
  if (Others.empty())
    List->eraseFromParent();
  for (Function &F : M)
    F.removeDeadConstantUsers();
  return true;
}

SmallPtrSet<GlobalValue *, 4> ptxguard::findAnnotated(const Module &M,
                                                      StringRef Text) {
  SmallPtrSet<GlobalValue *, 4> Found;
  for (Constant *Entry : entriesOf(M))
    if (SourceAnnotation A = decode(*Entry); A.Text == Text)
      Found.insert(A.Symbol);
  return Found;
}
