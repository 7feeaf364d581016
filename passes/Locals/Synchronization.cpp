//===- Synchronization.cpp - What a slot must allow for -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Locals/Synchronization.h"
#include "Analysis/CallTree.h"
#include "Analysis/PointsTo.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/MemoryAccess.h"
#include "NVPTX/Target.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::locals;

/// The text of inline PTX, or the name of an intrinsic, which follows PTX.
static StringRef spellingOf(const Instruction &I) {
  if (const auto *Call = dyn_cast<CallBase>(&I)) {
    if (const auto *Asm = dyn_cast<InlineAsm>(Call->getCalledOperand()))
      return Asm->getAsmString();
    if (Intrinsic::ID ID = Call->getIntrinsicID())
      return Intrinsic::getBaseName(ID);
  }
  return {};
}

static bool runs(const CallTree &Tree,
                 function_ref<bool(const Instruction &)> Matches) {
  return any_of(Tree.nodes(), [&](const CallMap::Node *Node) {
    return any_of(instructions(Node->F), Matches);
  });
}

bool locals::usesGridBarrier(const CallTree &Tree) {
  return runs(Tree, [](const Instruction &I) {
    return spellingOf(I).contains("envreg") || callsLibraryGridSync(I);
  });
}

static bool pollsInPTX(const Instruction &I) {
  return any_of(inlinePTXOf(I), std::mem_fn(&PTXStatement::polls));
}

/// A cluster's barrier, or a loop that polls from within one inline text.
static bool waitsByItself(const Instruction &I) {
  return spellingOf(I).contains("barrier.cluster") ||
         (pollsInPTX(I) &&
          any_of(inlinePTXOf(I), std::mem_fn(&PTXStatement::branches)));
}

namespace {
/// What some code does to memory that other blocks can see.
struct Traffic {
  /// Reads in a way that would notice another block's write.
  bool Polls = false;
  bool Writes = false;

  void operator|=(Traffic Other) {
    Polls |= Other.Polls;
    Writes |= Other.Writes;
  }
};
} // namespace

/// How often \p Address is one that no other block can see.
static Pointing privacyOf(const Value &Address, const PointsTo &Pointers) {
  if (!Address.getType()->isPointerTy())
    return Pointing::Never;
  if (getUnderlyingObject(&Address)->getType()->getPointerAddressSpace() ==
      NVPTXAS::ADDRESS_SPACE_SHARED)
    return Pointing::Always;
  return Pointers.reach(Address, [](auto &) { return true; });
}

/// Whether \p I takes a lock or retries an update. Either waits only for blocks
/// that are already running.
static bool contends(const Instruction &I) {
  const auto *Exchange = dyn_cast<AtomicCmpXchgInst>(&I);
  if (!Exchange)
    return false;
  const Value *Old = Exchange->getCompareOperand();
  const Value *New = Exchange->getNewValOperand();
  return Old != New &&
         (isa<PHINode>(Old) || (isa<Constant>(Old) && isa<Constant>(New)));
}

static Traffic trafficOf(Instruction &I, const PointsTo &Pointers) {
  InstructionAccesses Accesses = describeAccesses(I);
  Traffic Result{/*Polls=*/Accesses.HasUnknown && pollsInPTX(I)};
  for (const Access &A : Accesses.Known) {
    // In doubt, a loop polls: that costs memory, and the other error a hang.
    Pointing Private = privacyOf(*A.address(), Pointers);
    if (Private == Pointing::Always)
      continue;
    switch (A.Kind) {
    case ABI::AccessKind::Read:
      Result.Polls |= I.isVolatile() || I.isAtomic() || pollsInPTX(I);
      break;
    case ABI::AccessKind::Write:
      Result.Writes |= Private == Pointing::Never;
      break;
    case ABI::AccessKind::Atomic:
      (I.use_empty() || contends(I) ? Result.Writes : Result.Polls) = true;
    }
  }
  return Result;
}

bool locals::blocksMayWait(const CallTree &Tree, const PointsTo &Pointers) {
  if (usesGridBarrier(Tree) || runs(Tree, waitsByItself))
    return true;

  DenseMap<const Function *, Traffic> OfFunction;
  for (const CallMap::Node *Node : Tree.nodes()) {
    DenseMap<const BasicBlock *, Traffic> OfBlock;
    for (Instruction &I : instructions(Node->F))
      OfBlock[I.getParent()] |= trafficOf(I, Pointers);
    for (const CallMap::Edge &E : Node->Calls)
      OfBlock[E.Call->getParent()] |= OfFunction.lookup(E.Callee->F);
    for (const BasicBlock &Block : *Node->F)
      OfFunction[Node->F] |= OfBlock[&Block];

    DominatorTree Dominators(*Node->F);
    LoopInfo Loops(Dominators);
    for (const Loop *L : Loops.getLoopsInPreorder()) {
      Traffic OfLoop;
      for (const BasicBlock *Block : L->blocks())
        OfLoop |= OfBlock[Block];
      if (OfLoop.Polls && !OfLoop.Writes)
        return true;
    }
  }
  return false;
}

ThreadExit locals::exitsThread(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  if (Call && Call->getIntrinsicID() == Intrinsic::nvvm_exit)
    return ThreadExit::Always;
  SmallVector<PTXStatement, 2> Statements = inlinePTXOf(I);
  if (none_of(Statements, [&](const PTXStatement &S) {
        return S.Opcode == "exit" ||
               (S.Opcode == "ret" && isKernel(*I.getFunction()));
      }))
    return ThreadExit::Never;
  return Statements.size() == 1 && Statements[0].Guard.empty()
             ? ThreadExit::Always
             : ThreadExit::Sometimes;
}
