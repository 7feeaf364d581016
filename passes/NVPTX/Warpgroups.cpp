//===- Warpgroups.cpp - What ptxas asks of warp-specialised kernels -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVPTX/Warpgroups.h"
#include "NVPTX/InlinePTX.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;
using namespace ptxguard;

/// Whether \p I runs the PTX instruction that starts with \p Name.
static bool runs(const Instruction &I, StringRef Name) {
  return any_of(ptxOperationsOf(I), [Parts = Name.split('.')](auto &S) {
    return S.Opcode == Parts.first &&
           (Parts.second.empty() || S.has(Parts.second));
  });
}

bool ptxguard::hasWgmma(const Function &F) {
  return any_of(instructions(F),
                [](auto &I) { return runs(I, "wgmma.mma_async"); });
}

bool ptxguard::hasSetMaxNReg(const Function &F) {
  return any_of(instructions(F), [](auto &I) { return runs(I, "setmaxnreg"); });
}

bool ptxguard::usesWarpgroups(ArrayRef<Function *> Functions) {
  return any_of(Functions,
                [](Function *F) { return hasWgmma(*F) || hasSetMaxNReg(*F); });
}

static bool awaitsAllWgmma(const Instruction &I) {
  if (!runs(I, "wgmma.wait_group"))
    return false;
  auto &Call = const_cast<CallBase &>(cast<CallBase>(I));
  if (!Call.isInlineAsm())
    return cast<Constant>(Call.getArgOperand(0))->isNullValue();
  return any_of(inlinePTXOf(I), [&](const PTXStatement &S) {
    return S.has("wait_group") && S.Operands.size() == 1 &&
           inlinePTXConstant(Call, S.Operands[0]) == 0;
  });
}

/// The blocks that a thread can enter from \p Start before one that \p Ends.
static SmallPtrSet<const BasicBlock *, 16>
blocksAfter(const Instruction &Start,
            function_ref<bool(const Instruction &)> Ends) {
  SmallPtrSet<const BasicBlock *, 16> Entered;
  for (SmallVector<const Instruction *> Work{Start.getNextNode()};
       !Work.empty();) {
    const Instruction *From = Work.pop_back_val();
    if (none_of(make_range(From->getIterator(), From->getParent()->end()),
                Ends))
      for (const BasicBlock *Next : successors(From->getParent()))
        if (Entered.insert(Next).second)
          Work.push_back(&Next->front());
  }
  return Entered;
}

DenseMap<const BasicBlock *, WarpgroupState>
ptxguard::findWarpgroupStates(const Function &F) {
  auto SetsRegisters = [](const Instruction &I) {
    return runs(I, "setmaxnreg");
  };
  // The walk from the next one goes on from there.
  auto EndsFlight = [](const Instruction &I) {
    return awaitsAllWgmma(I) || runs(I, "wgmma.mma_async");
  };
  DenseMap<const BasicBlock *, WarpgroupState> States;
  for (const Instruction &I : instructions(F)) {
    if (SetsRegisters(I))
      for (const BasicBlock *Block : blocksAfter(I, SetsRegisters)) {
        States[Block].Region.push_back(&I);
        States[Block].HasGivenUpRegisters |= runs(I, "setmaxnreg.dec");
      }
    if (runs(I, "wgmma.mma_async") && !awaitsAllWgmma(I))
      for (const BasicBlock *Block : blocksAfter(I, EndsFlight))
        States[Block].HasWgmmaInFlight = true;
  }
  return States;
}

void ptxguard::fenceEachWgmmaBlock(Function &F) {
  auto *Fence = InlineAsm::get(
      FunctionType::get(Type::getVoidTy(F.getContext()), /*isVarArg=*/false),
      "wgmma.fence.sync.aligned;", "~{memory}", /*hasSideEffects=*/true);
  for (BasicBlock &Block : F) {
    auto First = find_if(Block, [](const Instruction &I) {
      return runs(I, "wgmma.fence") || runs(I, "wgmma.mma_async");
    });
    if (First != Block.end() && !runs(*First, "wgmma.fence"))
      CallInst::Create(Fence, "", First)->setConvergent();
  }
}
