//===- Bank.cpp - What the constant bank holds ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Constants/Demotion.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;
using namespace ptxguard;

/// PTX has no forward references, so the back end prints each variable after
/// those that its initialiser names.
static SmallVector<GlobalVariable *> inPrintedOrder(Module &M) {
  SmallVector<GlobalVariable *> Order;
  SmallPtrSet<Constant *, 32> Seen;
  SmallVector<std::pair<Constant *, unsigned>> Stack;
  auto Enter = [&](Constant *C) {
    if (isa<GlobalVariable, ConstantAggregate, ConstantExpr>(C) &&
        Seen.insert(C).second)
      Stack.emplace_back(C, 0);
  };
  for (GlobalVariable &Root : M.globals()) {
    Enter(&Root);
    while (!Stack.empty()) {
      auto &[C, Next] = Stack.back();
      if (Next < C->getNumOperands())
        Enter(cast<Constant>(C->getOperand(Next++)));
      else if (auto *GV = dyn_cast<GlobalVariable>(Stack.pop_back_val().first))
        Order.push_back(GV);
    }
  }
  return Order;
}

/// The back end leaves out what is for the compiler alone, as the text of an
/// annotation is, and private variables without a use.
static bool isPrinted(const GlobalVariable &GV) {
  return GV.getSection() != "llvm.metadata" &&
         !GV.getName().starts_with("llvm.") &&
         !GV.getName().starts_with("nvvm.") &&
         !(GV.hasPrivateLinkage() && GV.use_empty());
}

/// A variable is printed without the padding at the end of a vector, and an
/// empty one as a byte.
static BankObject asPrinted(GlobalVariable &GV) {
  const DataLayout &DL = GV.getDataLayout();
  Type *T = GV.getValueType();
  return {&GV, std::max<uint64_t>(DL.getTypeStoreSize(T).getKnownMinValue(), 1),
          GV.getAlign().value_or(DL.getPrefTypeAlign(T))};
}

SmallVector<BankObject> ptxguard::bankContents(Module &M) {
  SmallVector<BankObject> Visible, Internal;
  for (GlobalVariable *GV : inPrintedOrder(M))
    if (GV->getAddressSpace() == NVPTXAS::ADDRESS_SPACE_CONST &&
        GV->getValueType()->isSized() && isPrinted(*GV))
      (GV->hasLocalLinkage() ? Internal : Visible).push_back(asPrinted(*GV));
  Visible.append(Internal);
  return Visible;
}

uint64_t ptxguard::bankBytes(ArrayRef<BankObject> Objects) {
  uint64_t End = 0;
  for (const BankObject &O : Objects)
    End = SaturatingAdd(alignTo(End, O.Alignment), O.Bytes);
  return End;
}
