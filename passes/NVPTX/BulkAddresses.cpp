//===- BulkAddresses.cpp - Keep the addresses of bulk copies whole --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// ptxas 13.0 takes every address of a bulk copy to have 32 bits. So it narrows
// an offset that goes into both, and loses the upper half of the global
// address:
//
//   shl.b64 %offset, %index, 2;
//   add.s64 %to, tile, %offset;        cvt.u32.u64 %shared, %to;
//   add.s64 %from, %buffer, %offset;   cp.async.bulk [%shared], [%from], ...
//
// A check between an index and its copy leads the back end to that form.
// Clearing the top bit, which no address has, makes ptxas compute all of it.
//
//===----------------------------------------------------------------------===//

#include "NVPTX/MemoryAccess.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;

void ptxguard::keepBulkAddressesWhole(Function &F) {
  for (Instruction &I : instructions(F))
    for (const Access &A : describeAccesses(I).Known) {
      if (!A.isBulk())
        continue;
      IRBuilder<> Builder(&I);
      Value *Mask = Builder.getInt64(INT64_MAX);
      Type *T = A.address()->getType();
      if (T->isIntegerTy(64))
        A.Address->set(Builder.CreateAnd(A.address(), Mask));
      else if (T->isPointerTy() &&
               T->getPointerAddressSpace() <= NVPTXAS::ADDRESS_SPACE_GLOBAL)
        A.Address->set(Builder.CreateIntrinsic(T, Intrinsic::ptrmask,
                                               {A.address(), Mask}));
    }
}
