//===- WindowedLoops.cpp - A loop with and without its checks -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A branch round a check costs little, but in a short loop it keeps loads from
// overlapping. So a loop behind a window is unswitched by hand: LLVM does not
// do that on a GPU, where it cannot tell that all threads take one side.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Prove/Prove.h"
#include "Bounds/Verdicts.h"
#include "Bounds/Windows.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/SyncOps.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

/// Whether it does not matter that some threads run a copy of \p I instead.
static bool runsAlone(Instruction &I) {
  auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return !isa<IndirectBrInst>(I);
  if (Call->cannotDuplicate() || readWindowMark(I))
    return false;
  if (!isa<IntrinsicInst>(Call) && !Call->isInlineAsm())
    return false;
  if (waitAt(I) != Wait::None || definesUnscopedNames(inlinePTXText(I)))
    return false;
  // From sm_70 on, the lanes of a shuffle or a vote meet wherever they run it.
  if (SmallVector<SyncOp, 1> Ops = describeSyncOps(I); !Ops.empty())
    return ptxOperationsOf(I).size() == 1 && Ops.front().isWarpOp() &&
           !Ops.front().Aligned;
  // clang takes all inline PTX to be convergent.
  return Call->isInlineAsm()
             ? none_of(inlinePTXOf(I),
                       [](const PTXStatement &S) {
                         return S.has("sync") || S.has("aligned") ||
                                S.Opcode == "call" || S.Opcode == "activemask";
                       })
             : !Call->isConvergent();
}

/// The instructions of a kernel that may be copied.
static constexpr size_t MostCopied = 1000;

static size_t sizeOf(const Loop &L) {
  size_t Size = 0;
  for (BasicBlock *Block : L.blocks())
    Size += Block->size();
  return Size;
}

bool bounds::canUnswitch(const Loop &L) {
  return sizeOf(L) <= MostCopied && all_of(L.blocks(), [](BasicBlock *Block) {
           return all_of(*Block, runsAlone);
         });
}

static void unswitch(Loop &L, DominatorTree &DT, LoopInfo &Loops) {
  simplifyLoop(&L, &DT, &Loops, nullptr, nullptr, nullptr,
               /*PreserveLCSSA=*/false);
  formLCSSARecursively(L, DT, &Loops, nullptr);
  BasicBlock *Choice = L.getLoopPreheader();
  BasicBlock *Fast = SplitBlock(Choice, Choice->getTerminator(), &DT, &Loops);
  Function &F = *Fast->getParent();
  ValueToValueMapTy Copies;
  SmallVector<BasicBlock *> Blocks;
  Loop *Slow = cloneLoopWithPreheader(Fast, Choice, &L, Copies, ".outside",
                                      &Loops, &DT, Blocks);
  remapInstructionsInBlocks(Blocks, Copies);

  SmallVector<BasicBlock *> Exits;
  L.getUniqueExitBlocks(Exits);
  for (BasicBlock *Exit : Exits)
    for (PHINode &Phi : Exit->phis())
      for (unsigned Index : seq(Phi.getNumIncomingValues())) {
        Value *Input = Phi.getIncomingValue(Index),
              *Copy = Copies.lookup(Input);
        Phi.addIncoming(Copy ? Copy : Input,
                        cast<BasicBlock>(Copies[Phi.getIncomingBlock(Index)]));
      }
  Choice->getTerminator()->eraseFromParent();
  IRBuilder<> Builder(Choice);
  Builder.CreateCondBr(emitHasLeftWindow(Builder), Slow->getLoopPreheader(),
                       Fast,
                       MDBuilder(F.getContext()).createUnlikelyBranchWeights());
  DT.recalculate(F);

  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (isWindowed(I)) {
        markWindowed(I, false);
        setVerdict(I, Verdict::InWindow);
      }
  // Unrolled, the copy would set the kernel's count of registers. But it may be
  // what keeps an array in them.
  bool HasArrays = any_of(instructions(F), IsaPred<AllocaInst>);
  for (Loop *Each : Slow->getLoopsInPreorder())
    if (HasArrays)
      addStringMetadataToLoop(Each, "llvm.loop.unroll.runtime.disable");
    else
      Each->setLoopAlreadyUnrolled();
}

void bounds::unswitchWindowedLoops(Function &F) {
  DominatorTree DT(F);
  LoopInfo Loops(DT);
  size_t Budget = MostCopied;
  for (SmallVector<Loop *> ToVisit(Loops.begin(), Loops.end());
       !ToVisit.empty();) {
    Loop &L = *ToVisit.pop_back_val();
    if (none_of(L.blocks(),
                [](BasicBlock *Block) { return any_of(*Block, isWindowed); }))
      continue;
    if (sizeOf(L) <= Budget && canUnswitch(L)) {
      Budget -= sizeOf(L);
      unswitch(L, DT, Loops);
    } else {
      append_range(ToVisit, L.getSubLoops());
    }
  }
}
