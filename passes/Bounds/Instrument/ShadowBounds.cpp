//===- ShadowBounds.cpp - Bounds that follow each pointer -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/ShadowBounds.h"
#include "Bounds/Preserve/IndexWitness.h"
#include "Bounds/Windows.h"
#include "Support/Compat.h"
#include "Support/Markers.h"
#include "llvm/Analysis/Utils/Local.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Support/SaveAndRestore.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static Shadow constantShadow(LLVMContext &C, ABI::Bounds B, uint32_t Object) {
  return {ConstantInt::get(Type::getInt64Ty(C), B.Offset),
          ConstantInt::get(Type::getInt64Ty(C), B.Size),
          ConstantInt::get(Type::getInt32Ty(C), Object)};
}

Shadow Shadow::unknown(LLVMContext &C) {
  return constantShadow(C, ABI::Bounds::unknown(), SiteTable::AnyObject);
}

ShadowBounds::ShadowBounds(Function &F, const BoundsSupply &Supply,
                           const DominatorTree &DT, SiteTable &Sites,
                           LocalNames &Names)
    : F(F), Supply(Supply), DT(DT), Sites(Sites), Names(Names), Sources(F),
      Builder(F.getContext()),
      Start(&*F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()) {
  if (isa<ConvergenceControlInst>(Start))
    Start = Start->getNextNode();
  if (auto Found = Supply.Calls.find(&F); Found != Supply.Calls.end())
    Own = &Found->second;
}

void ShadowBounds::moveAfter(Value *V) {
  auto *I = dyn_cast_or_null<Instruction>(V);
  if (!I)
    return Builder.SetInsertPoint(Start);
  Builder.SetInsertPoint(*I->getInsertionPointAfterDef());
  Builder.SetCurrentDebugLocation(I->getDebugLoc());
}

Value *ShadowBounds::launchWord(uint64_t ByteOffset) {
  Value *&Word = LaunchWords[ByteOffset];
  if (!Word) {
    IRBuilder<> Entry(Start);
    LoadInst *Load = Entry.CreateAlignedLoad(
        Entry.getInt64Ty(),
        Entry.CreateInBoundsPtrAdd(F.getArg(F.arg_size() - 1),
                                   Entry.getInt64(ByteOffset)),
        Align(8));
    markInternal(*Load);
    Word = Load;
  }
  return Word;
}

std::pair<Value *, Value *> ShadowBounds::window(unsigned Number) {
  uint64_t At = offsetof(ABI::LaunchBounds, Pointers) +
                Supply.Launch->Slots.size() * sizeof(ABI::Bounds) +
                Number * sizeof(ABI::Window);
  return {launchWord(At + offsetof(ABI::Window, First)),
          launchWord(At + offsetof(ABI::Window, Count))};
}

bool ShadowBounds::hasTable() const {
  return Supply.ReadsCurrentTable || (Own && Own->Table) ||
         (Supply.Launch && Supply.Launch->Header.LooksUpPointers);
}

std::pair<Value *, Value *> ShadowBounds::table() {
  assert(hasTable() && "nothing can be looked up here");
  if (Own && Own->Table)
    return {F.getArg(*Own->Table), F.getArg(*Own->Table + 1)};
  if (Supply.Launch) {
    Value *Address = launchWord(offsetof(ABI::TableView, Table));
    return {Address, launchWord(offsetof(ABI::TableView, Version))};
  }
  if (!CurrentTable.first) {
    // Inlining splits the block, and these have to stay in the first part.
    for (Instruction &I : make_early_inc_range(
             make_range(Start->getIterator(), Start->getParent()->end())))
      if (auto *Local = dyn_cast<AllocaInst>(&I);
          (Local && Local->isStaticAlloca()) || isa<ConvergenceControlInst>(I))
        I.moveBefore(F.getEntryBlock().begin());
    IRBuilder<> Entry(Start);
    CurrentTable = emitCurrentTable(Entry);
  }
  return CurrentTable;
}

std::optional<Shadow> ShadowBounds::ofCrossing(Value *Root) {
  if (auto *Extract = dyn_cast<ExtractValueInst>(Root)) {
    Value *Result = Extract->getAggregateOperand();
    return Shadow{Builder.CreateExtractValue(Result, 1),
                  Builder.CreateExtractValue(Result, 2),
                  Builder.CreateExtractValue(Result, 3)};
  }
  if (Own)
    for (auto [Parameter, First, From] : Own->Parameters)
      if (F.getArg(Parameter) == Root)
        return Shadow{F.getArg(First), F.getArg(First + 1),
                      F.getArg(First + 2)};
  return std::nullopt;
}

/// Where \p Loaded was read, if that looks like a link of a structure.
Neighbour ShadowBounds::holderOf(Value *Loaded) {
  constexpr unsigned Allocations =
      1 << Origin::Launch | 1 << Origin::Loaded | 1 << Origin::Null;
  SaveAndRestore Deeper(HolderDepth, HolderDepth + 1);
  if (auto *Load = dyn_cast<LoadInst>(Loaded); Load && HolderDepth < 16) {
    Value *From = Load->getPointerOperand();
    if (Roots All = Sources.rootsOf(From);
        All.include(Origin::Loaded) && !(All.Kinds & ~Allocations)) {
      Shadow S = follow(From);
      return {From, S.Offset, S.Size};
    }
  }
  Shadow Unknown = Shadow::unknown(F.getContext());
  return {Loaded, Unknown.Offset, Unknown.Size};
}

/// What \p Root is as the function starts, if that is known and there is room
/// for its bounds to be in registers from then on.
Value *ShadowBounds::valueAtEntry(Value *Root, const Origin &O) {
  constexpr size_t MaxAtEntry = 8;
  bool HasRoom = Probes.size() < MaxAtEntry;
  Argument *Whole = O.Kind == Origin::Launch ? F.getArg(O.Field.Parameter)
                                             : dyn_cast<Argument>(Root);
  if (!Whole)
    return nullptr;
  if (!Whole->hasByValAttr())
    return Whole->getType()->isIntOrPtrTy() &&
                   (HasRoom || FoundAtEntry.contains(Whole))
               ? Whole
               : nullptr;
  std::pair Key(Whole, O.Field.Offset);
  if (!Fields.contains(Key) && HasRoom) {
    IRBuilder<> Entry(cast<Instruction>(table().second)->getNextNode());
    LoadInst *Load = Entry.CreateAlignedLoad(
        Entry.getInt64Ty(),
        Entry.CreateInBoundsPtrAdd(Whole, Entry.getInt64(O.Field.Offset)),
        commonAlignment(Whole->getParamAlign().valueOrOne(), O.Field.Offset));
    markInternal(*Load);
    Fields[Key] = Load;
  }
  return Fields.lookup(Key);
}

static Instruction *firstUseInBlock(Instruction &I) {
  Instruction *First = I.getParent()->getTerminator();
  for (User *U : I.users())
    if (auto *Each = cast<Instruction>(U);
        Each->getParent() == I.getParent() && !isa<PHINode>(Each) &&
        !readWindowMark(*Each) && Each->comesBefore(First))
      First = Each;
  // The answer depends on how the pointer compares with its window.
  return &*std::find_if(I.getIterator(), First->getIterator(),
                        asksHasLeftWindow);
}

Shadow ShadowBounds::lookUp(Value *Root, const Origin &O) {
  if (!hasTable() || !mayBeAllocation(*Root))
    return Shadow::unknown(F.getContext());
  auto [Table, Version] = table();
  Value *Object =
      Builder.getInt32(Sites.addObject(describeObject(F, *Root, O, Names)));
  auto Split = [&](Value *Found, Value *Pointer) {
    Value *Offset = Builder.CreateExtractElement(Found, uint64_t(0));
    return Shadow{Offset, Builder.CreateExtractElement(Found, 1), Object,
                  Pointer, Offset};
  };
  Value *Early = Supply.ReadsCurrentTable ? valueAtEntry(Root, O) : nullptr;
  if (!Early) {
    Neighbour Near = holderOf(Root);
    moveAfter(Root);
    if (Near.Pointer != Root || !isa<LoadInst>(Root))
      return Split(emitLookUp(Builder, Table, Version, Root, Near), Root);
    // What the program loads meanwhile overlaps the probe.
    Instruction *Needed = firstUseInBlock(*cast<LoadInst>(Root));
    CallInst *Probe = emitProbe(Builder, Table, Version, Root);
    Builder.SetInsertPoint(Needed);
    return Split(emitSettle(Builder, *Probe), Root);
  }
  auto [Known, IsNew] = FoundAtEntry.try_emplace(Early);
  if (IsNew) {
    moveAfter(isa<Instruction>(Early) ? Early : Version);
    Probes.push_back(emitProbe(Builder, Table, Version, Early));
    Builder.SetInsertPoint(Start);
    Known->second = Split(Probes.back(), Early);
  }
  return Known->second;
}

void ShadowBounds::finishProbes(SpillArea &Spills) {
  if (Probes.empty())
    return;
  // Each went before the earlier ones.
  Instruction *Next = Probes.front()->getNextNode();
  Builder.SetInsertPoint(Next);
  SmallVector<SmallVector<Instruction *, 2>> Parts;
  SmallVector<Value *> Misses;
  for (CallInst *Probe : Probes) {
    Parts.emplace_back(map_range(Probe->users(),
                                 [](User *U) { return cast<Instruction>(U); }));
    Misses.push_back(Builder.CreateExtractElement(Probe, 2));
  }
  Value *HasMissed = Builder.CreateIsNotNull(Builder.CreateOr(Misses));
  BasicBlock *Fast = Next->getParent();
  Instruction *Slow = SplitBlockAndInsertIfThen(
      HasMissed, Next, /*Unreachable=*/false,
      MDBuilder(F.getContext()).createUnlikelyBranchWeights());
  BasicBlock *Join = Next->getParent();

  Builder.SetInsertPoint(Slow);
  Spills.reserve(F, 2 * Probes.size());
  for (auto [Index, Probe] : enumerate(Probes))
    emitSlowLookUp(Builder, *Probe,
                   Spills.addressOf(Builder, Builder.getInt32(2 * Index)));
  for (auto [Index, Both] : enumerate(Parts))
    for (Instruction *Part : Both) {
      uint64_t Word = cast<ConstantInt>(Part->getOperand(1))->getZExtValue();
      auto *Either = PHINode::Create(Part->getType(), 2, "", Join->begin());
      Part->replaceAllUsesWith(Either);
      Part->moveBefore(Fast->getTerminator()->getIterator());
      Either->addIncoming(Part, Fast);
      Either->addIncoming(Spills.load(Builder,
                                      Builder.getInt32(2 * Index + Word),
                                      Part->getType()),
                          Slow->getParent());
    }
}

Shadow ShadowBounds::ofRoot(Value *Root) {
  LLVMContext &C = F.getContext();
  Origin O = Sources.classify(Root);
  auto Object = [&] {
    return Sites.addObject(describeObject(F, *Root, O, Names));
  };
  auto Whole = [&](Value *Size) {
    return Shadow{Builder.getInt64(0), Size, Builder.getInt32(Object())};
  };
  moveAfter(O.Kind == Origin::Unknown ? nullptr : Root);
  switch (O.Kind) {
  case Origin::Static: {
    Shadow S = Whole(Builder.getInt64(O.Size));
    if (isWitness(*Root))
      S.Offset = cast<CallInst>(Root)->getArgOperand(0);
    return S;
  }
  case Origin::DynamicShared:
    if (!DynamicSharedSize) {
      auto *Read = cast<CallInst>(compat::readDynamicSharedSize(Builder));
      Read->addRangeRetAttr({APInt(32, 0), APInt::getSignedMinValue(32)});
      DynamicSharedSize = Builder.CreateZExt(Read, Builder.getInt64Ty());
    }
    return Whole(DynamicSharedSize);
  case Origin::Allocated: {
    Value *Count = Builder.CreateZExtOrTrunc(
        cast<Instruction>(Root)->getOperand(0), Builder.getInt64Ty());
    if (auto *Alloca = dyn_cast<AllocaInst>(Root))
      return Whole(Builder.CreateMul(
          Count,
          Builder.getInt64(F.getDataLayout()
                               .getTypeAllocSize(Alloca->getAllocatedType())
                               .getKnownMinValue())));
    Shadow Null = constantShadow(C, ABI::Bounds::null(0), 0);
    Value *HasFailed = Builder.CreateIsNull(Root);
    Shadow S = Whole(Builder.CreateSelect(HasFailed, Null.Size, Count));
    S.Offset = Builder.CreateSelect(HasFailed, Null.Offset, S.Offset);
    return S;
  }
  case Origin::Launch:
    if (std::optional<unsigned> Slot =
            Supply.Launch ? Supply.Launch->findSlot(O.Field) : std::nullopt) {
      uint64_t At =
          offsetof(ABI::LaunchBounds, Pointers) + *Slot * sizeof(ABI::Bounds);
      return {launchWord(At + offsetof(ABI::Bounds, Offset)),
              launchWord(At + offsetof(ABI::Bounds, Size)),
              Builder.getInt32(Object())};
    }
    [[fallthrough]];
  case Origin::Loaded:
    return lookUp(Root, O);
  case Origin::Parameter:
  case Origin::Result:
    if (std::optional<Shadow> Passed = ofCrossing(Root))
      return *Passed;
    return lookUp(Root, O);
  case Origin::Null:
    return constantShadow(C, ABI::Bounds::null(0), SiteTable::AnyObject);
  case Origin::Unknown:
    break;
  }
  return Shadow::unknown(C);
}

Shadow ShadowBounds::startChoice(Instruction &Choice) {
  Shadow S = Shadow::unknown(F.getContext());
  SmallVector<Value **, 3> Chosen{&S.Offset, &S.Size, &S.Object};
  // A pointer that walks one object keeps its size, which keeps checks in loops
  // simple enough to move out of them.
  if (Value *Root = Sources.rootsOf(&Choice).Only;
      Root && (!isa<Instruction>(Root) || DT.dominates(Root, &Choice))) {
    S = follow(Root);
    Chosen.truncate(1);
  }
  for (Value **Part : Chosen) {
    Value *Later = PoisonValue::get((*Part)->getType());
    if (auto *Phi = dyn_cast<PHINode>(&Choice))
      *Part = PHINode::Create(Later->getType(), Phi->getNumIncomingValues(), "",
                              Phi->getIterator());
    else
      // After the choice, since its inputs' shadows may go just before it.
      *Part = SelectInst::Create(Choice.getOperand(0), Later, Later, "",
                                 std::next(Choice.getIterator()));
  }
  Unfinished.emplace_back(&Choice, Chosen.size());
  return S;
}

void ShadowBounds::finishChoices() {
  while (!Unfinished.empty()) {
    auto [Choice, NumChosen] = Unfinished.pop_back_val();
    std::array<Value *, 3> Parts = Shadows.at(Choice).parts();
    auto *Phi = dyn_cast<PHINode>(Choice);
    for (auto [Index, Input] : enumerate(Origins::alternatives(Choice))) {
      bool IsDead =
          Phi && !DT.isReachableFromEntry(Phi->getIncomingBlock(Index));
      std::array<Value *, 3> Inputs =
          (IsDead ? Shadow::unknown(F.getContext()) : follow(Input)).parts();
      for (unsigned Part = 0; Part < NumChosen; ++Part)
        if (Phi)
          cast<PHINode>(Parts[Part])
              ->addIncoming(Inputs[Part], Phi->getIncomingBlock(Index));
        else
          cast<SelectInst>(Parts[Part])->setOperand(Index + 1, Inputs[Part]);
    }
  }
}

Shadow ShadowBounds::follow(Value *Address) {
  SmallVector<std::pair<Value *, Derivation>> Chain;
  while (!Shadows.contains(Address)) {
    Derivation D = Sources.derive(Address);
    if (D.From) {
      Chain.emplace_back(std::exchange(Address, D.From), D);
      continue;
    }
    Shadow S = D.Kind == Derivation::Root
                   ? ofRoot(Address)
                   : startChoice(*cast<Instruction>(Address));
    if (!S.Anchor) {
      S.Anchor = Address;
      S.AnchorOffset = S.Offset;
    }
    Shadows[Address] = S;
  }

  Shadow S = Shadows.at(Address);
  for (auto [V, D] : reverse(Chain)) {
    Value *Distance = nullptr;
    moveAfter(V);
    if (D.Kind == Derivation::Element) {
      Distance = emitGEPOffset(&Builder, F.getDataLayout(), cast<User>(V),
                               /*NoAssumptions=*/true);
    } else if (D.Kind == Derivation::Difference) {
      Distance = addedTo(D.From, V);
    }
    if (D.Kind == Derivation::Difference && !Distance) {
      Type *T =
          V->getType()->isPointerTy() ? Builder.getInt64Ty() : V->getType();
      Value *After = Builder.CreateBitOrPointerCast(V, T);
      Distance =
          Builder.CreateSub(After, Builder.CreateBitOrPointerCast(D.From, T));
    }
    if (Distance) {
      Distance = Builder.CreateSExtOrTrunc(Distance, Builder.getInt64Ty());
      S.Offset = S.Offset == Builder.getInt64(0)
                     ? Distance
                     : Builder.CreateAdd(S.Offset, Distance);
    }
    Shadows[V] = S;
  }
  return S;
}

bool ShadowBounds::hasBounds(Value *Address) {
  Roots All = Sources.rootsOf(Address);
  return All.include(Origin::Static) || All.include(Origin::DynamicShared) ||
         All.include(Origin::Allocated) || All.include(Origin::Result) ||
         (All.include(Origin::Parameter) &&
          (Own || Supply.ReadsCurrentTable)) ||
         (All.include(Origin::Launch) && (Supply.Launch || hasTable())) ||
         (All.include(Origin::Loaded) && hasTable()) ||
         (All.include(Origin::Null) && All.Only);
}

bool ShadowBounds::mayBeLookedUp(Value *Root) {
  switch (Origin O = Sources.classify(Root); O.Kind) {
  case Origin::Launch:
    return !Supply.Launch || !Supply.Launch->findSlot(O.Field);
  case Origin::Loaded:
    return true;
  case Origin::Parameter:
    return !Own ||
           any_of(Own->Parameters, [&](const Convention::Parameter &Each) {
             return F.getArg(Each.Pointer) == Root &&
                    Each.From.include(Supply.LookUps.Kinds);
           });
  case Origin::Result:
    if (auto *Extract = dyn_cast<ExtractValueInst>(Root))
      return Supply.Calls
          .lookup(cast<CallInst>(Extract->getAggregateOperand())
                      ->getCalledFunction())
          .ResultFrom.include(Supply.LookUps.Kinds);
    return true;
  default:
    return false;
  }
}

bool ShadowBounds::mayBeStale(Value *Anchor) {
  if (!mayBeAllocation(*Anchor) || !hasTable())
    return false;
  if (FoundAtEntry.contains(Anchor))
    return true;
  auto [Known, IsNew] = StaleAnchors.try_emplace(Anchor);
  if (bool &IsStale = Known->second; IsNew) {
    SmallPtrSet<Value *, 8> Seen;
    Sources.forEachRoot(Anchor, Seen,
                        [&](Value *Root) { IsStale |= mayBeLookedUp(Root); });
  }
  return Known->second;
}

std::optional<Shadow> ShadowBounds::of(Value *Address) {
  if (!hasBounds(Address))
    return std::nullopt;
  Shadow S = follow(Address);
  finishChoices();
  if (S.Size == Shadow::unknown(F.getContext()).Size)
    return std::nullopt;
  if (!mayBeStale(S.Anchor))
    S.Anchor = S.AnchorOffset = nullptr;
  return S;
}

std::optional<Shadow> ShadowBounds::ofIndex(Instruction &I) {
  std::optional<IndexWitness> W = readIndexWitness(I);
  if (!W)
    return std::nullopt;
  Value *Object =
      W->Array ? of(W->Array).value_or(Shadow::unknown(F.getContext())).Object
               : Builder.getInt32(Sites.addObject(readWitness(I)->Object));
  return Shadow{W->Index, W->Extent, Object};
}

void ShadowBounds::supplyCalls() {
  SmallVector<Instruction *> Users;
  for (Instruction &I : instructions(F))
    if (isa<CallInst, ReturnInst>(I) && DT.isReachableFromEntry(I.getParent()))
      Users.push_back(&I);
  for (Instruction *I : Users) {
    if (isa<ReturnInst>(I) && Own && Own->ReturnsBounds) {
      auto *Result = cast<InsertValueInst>(I->getOperand(0));
      if (std::optional<Shadow> S = of(Result->getInsertedValueOperand())) {
        Builder.SetInsertPoint(I);
        for (auto [Index, Part] : enumerate(S->parts()))
          I->setOperand(
              0, Builder.CreateInsertValue(I->getOperand(0), Part, Index + 1));
      }
    }
    auto *Call = dyn_cast<CallInst>(I);
    auto Found = Supply.Calls.find(Call ? Call->getCalledFunction() : nullptr);
    if (Found == Supply.Calls.end())
      continue;
    for (auto [Parameter, First, From] : Found->second.Parameters)
      if (std::optional<Shadow> S = of(Call->getArgOperand(Parameter)))
        for (auto [Index, Part] : enumerate(S->parts()))
          Call->setArgOperand(First + Index, Part);
    if (std::optional<unsigned> Position = Found->second.Table;
        Position && hasTable()) {
      auto [Table, Version] = table();
      Call->setArgOperand(*Position, Table);
      Call->setArgOperand(*Position + 1, Version);
    }
  }
}
