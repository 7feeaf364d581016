//===- BoundsFlow.cpp - Which bounds must cross which calls ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/BoundsFlow.h"
#include "Bounds/Verdicts.h"
#include "NVPTX/Target.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static bool canChangeSignature(const Function &F) {
  return !isKernel(F) && !F.isVarArg() && !F.isInterposable() &&
         none_of(F, [](const BasicBlock &Block) {
           return Block.getTerminatingMustTailCall() || Block.hasAddressTaken();
         });
}

BoundsFlow::BoundsFlow(ArrayRef<Function *> Functions) {
  SmallPtrSet<Function *, 16> Changeable;
  for (Function *F : Functions) {
    States[F] = std::make_unique<State>(*F);
    if (canChangeSignature(*F))
      Changeable.insert(F);
  }
  for (Function *F : Functions)
    for (Instruction &I : instructions(*F)) {
      if (auto *Call = dyn_cast<CallInst>(&I);
          Call && !Call->isMustTailCall() &&
          Changeable.contains(Call->getCalledFunction()))
        States[Call->getCalledFunction()]->Needed.Calls.push_back(Call);
      for (const Access &A : accessesToCheck(I).Known)
        Demands.push_back({F, addressOf(A), nullptr});
    }

  for (size_t Next = 0; Next < Demands.size(); ++Next) {
    Demand D = Demands[Next];
    State &S = *States[D.In];
    S.Sources.forEachRoot(D.Address, S.Seen,
                          [&](Value *Root) { demandRoot(*D.In, Root); });
  }
  for (Function *F : Functions)
    sort(States[F]->Needed.Parameters);
  findUnboundedCrossings();
}

BoundsFlow::Crossing BoundsFlow::crossingOf(Function &F, Value *Root) {
  Origin::KindType Kind = originsOf(F).classify(Root).Kind;
  auto *Call = dyn_cast<CallInst>(Root);
  Function *Callee = Kind == Origin::Parameter ? &F
                     : Kind == Origin::Result && Call
                         ? Call->getCalledFunction()
                         : nullptr;
  auto Found = States.find(Callee);
  if (Found == States.end() || Found->second->Needed.Calls.empty())
    return nullptr;
  return Kind == Origin::Parameter ? Root : Callee;
}

void BoundsFlow::demandRoot(Function &F, Value *Root) {
  Needs &Needed = States[&F]->Needed;
  Origin O = originsOf(F).classify(Root);
  if (O.Kind == Origin::Launch && !is_contained(Needed.Fields, O.Field))
    Needed.Fields.push_back(O.Field);
  if (O.Kind == Origin::Loaded)
    demandTable(F);

  Crossing Across = crossingOf(F, Root);
  if (auto *Parameter = dyn_cast_or_null<Argument>(Across)) {
    Needed.Parameters.push_back(Parameter->getArgNo());
    for (CallInst *Call : Needed.Calls)
      Demands.push_back({Call->getFunction(),
                         Call->getArgOperand(Parameter->getArgNo()), Across});
  } else if (auto *Callee = cast_or_null<Function>(Across);
             Callee && !std::exchange(States[Callee]->Needed.Result, true)) {
    for (BasicBlock &Block : *Callee)
      if (auto *Return = dyn_cast<ReturnInst>(Block.getTerminator()))
        Demands.push_back({Callee, Return->getReturnValue(), Across});
  }
}

void BoundsFlow::demandTable(Function &F) {
  for (SmallVector<Function *> ToVisit{&F}; !ToVisit.empty();) {
    Needs &Needed = States[ToVisit.pop_back_val()]->Needed;
    if (!std::exchange(Needed.Table, true))
      for (CallInst *Call : Needed.Calls)
        ToVisit.push_back(Call->getFunction());
  }
}

bool BoundsFlow::mayLackBounds(Function &F, Value *Root) {
  switch (originsOf(F).classify(Root).Kind) {
  case Origin::Unknown:
    return true;
  case Origin::Loaded:
    return !isKernel(F) && needsOf(F).Calls.empty();
  case Origin::Parameter:
  case Origin::Result: {
    Crossing Across = crossingOf(F, Root);
    return !Across || Unbounded.contains(Across);
  }
  default:
    return false;
  }
}

void BoundsFlow::findUnboundedCrossings() {
  DenseMap<Crossing, SmallVector<Crossing, 2>> Feeds;
  SmallVector<Crossing> ToVisit;
  for (const Demand &D : Demands) {
    SmallPtrSet<Value *, 8> Seen;
    if (D.For)
      originsOf(*D.In).forEachRoot(D.Address, Seen, [&](Value *Root) {
        if (Crossing From = crossingOf(*D.In, Root))
          Feeds[From].push_back(D.For);
        else if (mayLackBounds(*D.In, Root))
          ToVisit.push_back(D.For);
      });
  }
  while (!ToVisit.empty())
    if (Crossing Next = ToVisit.pop_back_val(); Unbounded.insert(Next).second)
      append_range(ToVisit, Feeds.lookup(Next));
}
