//===- Signature.cpp - Replacing a function by another --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Support/Signature.h"
#include "llvm/IR/Module.h"

using namespace llvm;

Function *ptxguard::moveBodyToNewType(Function &Old, FunctionType *NewType) {
  assert(NewType->getNumParams() >= Old.arg_size() &&
         "the body would lose a parameter");
  Function *New =
      Function::Create(NewType, Old.getLinkage(), Old.getAddressSpace());
  Old.getParent()->getFunctionList().insert(Old.getIterator(), New);
  New->takeName(&Old);
  New->copyAttributesFrom(&Old);
  New->setComdat(Old.getComdat());
  New->copyMetadata(&Old, /*Offset=*/0);
  Old.clearMetadata();
  New->splice(New->begin(), &Old);
  for (auto [From, To] : zip_first(Old.args(), New->args()))
    To.takeName(&From);
  return New;
}

void ptxguard::eraseReplaced(ArrayRef<Function *> Originals) {
  SmallPtrSet<Function *, 8> Dead(from_range, Originals);
  auto MustStay = [&](Function *F) {
    F->removeDeadConstantUsers();
    return !F->isDiscardableIfUnused() || any_of(F->users(), [&](User *U) {
      auto *I = dyn_cast<Instruction>(U);
      return !I || !Dead.contains(I->getFunction());
    });
  };
  for (bool Changed = true; std::exchange(Changed, false);)
    for (Function *F : reverse(Originals))
      Changed |= Dead.contains(F) && MustStay(F) && Dead.erase(F);
  for (Function *F : Dead)
    F->dropAllReferences();
  for (Function *F : Dead)
    F->eraseFromParent();
}
