//===- Recovery.cpp - Checks that let a thread go on ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A thread cannot exit while its warpgroup computes, so a check that stops it
// costs a tensor-core kernel its context. These checks have no branch. A bad
// access goes to a harmless address, the thread keeps its first in registers,
// and it reports that as it ends:
//
//   %bad = and i1 %mask, (icmp uge i64 %offset, %limit)
//   %address = select i1 %bad, ptr @harmless, ptr %p
//   %site.1 = select i1 (%bad and no earlier one), i32 24, i32 %site.0
//
// Later faults of the thread may come of the zero that it was given. So may a
// loop that never ends, and a thread with a fault is stopped after all if it
// goes round loops that are not counted too often.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/Recovery.h"
#include "Kernel/SiteTable.h"
#include "NVPTX/SyncOps.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

Constant *bounds::harmlessAddress(Module &M, ABI::AccessKind Kind) {
  StringRef Name = Kind == ABI::AccessKind::Read ? "__ptxguard_harmless"
                                                 : "__ptxguard_discarded";
  auto *Bytes = ArrayType::get(Type::getInt8Ty(M.getContext()), HarmlessBytes);
  return M.getOrInsertGlobal(Name, Bytes, [&] {
    auto *New = new GlobalVariable(
        M, Bytes, /*isConstant=*/false, GlobalValue::WeakAnyLinkage,
        Constant::getNullValue(Bytes), Name, nullptr,
        GlobalValue::NotThreadLocal, NVPTXAS::ADDRESS_SPACE_GLOBAL);
    New->setAlignment(Align(HarmlessBytes));
    return New;
  });
}

void bounds::redirect(IRBuilderBase &Builder, const Access &A, Value *IsBad) {
  int64_t Added = 0;
  for (const Access &Own : describeAccesses(*A.instruction()).Known)
    if (Own.Address == A.Address)
      Added = Own.Displacement;
  Value *Harmless = Builder.CreatePointerCast(
      Builder.CreatePtrAdd(
          harmlessAddress(*A.instruction()->getModule(), A.Kind),
          Builder.getInt64(-Added)),
      A.address()->getType());
  A.Address->set(Builder.CreateSelect(IsBad, Harmless, A.address()));
}

/// Whether a thread may not get past \p I, and so has to report before it.
static bool mayEnd(const Instruction &I) {
  if (isa<ReturnInst>(I) || exitsThread(I) != ThreadExit::Never ||
      abortsKernel(I))
    return true;
  const auto *Call = dyn_cast<CallInst>(&I);
  return Call && !Call->isInlineAsm() && !isa<IntrinsicInst>(Call) &&
         !Call->willReturn() && Call->mayWriteToMemory();
}

/// Makes \p V known at \p Before, unless that would take more than arithmetic.
static bool hoist(Value *V, Instruction &Before, unsigned Depth = 0) {
  auto *I = dyn_cast_or_null<Instruction>(V);
  if (!I || I->getParent() != Before.getParent() || I->comesBefore(&Before))
    return true;
  if (Depth > 16 || I->mayReadOrWriteMemory() ||
      !isSafeToSpeculativelyExecute(I) ||
      !all_of(I->operands(),
              [&](Value *Part) { return hoist(Part, Before, Depth + 1); }))
    return false;
  I->moveBefore(Before.getIterator());
  return true;
}

/// The first \p Accesses, as far as they differ only in offset and guard. If
/// they need confirming, those are made known before the first, and each has a
/// bit in a word.
static ArrayRef<BoundedAccess> gatherTile(ArrayRef<BoundedAccess> Accesses) {
  auto Key = [](const BoundedAccess &C) {
    Instruction *I = C.A.instruction();
    return std::tuple(I->getParent(), I->getDebugLoc().get(), C.A.Kind,
                      C.A.Size.Bytes, C.Bounds.Size, C.Bounds.Object,
                      C.Bounds.Anchor, C.Bounds.AnchorOffset, C.Alignment);
  };
  Instruction &First = *Accesses.front().A.instruction();
  auto Joins = [&](const BoundedAccess &C, const BoundedAccess &Last) {
    return Key(C) == Key(Last) &&
           none_of(make_range(Last.A.instruction()->getIterator(),
                              C.A.instruction()->getIterator()),
                   mayEnd) &&
           (!C.Bounds.Anchor ||
            (hoist(C.Bounds.Offset, First) && hoist(C.A.Guard, First)));
  };
  size_t Count = 1;
  while (Count < std::min<size_t>(Accesses.size(), 32) &&
         Joins(Accesses[Count], Accesses[Count - 1]))
    ++Count;
  return Accesses.take_front(Count);
}

namespace {
class RecoveryEmitter {
public:
  RecoveryEmitter(Function &F, FaultPolicy Policy, SiteTable &Sites,
                  Value *TableVersion, SpillArea &Spills)
      : F(F), Policy(Policy), Sites(Sites), Spills(Spills),
        TableVersion(TableVersion),
        Builder(&F.getEntryBlock(), F.getEntryBlock().begin()) {
    IsKept = Builder.CreateAlloca(Builder.getInt1Ty());
    Patience = Builder.CreateAlloca(Builder.getInt32Ty());
    for (unsigned Bits : {32, 32, 64, 64, 32})
      Kept.push_back(Builder.CreateAlloca(Builder.getIntNTy(Bits)));
    Builder.SetInsertPointPastAllocas(&F);
    Builder.CreateStore(Builder.getFalse(), IsKept);
    Builder.CreateStore(Builder.getInt32(MostIterations), Patience);
  }

  void check(ArrayRef<BoundedAccess> Tile) {
    Value *AnyIsBad = nullptr, *First = nullptr;
    for (const BoundedAccess &C : Tile) {
      Builder.SetInsertPoint(C.A.instruction());
      Value *Offset = emitOffset(C);
      Value *IsBad = emitIsBad(C, Offset);
      redirect(Builder, C.A, IsBad);
      First = First ? Builder.CreateSelect(AnyIsBad, First, Offset) : Offset;
      AnyIsBad = AnyIsBad ? Builder.CreateOr(AnyIsBad, IsBad) : IsBad;
    }
    const BoundedAccess &C = Tile.front();
    keep(C, AnyIsBad, First, C.Bounds.Size,
         emitAlignment(Builder, C.Alignment, First).Phase);
  }

  /// Bounds from the table may be stale, so the host has the last word on each
  /// access of \p Tile that fails. They take turns at one call, which a kernel
  /// with `wgmma` has to inline.
  void checkAndConfirm(ArrayRef<BoundedAccess> Tile) {
    const BoundedAccess &First = Tile.front();
    Builder.SetInsertPoint(First.A.instruction());
    SmallVector<Value *> Offsets, Verdicts;
    for (const BoundedAccess &C : Tile) {
      Offsets.push_back(emitOffset(C));
      Verdicts.push_back(emitIsBad(C, Offsets.back()));
    }
    BasicBlock *Head = Builder.GetInsertBlock();
    Instruction *Cold = branchIf(Builder.CreateOr(Verdicts));
    Builder.SetInsertPoint(Cold);
    Spills.reserve(F, Tile.size());
    Value *None = Builder.getInt32(0), *Failed = None;
    for (auto [Index, Offset, IsBad] : enumerate(Offsets, Verdicts)) {
      Spills.store(Builder, Builder.getInt32(Index), Offset);
      Failed = Builder.CreateOr(
          Builder.CreateSelect(IsBad, Builder.getInt32(1U << Index), None),
          Failed);
    }
    BasicBlock *Before = Cold->getParent(),
               *Turn = Before->splitBasicBlock(Cold, "confirm");
    BasicBlock *Rest = Cold->getSuccessor(0);
    Cold->eraseFromParent();
    Builder.SetInsertPoint(Turn);
    PHINode *Pending = Builder.CreatePHI(None->getType(), 2, "pending");
    PHINode *Failing = Builder.CreatePHI(None->getType(), 2, "failing");
    Value *Index = Builder.CreateBinaryIntrinsic(Intrinsic::cttz, Pending,
                                                 Builder.getTrue());
    Value *Bit = Builder.CreateShl(Builder.getInt32(1), Index);
    Value *IsBad =
        confirm(First, Spills.load(Builder, Index, Builder.getInt64Ty()));
    Value *Left = Builder.CreateXor(Pending, Bit);
    Value *Still =
        Builder.CreateSelect(IsBad, Failing, Builder.CreateXor(Failing, Bit));
    for (auto [Phi, Next] : {std::pair(Pending, Left), {Failing, Still}}) {
      Phi->addIncoming(Failed, Before);
      Phi->addIncoming(Next, Turn);
    }
    Builder.CreateCondBr(Builder.CreateIsNull(Left), Rest, Turn);

    PHINode *Bad = PHINode::Create(None->getType(), 2, "bad", Rest->begin());
    Bad->addIncoming(None, Head);
    Bad->addIncoming(Still, Turn);
    for (auto [Position, C] : enumerate(Tile)) {
      Builder.SetInsertPoint(C.A.instruction());
      redirect(Builder, C.A,
               Builder.CreateIsNotNull(
                   Builder.CreateAnd(Bad, uint64_t(1) << Position)));
    }
  }

  void reportBefore(Instruction &End) {
    Builder.SetInsertPoint(&End);
    Builder.SetInsertPoint(branchIf(load(IsKept)));
    emitRecoveredFault(Builder, loadKept(), Policy.Kind);
    Builder.CreateStore(Builder.getFalse(), IsKept);
  }

  void limitIterationsAt(Instruction &Start) {
    Builder.SetInsertPoint(&Start);
    Value *Left = Builder.CreateSub(
        load(Patience), Builder.CreateZExt(load(IsKept), Builder.getInt32Ty()));
    Builder.CreateStore(Left, Patience);
    Instruction *Cold = branchIf(Builder.CreateIsNull(Left), /*Ends=*/true);
    BasicBlock *Block = Cold->getParent();
    Cold->eraseFromParent();
    Builder.SetInsertPoint(Block);
    SmallVector<Value *> Parts = loadKept();
    Parts[0] =
        Builder.CreateAdd(Parts[0], Builder.getInt32(sizeof(ABI::SiteRecord)));
    emitFault(Builder, Parts, Policy.Kind, /*Lease=*/nullptr);
  }

  void finish() {
    DominatorTree DT(F);
    Kept.append({IsKept, Patience});
    PromoteMemToReg(Kept, DT);
  }

private:
  static constexpr uint32_t MostIterations = 1 << 16;

  Value *load(AllocaInst *Slot) {
    return Builder.CreateLoad(Slot->getAllocatedType(), Slot);
  }

  /// The arguments of a handler.
  SmallVector<Value *> loadKept() {
    SmallVector<Value *> Parts(
        map_range(Kept, [&](AllocaInst *Slot) { return load(Slot); }));
    Parts.insert(std::prev(Parts.end()), /*Bytes=*/Builder.getInt64(0));
    return Parts;
  }

  /// Returns the end of a cold block that runs if \p Condition holds.
  Instruction *branchIf(Value *Condition, bool Ends = false) {
    return SplitBlockAndInsertIfThen(
        Condition, Builder.GetInsertPoint(), Ends,
        MDBuilder(F.getContext()).createUnlikelyBranchWeights());
  }

  Value *emitOffset(const BoundedAccess &C) {
    return Builder.CreateAdd(C.Bounds.Offset,
                             Builder.getInt64(C.A.Displacement));
  }

  Value *emitIsOutside(const Access &A, Value *Offset, Value *Size) {
    return Builder.CreateICmpUGE(
        Offset,
        Builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, Size,
                                      Builder.getInt64(A.Size.Bytes - 1)));
  }

  Value *emitIsBad(const BoundedAccess &C, Value *Offset) {
    const Access &A = C.A;
    Value *IsOutside = Builder.CreateOr(
        emitIsOutside(A, Offset, C.Bounds.Size),
        Builder.CreateNot(
            emitAlignment(Builder, C.Alignment, Offset).IsAligned));
    // The address of a masked access may be poison.
    return A.Guard ? Builder.CreateLogicalAnd(Builder.CreateIsNotNull(A.Guard),
                                              IsOutside)
                   : IsOutside;
  }

  void keep(const BoundedAccess &C, Value *IsBad, Value *Offset, Value *Size,
            Value *Phase) {
    Value *WasKept = load(IsKept);
    // Until there is a fault, what is kept does not matter.
    Value *Parts[] = {Builder.getInt32(addSite(C)), C.Bounds.Object, Offset,
                      Size, Phase};
    for (auto [Slot, Part] : zip_equal(Kept, Parts))
      Builder.CreateStore(Builder.CreateSelect(WasKept, load(Slot), Part),
                          Slot);
    Builder.CreateStore(Builder.CreateOr(WasKept, IsBad), IsKept);
  }

  /// Returns whether an access like \p C at \p Offset is truly bad.
  Value *confirm(const BoundedAccess &C, Value *Offset) {
    Value *Address = Builder.CreateAdd(
        Builder.CreateBitOrPointerCast(C.Bounds.Anchor, Builder.getInt64Ty()),
        Builder.CreateSub(Offset, C.Bounds.AnchorOffset));
    auto [TrueOffset, TrueSize] =
        emitConfirm(Builder, TableVersion, Address, Offset, C.Bounds.Size);
    auto [IsAligned, Phase] = emitAlignment(Builder, C.Alignment, Offset);
    Value *IsBad = Builder.CreateOr(emitIsOutside(C.A, TrueOffset, TrueSize),
                                    Builder.CreateNot(IsAligned));
    keep(C, IsBad, TrueOffset, TrueSize, Phase);
    return IsBad;
  }

  /// The record after it is for a thread that has to be stopped.
  uint32_t addSite(const BoundedAccess &C) {
    ABI::SiteRecord Site = describeSite(Sites, C.A, /*IsPrinted=*/false);
    Site.Alignment = C.Alignment.Needed.value();
    Site.Suspects = C.Alignment.Suspects;
    Site.Recovers = true;
    Site.CanStopAlone = true;
    Site.Rank = std::min<unsigned>(NumSites++, UINT8_MAX);
    ABI::SiteRecord Both[] = {Site, Site};
    Both[1].CanStopAlone = Policy.CanStopAlone;
    Both[1].Recovers = false;
    return Sites.addSites(Both);
  }

  Function &F;
  FaultPolicy Policy;
  SiteTable &Sites;
  SpillArea &Spills;
  Value *TableVersion;
  IRBuilder<> Builder;
  AllocaInst *IsKept, *Patience;
  /// The site, object, offset, size and phase of the thread's first fault.
  SmallVector<AllocaInst *, 5> Kept;
  unsigned NumSites = 0;
};
} // namespace

void bounds::emitRecovery(Function &F, ArrayRef<BoundedAccess> Accesses,
                          const FunctionAnalyses &Analyses, FaultPolicy Policy,
                          SiteTable &Sites, Value *TableVersion,
                          SpillArea &Spills) {
  SmallVector<Instruction *> Repeated;
  for (Loop *L : Analyses.Loops.getLoopsInPreorder())
    if (!isCounted(*L, Analyses))
      Repeated.push_back(&*L->getHeader()->getFirstInsertionPt());
  SmallVector<Instruction *> Ends;
  for (Instruction &I : instructions(F))
    if (mayEnd(I))
      Ends.push_back(&I);
  RecoveryEmitter Emitter(F, Policy, Sites, TableVersion, Spills);
  for (Instruction *Start : Repeated)
    Emitter.limitIterationsAt(*Start);
  while (!Accesses.empty()) {
    ArrayRef<BoundedAccess> Tile = gatherTile(Accesses);
    if (Tile.front().Bounds.Anchor)
      Emitter.checkAndConfirm(Tile);
    else
      Emitter.check(Tile);
    Accesses = Accesses.drop_front(Tile.size());
  }
  for (Instruction *End : Ends)
    Emitter.reportBefore(*End);
  Emitter.finish();
}
