//===- StackOverflow.cpp - The report of a full stack ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/Instrument.h"
#include "Support/Markers.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace ptxguard;

bool bounds::reportStackOverflow(Function &F, FaultPolicy Policy,
                                 SiteTable &Sites) {
  for (Instruction &I : instructions(F)) {
    std::optional<StackOverflow> Overflow = readStackOverflow(I);
    if (!Overflow)
      continue;
    ABI::SiteRecord Site =
        describeSite(Sites, {&I.getOperandUse(0), ABI::AccessKind::Use, {}},
                     /*IsPrinted=*/false);
    Site.CanStopAlone = Policy.CanStopAlone;
    ObjectDescription Stack;
    Stack.Kind = ABI::ObjectKind::Stack;
    Stack.Where = ABI::Space::Local;

    BasicBlock *Block = I.getParent();
    IRBuilder<> Builder(&I);
    Block->erase(I.getIterator(), Block->end());
    Builder.SetInsertPoint(Block);
    Value *Bytes =
        Builder.CreateZExt(Overflow->StackBytes, Builder.getInt64Ty());
    emitFault(Builder,
              {Builder.getInt32(Sites.addSites(Site)),
               Builder.getInt32(Sites.addObject(Stack)), Bytes, Bytes,
               Builder.CreateZExt(Overflow->Depth, Builder.getInt64Ty()),
               Builder.getInt32(0)},
              Policy.Kind, findMarkedLease(F));
    return true;
  }
  return false;
}
