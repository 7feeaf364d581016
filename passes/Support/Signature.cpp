//===- Signature.cpp - Changing a function's type -------------------------===//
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
