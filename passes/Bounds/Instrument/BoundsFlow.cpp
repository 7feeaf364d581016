//===- BoundsFlow.cpp - Which bounds must cross which calls ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/BoundsFlow.h"
#include "Analysis/CallTree.h"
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

static bool mayCallUserCode(const CallBase &Call) {
  const Function *Callee = namedCallee(Call);
  return !Call.isInlineAsm() &&
         !(Callee && (Callee->isIntrinsic() || isSystemCall(*Callee) ||
                      Callee->hasFnAttribute(RuntimeAttribute)));
}

/// Who supplies the parameters of \p F, other than \p Calls.
static Suppliers otherSuppliers(const Function &F, ArrayRef<CallInst *> Calls) {
  if (isKernel(F))
    return {};
  if (F.getNumUses() > Calls.size())
    return {Suppliers::Table};
  // Nothing in a module says whether it is compiled with -fgpu-rdc.
  return {F.hasLocalLinkage() || F.hasLinkOnceLinkage()
              ? 0U
              : unsigned(Suppliers::OtherFile)};
}

BoundsFlow::BoundsFlow(ArrayRef<Function *> Functions) {
  SmallPtrSet<Function *, 16> Changeable;
  for (Function *F : Functions) {
    States[F] = std::make_unique<State>(*F);
    if (canChangeSignature(*F))
      Changeable.insert(F);
  }
  SmallVector<Function *> WithOtherCalls;
  for (Function *F : Functions)
    for (Instruction &I : instructions(*F)) {
      if (auto *Call = dyn_cast<CallInst>(&I);
          Call && !Call->isMustTailCall() &&
          Changeable.contains(Call->getCalledFunction()))
        States[Call->getCalledFunction()]->Needed.Calls.push_back(Call);
      else if (isa<CallBase>(I) && mayCallUserCode(cast<CallBase>(I)))
        WithOtherCalls.push_back(F);
      for (const Access &A : accessesToCheck(I).Known)
        Demands.push_back({F, addressOf(A), nullptr});
    }
  for (Function *F : WithOtherCalls)
    demandOfCallers(*F, &Needs::CurrentTable);
  for (Function *F : Functions) {
    State &S = *States[F];
    S.Otherwise = otherSuppliers(*F, S.Needed.Calls);
    S.Needed.HasOtherCallers = S.Otherwise.Kinds;
  }

  for (size_t Next = 0; Next < Demands.size(); ++Next) {
    Demand D = Demands[Next];
    State &S = *States[D.In];
    S.Sources.forEachRoot(D.Address, S.Seen,
                          [&](Value *Root) { demandRoot(*D.In, Root); });
  }
  findSuppliers();
  for (Function *F : Functions) {
    Needs &Needed = States[F]->Needed;
    sort(Needed.Parameters);
    for (unsigned Parameter : Needed.Parameters)
      Needed.ParameterSuppliers.push_back(
          Supplied.lookup(F->getArg(Parameter)));
    Needed.ResultSuppliers = Supplied.lookup(F);
  }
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
  Crossing Across = crossingOf(F, Root);
  if (O.Kind == Origin::Loaded ||
      (O.Kind == Origin::Result && !Across && mayBeAllocation(*Root)))
    demandOfCallers(F, &Needs::Table);

  if (auto *Parameter = dyn_cast_or_null<Argument>(Across)) {
    Needed.Parameters.push_back(Parameter->getArgNo());
    Supplied[Across] = States[&F]->Otherwise;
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

void BoundsFlow::demandOfCallers(Function &F, bool Needs::*What) {
  for (SmallVector<Function *> ToVisit{&F}; !ToVisit.empty();) {
    Needs &Needed = States[ToVisit.pop_back_val()]->Needed;
    if (!std::exchange(Needed.*What, true))
      for (CallInst *Call : Needed.Calls)
        ToVisit.push_back(Call->getFunction());
  }
}

void BoundsFlow::demandVersions(Suppliers LookUps) {
  for (auto [Across, From] : Supplied)
    if (isa<Argument>(Across) && From.include(LookUps.Kinds))
      demandOfCallers(*cast<Argument>(Across)->getParent(), &Needs::Version);
}

Suppliers BoundsFlow::suppliersOf(Function &F, Value *Root) {
  switch (originsOf(F).classify(Root).Kind) {
  case Origin::Unknown:
    return {Suppliers::Nobody};
  case Origin::Launch:
    return {Suppliers::Launch};
  case Origin::Loaded:
    return {Suppliers::Table};
  case Origin::Parameter:
  case Origin::Result:
    if (Crossing Across = crossingOf(F, Root))
      return Supplied.lookup(Across);
    return {mayBeAllocation(*Root) ? Suppliers::Table : Suppliers::Nobody};
  default:
    return {};
  }
}

void BoundsFlow::findSuppliers() {
  DenseMap<Crossing, SmallVector<Crossing, 2>> Feeds;
  SmallVector<Crossing> ToVisit;
  for (const Demand &D : Demands) {
    if (!D.For)
      continue;
    ToVisit.push_back(D.For);
    SmallPtrSet<Value *, 8> Seen;
    originsOf(*D.In).forEachRoot(D.Address, Seen, [&](Value *Root) {
      if (Crossing From = crossingOf(*D.In, Root))
        Feeds[From].push_back(D.For);
      else
        Supplied[D.For].Kinds |= suppliersOf(*D.In, Root).Kinds;
    });
  }
  while (!ToVisit.empty()) {
    Crossing From = ToVisit.pop_back_val();
    unsigned Kinds = Supplied.lookup(From).Kinds;
    for (Crossing To : Feeds.lookup(From))
      if (unsigned &Held = Supplied[To].Kinds; Kinds & ~Held) {
        Held |= Kinds;
        ToVisit.push_back(To);
      }
  }
}

bool bounds::mayBeAllocation(const Value &Address) {
  Type *T = Address.getType();
  return T->isPointerTy()
             ? T->getPointerAddressSpace() <= NVPTXAS::ADDRESS_SPACE_GLOBAL
             : T->isIntegerTy(64);
}
