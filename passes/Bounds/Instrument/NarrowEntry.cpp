//===- NarrowEntry.cpp - An entry for full blocks -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A block has 65,536 registers, so a kernel that needs 65 for each thread can
// no longer start 1,024. Checks take registers, but only ptxas knows how many.
// Where they could tip the balance, a copy of the entry is held to the
// registers of a full block. It may spill, and so the host starts it only when
// no other entry fits.
//
//===----------------------------------------------------------------------===//

#include "Analysis/CallTree.h"
#include "Bounds/Instrument/Instrument.h"
#include "Bounds/Prove/Prove.h"
#include "Kernel/Entries.h"
#include "NVPTX/Target.h"
#include "Support/Compat.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"

using namespace llvm;
using namespace ptxguard;

static unsigned registersFor(const Instruction &I) {
  Type *T = I.getType();
  // Conditions have registers of their own, and an address at a constant
  // distance from another is part of the access.
  const auto *Element = dyn_cast<GetElementPtrInst>(&I);
  if (!T->isSized() || T->isIntegerTy(1) || isa<AllocaInst>(I) ||
      (Element && Element->hasAllConstantIndices()))
    return 0;
  return divideCeil(I.getDataLayout().getTypeStoreSize(T).getKnownMinValue(),
                    4);
}

/// The most registers that values hold at once, if each holds its own from its
/// definition to its last use.
static unsigned estimateRegisters(Function &F, const LoopInfo &Loops) {
  DenseMap<const Instruction *, unsigned> Position;
  DenseMap<const Loop *, unsigned> LoopEnd;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F)) {
    for (Instruction &I : *Block)
      Position.try_emplace(&I, Position.size());
    for (Loop *L = Loops.getLoopFor(Block); L; L = L->getParentLoop())
      LoopEnd[L] = Position.size();
  }

  std::vector<int> Change(Position.size() + 1);
  for (auto [I, Begin] : Position) {
    unsigned End = Begin;
    for (const Use &U : I->uses()) {
      const auto *User = cast<Instruction>(U.getUser());
      if (const auto *Phi = dyn_cast<PHINode>(User))
        User = Phi->getIncomingBlock(U)->getTerminator();
      End = std::max(End, Position.lookup(User));
      for (Loop *L = Loops.getLoopFor(User->getParent()); L && !L->contains(I);
           L = L->getParentLoop())
        End = std::max(End, LoopEnd.lookup(L));
    }
    Change[Begin] += registersFor(*I);
    Change[End] -= registersFor(*I);
  }
  int Live = 0, Most = 0;
  for (int Each : Change)
    Most = std::max(Most, Live += Each);
  return Most;
}

/// In relocatable code ptxas applies an entry's limit only to internal callees,
/// and the linker refuses one that another callee exceeds.
static bool callsOnlyInternalFunctions(const CallTree &Tree) {
  return !Tree.callsUnseenCode() &&
         all_of(drop_end(Tree.functions()), [](Function *F) {
           return F->hasLocalLinkage() && !F->hasAddressTaken();
         });
}

static void addNarrowEntry(Function &Entry, Function &Kernel,
                           StringRef Threads) {
  ValueToValueMapTy Copies;
  Function *Narrow = compat::cloneKernel(&Entry, Copies);
  Narrow->addFnAttr("nvvm.maxntid", Threads);
  publish(*Narrow, Kernel, ABI::NarrowSuffix);
}

bool bounds::fitLargeBlocks(Function &Entry, Function &Kernel,
                            FunctionAnalysisManager &FAM) {
  if (hasRegisterLimit(Entry))
    return false;
  if (CallTree Tree(&Entry);
      Tree.callsUnseenCode() || !Tree.callsIn(Entry).empty()) {
    // Unoptimised, a callee with checks can take four times its registers,
    // whatever its size. Optimised callees would pay for the limit with spills.
    if (!Entry.hasOptNone() || !callsOnlyInternalFunctions(Tree))
      return false;
    addNarrowEntry(Entry, Kernel, "1024");
    return true;
  }
  // ptxas takes up to half as many again as the estimate, to overlap loads, or
  // fewer, by computing values twice.
  unsigned Registers =
      estimateRegisters(Entry, FAM.getResult<LoopAnalysis>(Entry));
  if (Registers < 40 || Registers > 200)
    return false;
  // A limit that costs no spills is not worth compiling a large entry twice.
  // The user's own kernel gets none: it would overrule ptxas's --maxrregcount.
  if (Registers <= 64 && &Entry != &Kernel && isLarge(Entry, FAM)) {
    Entry.addFnAttr("nvvm.maxntid", "1024");
    return false;
  }
  addNarrowEntry(Entry, Kernel, Registers <= 112 ? "1024" : "512");
  return true;
}
