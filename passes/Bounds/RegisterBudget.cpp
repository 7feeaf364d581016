//===- RegisterBudget.cpp - The registers of the plain entry --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/RegisterBudget.h"
#include "Analysis/CallTree.h"
#include "Analysis/Origins.h"
#include "Bounds/Preserve/IndexWitness.h"
#include "Bounds/Verdicts.h"
#include "Kernel/Entries.h"
#include "Kernel/Manifest.h"
#include "NVPTX/Target.h"
#include "NVPTX/Warpgroups.h"
#include "Support/SourcePlace.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static constexpr StringLiteral PlanAttribute = "ptxguard-plain-entry";
static constexpr StringRef PlanNames[] = {"", "limited", "tight", "unchecked"};
static constexpr int RuntimeRegisters = 16;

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

unsigned bounds::estimateRegisters(Function &F, FunctionAnalysisManager &FAM) {
  const LoopInfo &Loops = FAM.getResult<LoopAnalysis>(F);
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
    // The runtime's own come on top of all that lives across a call of it.
    if (const auto *Call = dyn_cast<CallInst>(I);
        Call && Call->hasFnAttr(RuntimeAttribute) &&
        !isa<UnreachableInst>(Call->getParent()->getTerminator())) {
      Change[Begin] += RuntimeRegisters;
      Change[Begin + 1] -= RuntimeRegisters;
    }
    Change[Begin] += registersFor(*I);
    Change[End] -= registersFor(*I);
  }
  int Live = 0, Most = 0;
  for (int Each : Change)
    Most = std::max(Most, Live += Each);
  return Most;
}

unsigned bounds::limitOfCallee(Function &Callee, uint64_t Given,
                               FunctionAnalysisManager &FAM) {
  unsigned Own = estimateRegisters(Callee, FAM);
  unsigned Limit = Own < FewRegisters              ? FullBlockRegisters / 2
                   : Own <= FullBlockRegisters     ? FullBlockRegisters
                   : Own <= 2 * FullBlockRegisters ? 2 * FullBlockRegisters
                                                   : 0;
  return Given && Given <= Limit ? 0 : Limit;
}

bool bounds::callsOnlyReporters(Function &Entry) {
  CallTree Tree(&Entry);
  return canLimitCallees(Entry) &&
         all_of(Tree.callsIn(Entry), [](const CallTree::Edge &E) {
           return isReporter(*E.Callee->F);
         });
}

/// Whether \p F may check some access with no bounds from the host.
static bool hasChecksWithoutHost(Function *F) {
  Origins Sources(*F);
  return any_of(instructions(F), [&](Instruction &I) {
    return any_of(accessesToCheck(I).Known, [&](const Access &A) {
      if (isIndexWitness(I))
        return !isIndexOfArgument(I);
      // A callee has the same checks for each entry.
      Roots All = Sources.rootsOf(addressOf(A));
      return !isKernel(*F) || All.include(Origin::Static) ||
             All.include(Origin::DynamicShared) ||
             All.include(Origin::Allocated) || All.include(Origin::Result);
    });
  });
}

static uint64_t estimateWithCallees(const CallTree &Tree,
                                    FunctionAnalysisManager &FAM) {
  // Nothing of its callers is live any more when a reporter runs.
  auto Own = [&](Function &F) {
    return isReporter(F) ? 0 : estimateRegisters(F, FAM);
  };
  if (!Tree.kernel().hasOptNone())
    return Tree.stack(Own).Bytes;
  // Unoptimised code can afford to save its registers around each call.
  unsigned Most = 0;
  for (Function *F : Tree.functions())
    Most = std::max(Most, Own(*F));
  return Most;
}

static PlainEntry choosePlan(Function &Kernel, FunctionAnalysisManager &FAM) {
  CallTree Tree(&Kernel);
  // A limit could keep ptxas from compiling warp-specialised code at all.
  if (hasRegisterLimit(Kernel) ||
      none_of(Tree.functions(), hasChecksWithoutHost) ||
      usesWarpgroups(Tree.functions()))
    return PlainEntry::Free;
  uint64_t Registers = estimateWithCallees(Tree, FAM);
  if (Registers <= FullBlockRegisters)
    return Registers < FewRegisters ? PlainEntry::Limited : PlainEntry::Tight;
  return Registers > ManyRegisters || Tree.callsUnseenCode() ||
                 !KernelManifest(Kernel).hasRoomForBounds()
             ? PlainEntry::Free
             : PlainEntry::Unchecked;
}

PlainEntry bounds::planPlainEntry(Function &Kernel,
                                  FunctionAnalysisManager &FAM) {
  PlainEntry Plan = choosePlan(Kernel, FAM);
  if (Plan != PlainEntry::Free)
    Kernel.addFnAttr(PlanAttribute, PlanNames[unsigned(Plan)]);
  return Plan;
}

PlainEntry bounds::plainEntryOf(const Function &Kernel) {
  const StringRef *Found =
      find(PlanNames, Kernel.getFnAttribute(PlanAttribute).getValueAsString());
  return Found == std::end(PlanNames) ? PlainEntry::Free
                                      : PlainEntry(Found - PlanNames);
}

/// Makes \p Kernel call copies, since the functions themselves will get checks.
static void callUncheckedCopies(Function &Kernel) {
  CallTree Tree(&Kernel);
  DenseSet<const Function *> Checked = Tree.reaching(
      [](Function &F) { return !isKernel(F) && hasChecksWithoutHost(&F); });
  MapVector<Function *, Function *> Copies;
  for (Function *F : Tree.functions())
    if (ValueToValueMapTy Map; !isKernel(*F) && Checked.contains(F)) {
      Function *Copy = Copies[F] = CloneFunction(F, Map);
      Copy->setName(F->getName() + "$unchecked");
      Copy->setLinkage(GlobalValue::InternalLinkage);
      Copy->setComdat(nullptr);
      removeWitnesses(*Copy);
      unpinPlaces(*Copy);
    }
  Copies[&Kernel] = &Kernel;
  for (Function *Caller : make_second_range(Copies))
    for (Instruction &I : instructions(Caller))
      if (auto *Call = dyn_cast<CallBase>(&I))
        if (Function *Copy = Copies.lookup(namedCallee(*Call)))
          Call->setCalledOperand(Copy);
}

void bounds::exemptPlainEntry(Function &Kernel) {
  for (Instruction &I : make_early_inc_range(instructions(Kernel)))
    if (isIndexOfArgument(I))
      eraseWitness(I);
  if (plainEntryOf(Kernel) != PlainEntry::Unchecked)
    return;
  Kernel.addFnAttr(Attribute::DisableSanitizerInstrumentation);
  callUncheckedCopies(Kernel);
  Kernel.getContext().diagnose(
      OptimizationRemarkMissed("ptxguard-check-bounds", "PlainEntryUnchecked",
                               &Kernel)
      << displayName(Kernel)
      << " is checked only when ptxguard launches it: under another launcher, "
         "checks could cost it the registers of its block; give it "
         "__launch_bounds__ to have them there too");
}

static bool callsRuntime(Function *F) {
  return any_of(instructions(F), [](Instruction &I) {
    auto *Call = dyn_cast<CallBase>(&I);
    Function *Callee = Call ? Call->getCalledFunction() : nullptr;
    return Callee && Callee->hasFnAttribute(RuntimeAttribute);
  });
}

void bounds::limitPlainEntry(Function &Kernel, FunctionAnalysisManager &FAM) {
  PlainEntry Plan = plainEntryOf(Kernel);
  if (Plan != PlainEntry::Limited && Plan != PlainEntry::Tight)
    return;
  CallTree Tree(&Kernel);
  if (none_of(Tree.functions(), callsRuntime) || !canLimitCallees(Kernel))
    return;
  // A limit is not free: ptxas takes it as leave to use that many. Unoptimised,
  // code with checks can take four times its registers, whatever its size.
  if (Plan == PlainEntry::Tight || Kernel.hasOptNone() ||
      estimateWithCallees(Tree, FAM) >= FewRegisters)
    Kernel.addFnAttr("nvvm.maxnreg", utostr(FullBlockRegisters));
}
