//===- SpillArea.cpp - Local memory for cold code -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/SpillArea.h"
#include "Support/Markers.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

void SpillArea::reserve(Function &F, unsigned Count) {
  auto *Needed = ArrayType::get(Type::getInt64Ty(F.getContext()), Count);
  if (!Words)
    Words = new AllocaInst(Needed, F.getDataLayout().getAllocaAddrSpace(),
                           "spills", F.getEntryBlock().begin());
  else if (Words->getAllocatedType()->getArrayNumElements() < Count)
    Words->setAllocatedType(Needed);
  markSpillSlot(*Words);
}

Value *SpillArea::addressOf(IRBuilderBase &Builder, Value *Word) {
  return Builder.CreateGEP(Builder.getInt64Ty(), Words, Word);
}

void SpillArea::store(IRBuilderBase &Builder, Value *Word, Value *V) {
  markInternal(*Builder.CreateStore(V, addressOf(Builder, Word),
                                    /*isVolatile=*/true));
}

Value *SpillArea::load(IRBuilderBase &Builder, Value *Word, Type *T) {
  LoadInst *Load =
      Builder.CreateLoad(T, addressOf(Builder, Word), /*isVolatile=*/true);
  markInternal(*Load);
  return Load;
}
