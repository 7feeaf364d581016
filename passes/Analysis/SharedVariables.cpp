//===- SharedVariables.cpp - The shared memory that a function names ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/SharedVariables.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;

SmallVector<GlobalVariable *> ptxguard::sharedVariablesOf(Function &F) {
  SmallSetVector<Constant *, 16> Constants;
  auto AddOperands = [&](User &U) {
    for (Value *Operand : U.operands())
      if (isa<ConstantExpr, ConstantAggregate, GlobalVariable>(Operand))
        Constants.insert(cast<Constant>(Operand));
  };
  for_each(instructions(F), AddOperands);
  SmallVector<GlobalVariable *> Found;
  for (size_t Next = 0; Next < Constants.size(); ++Next)
    if (!isa<GlobalVariable>(Constants[Next]))
      AddOperands(*Constants[Next]);
    else if (Constants[Next]->getType()->getPointerAddressSpace() ==
             NVPTXAS::ADDRESS_SPACE_SHARED)
      Found.push_back(cast<GlobalVariable>(Constants[Next]));
  return Found;
}
