//===- Instrument.cpp - Calls from a twin into the device runtime ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The functions are in runtime/device: ShadowSlots.cpp, Ordering.cpp and
// Races.cpp. A block that is not checked passes each call by.
//
//===----------------------------------------------------------------------===//

#include "Kernel/EmbeddedRuntime.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/Target.h"
#include "Races/Races.h"
#include "Support/Compat.h"
#include "Support/SourcePlace.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/IR/CycleInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Instrumentation.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::races;
using ABI::RaceAccess;

namespace {
class Instrumenter {
public:
  Instrumenter(Function &Twin, const Plan &P)
      : Twin(Twin), P(P), Builder(Twin.getContext()) {}

  void run(SiteTable &Sites, GlobalVariable &Table) {
    PrepareToSplitEntryBlock(Twin.getEntryBlock(),
                             Twin.getEntryBlock().begin());
    findLoops();
    enter(Sites, Table);

    MapVector<Instruction *, Hooks> All;
    for (auto [Site, Check] : enumerate(P.Checks))
      All[Check.A.instruction()].Checks.push_back(Site);
    for (const Event &E : P.Events)
      All[E.At].Events.push_back(&E);
    for (auto &[I, Own] : All)
      surround(*I, Own);
    DominatorTree Dominators(Twin);
    PromoteMemToReg(Counters, Dominators);
  }

private:
  /// The checks of one loop, without those of the loops inside it.
  struct Budget {
    AllocaInst *Left = nullptr;
    bool HasWrites = false;
  };

  struct Hooks {
    SmallVector<size_t, 1> Checks;
    SmallVector<const Event *, 1> Events;
  };

  /// An access that is out of bounds stops its thread and is no race, so its
  /// check follows it. But that of a signal is older than what it releases.
  void surround(Instruction &I, const Hooks &Own) {
    Builder.SetCurrentDebugLocation(I.getDebugLoc());
    Instruction *Next = I.getNextNode();
    auto ComesFirst = [&](size_t Site) {
      return !Own.Events.empty() && P.Checks[Site].Is != Role::Poll;
    };
    for (size_t Site : make_filter_range(Own.Checks, ComesFirst))
      check(Site, &I);
    for (const Event *E : Own.Events)
      note(*E, E->comesFirst() ? &I : Next);
    for (size_t Site : make_filter_range(Own.Checks, std::not_fn(ComesFirst)))
      check(Site, Next);
  }

  void findLoops() {
    CycleInfo Cycles;
    Cycles.compute(Twin);
    Builder.SetInsertPoint(Twin.getEntryBlock().begin());
    DenseMap<const Cycle *, Budget> OfLoop;
    auto LoopOf = [&](const ClassifiedAccess &Check) {
      return Cycles.getCycle(Check.A.instruction()->getParent());
    };
    for (const ClassifiedAccess &Check : P.Checks)
      if (const Cycle *Loop = LoopOf(Check)) {
        Budget &Own = OfLoop[Loop];
        if (!Own.Left)
          Own.Left =
              Counters.emplace_back(Builder.CreateAlloca(Builder.getInt32Ty()));
        Own.HasWrites |= Check.Is == Role::Write;
      }
    for (const ClassifiedAccess &Check : P.Checks)
      Budgets.push_back(OfLoop.lookup(LoopOf(Check)));
  }

  void moveTo(Instruction *Before) {
    Builder.SetInsertPoint(Before->getParent(), Before->getIterator());
  }

  void onlyIf(Value *Condition) {
    moveTo(SplitBlockAndInsertIfThen(Condition, Builder.GetInsertPoint(),
                                     /*Unreachable=*/false));
  }

  CallInst *call(StringRef Name, Type *Result, ArrayRef<Value *> Arguments) {
    CallInst *Call = emitRuntimeCall(Builder, ("__ptxguard_race_" + Name).str(),
                                     Result, Arguments);
    Call->setConvergent();
    return Call;
  }

  CallInst *hook(StringRef Name, ArrayRef<Value *> Arguments = {}) {
    SmallVector<Value *> All{Slot};
    append_range(All, Arguments);
    return call(Name, Builder.getVoidTy(), All);
  }

  uint32_t addSites(SiteTable &Sites) const {
    SmallVector<ABI::SiteRecord> Records;
    for (const ClassifiedAccess &Check : P.Checks) {
      const Instruction &I = *Check.A.instruction();
      SourceLocation Place = toSourceLocation(userPlace(I.getDebugLoc()));
      ABI::SiteRecord &Site = Records.emplace_back(Sites.describe(
          Check.A, framesOf(I, ArrayRef(&Place, Place.Line != 0)),
          /*IsPrinted=*/false));
      Site.Bytes = Check.A.Lines > 1           ? Check.A.LineBytes
                   : Check.A.Size.isConstant() ? Site.Bytes
                                               : 0;
      Site.CanStopAlone = true;
    }
    return Sites.addSites(Records);
  }

  void enter(SiteTable &Sites, GlobalVariable &Table) {
    Builder.SetInsertPointPastAllocas(&Twin);
    Builder.SetCurrentDebugLocation({});
    Instruction *Body = &*Builder.GetInsertPoint();
    auto Words = llvm::bit_cast<std::array<uint64_t, 2>>(P.Shadow);
    Slot = call("enter", Builder.getInt64Ty(),
                {Builder.getInt64(Words[0]), Builder.getInt64(Words[1]),
                 Builder.CreateAddrSpaceCast(&Table, Builder.getPtrTy()),
                 Builder.getInt32(addSites(Sites)),
                 Builder.getInt32(!P.InStep.empty())});
    IsChecked = Builder.CreateIsNotNull(Slot);
    for (AllocaInst *Left : Counters)
      Builder.CreateStore(Builder.getInt32(0), Left);

    moveTo(Body);
    onlyIf(IsChecked);
    uint32_t Start = 0;
    for (auto [Index, Variable] : enumerate(P.Variables)) {
      bool IsDynamic = Variable->isDeclaration();
      uint32_t Bytes =
          IsDynamic
              ? 0
              : Twin.getDataLayout().getTypeAllocSize(Variable->getValueType());
      hook("variable", {Builder.getInt32(Index),
                        Builder.CreatePtrToInt(Variable, Builder.getInt32Ty()),
                        IsDynamic ? compat::readDynamicSharedSize(Builder)
                                  : Builder.getInt32(Bytes),
                        Builder.getInt32(Start),
                        Builder.getInt32(Sites.addObject(
                            describeVariable(*Variable, IsDynamic)))});
      Start += alignTo(Bytes, uint64_t(1) << P.Shadow.GranuleBits);
    }
    Value *Checks = call("start", Builder.getInt32Ty(), Slot);
    for (AllocaInst *Left : Counters)
      Builder.CreateStore(Checks, Left);
  }

  /// The address of \p A in the shared window, or one that lies in no variable.
  Value *sharedAddress(const Access &A) {
    Type *Word = Builder.getInt32Ty();
    Value *Given = A.address();
    auto OfGeneric = [&](Value *Pointer) {
      return Builder.CreateSelect(
          Builder.CreateIntrinsic(Intrinsic::nvvm_isspacep_shared, {}, Pointer),
          Builder.CreatePtrToInt(
              Builder.CreateAddrSpaceCast(
                  Pointer, Builder.getPtrTy(NVPTXAS::ADDRESS_SPACE_SHARED)),
              Word),
          Builder.getInt32(INT32_MAX));
    };
    Value *Address = nullptr;
    if (Given->getType() == Builder.getPtrTy())
      Address = OfGeneric(Given);
    else if (Given->getType()->isPointerTy())
      Address = Builder.CreatePtrToInt(Given, Word);
    else if (!Given->getType()->isIntegerTy(64))
      Address = Builder.CreateZExtOrTrunc(Given, Word);
    else
      Address = Builder.CreateSelect(
          Builder.CreateICmpULE(Given, Builder.getInt64(UINT32_MAX)),
          Builder.CreateTrunc(Given, Word),
          OfGeneric(Builder.CreateIntToPtr(Given, Builder.getPtrTy())));
    return A.Displacement
               ? Builder.CreateAdd(Address,
                                   Builder.getInt32(uint32_t(A.Displacement)))
               : Address;
  }

  Value *bytesOf(const AccessSize &Size) {
    Value *Bytes = Builder.getInt64(Size.Bytes);
    if (Size.Count)
      Bytes = Builder.CreateAdd(
          Bytes, Builder.CreateMul(
                     Builder.CreateZExtOrTrunc(Size.Count, Bytes->getType()),
                     Builder.getInt64(Size.BytesPerCount)));
    return Builder.CreateTrunc(Bytes, Builder.getInt32Ty());
  }

  /// Null unless \p I stores a value of up to 128 bits.
  Value *storedBits(Instruction &I) {
    auto *Store = dyn_cast<StoreInst>(&I);
    Value *Stored = Store ? Store->getValueOperand() : nullptr;
    if (!Stored || Stored->getType()->isAggregateType() ||
        (Stored->getType()->isVectorTy() &&
         Stored->getType()->isPtrOrPtrVectorTy()))
      return nullptr;
    uint64_t Bits = Twin.getDataLayout().getTypeSizeInBits(Stored->getType());
    if (Bits > 128)
      return nullptr;
    return Builder.CreateZExt(
        Builder.CreateFreeze(
            Builder.CreateBitOrPointerCast(Stored, Builder.getIntNTy(Bits))),
        Builder.getInt128Ty());
  }

  void check(size_t Site, Instruction *Before) {
    const ClassifiedAccess &Check = P.Checks[Site];
    const Access &A = Check.A;
    const Budget &Loop = Budgets[Site];
    moveTo(Before);
    Value *Left = Loop.Left
                      ? Builder.CreateLoad(Builder.getInt32Ty(), Loop.Left)
                      : nullptr;
    Value *Happens = Left ? Builder.CreateIsNotNull(Left) : IsChecked;
    if (A.Guard)
      Happens = Builder.CreateAnd(Happens, Builder.CreateIsNotNull(A.Guard));
    // Each lane stands for one line of a matrix.
    Value *Lane = nullptr;
    if (unsigned Lanes = A.Lines > 1 ? A.Lines : A.Lanes;
        Lanes < 32 || A.Lines > 1) {
      Lane = Builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_laneid, {});
      Happens = Builder.CreateAnd(
          Happens, Builder.CreateICmpULT(Lane, Builder.getInt32(Lanes)));
    }
    onlyIf(Happens);

    Value *Address = sharedAddress(A), *Bytes = bytesOf(A.Size);
    if (A.Lines > 1) {
      Value *Line = Builder.getInt32(A.LineBytes);
      Value *Pitch = Builder.CreateUDiv(Builder.CreateSub(Bytes, Line),
                                        Builder.getInt32(A.Lines - 1));
      Address = Builder.CreateAdd(Address, Builder.CreateMul(Lane, Pitch));
      Bytes = Line;
    }
    Value *Stored =
        Check.Is == Role::Write ? storedBits(*A.instruction()) : nullptr;
    Value *Flags =
        Builder.getInt32(Site << RaceAccess::SiteShift | Check.Flags |
                         (Stored ? 0 : uint32_t(RaceAccess::LacksValue)));
    if (Left) {
      Left = Builder.CreateSub(Left, Builder.getInt32(1));
      Builder.CreateStore(Left, Loop.Left);
    }
    if (Loop.HasWrites)
      Flags = Builder.CreateSelect(
          Builder.CreateIsNull(Left),
          Builder.CreateOr(Flags, RaceAccess::EndsBudget), Flags);
    auto Word = [&](unsigned Index) {
      return Stored ? Builder.CreateTrunc(
                          Builder.CreateLShr(Stored, 64 * uint64_t(Index)),
                          Builder.getInt64Ty())
                    : Builder.getInt64(0);
    };
    CallInst *Call =
        Check.Is == Role::Write
            ? hook("write", {Address, Bytes, Flags, Word(0), Word(1)})
            : hook(Check.Is == Role::Read     ? "read"
                   : Check.Is == Role::Update ? "update"
                                              : "poll",
                   {Address, Bytes, Flags});
    // So that the twin's loads are merged as its kernel's are.
    if (Stored || Check.Is == Role::Read)
      Call->setOnlyAccessesInaccessibleMemory();
  }

  Value *objectOf(const Event &E) {
    if (E.Through)
      return call("object", Builder.getInt32Ty(),
                  {Slot, sharedAddress(*E.Through)});
    if (!E.Operand)
      return Builder.getInt32(ABI::SyncObject::Elsewhere);
    return Builder.CreateAnd(
        Builder.CreateZExtOrTrunc(E.Operand, Builder.getInt32Ty()),
        ABI::SyncObject::NumBarriers - 1);
  }

  void note(const Event &E, Instruction *Before) {
    moveTo(Before);
    onlyIf(E.OnSuccess
               ? Builder.CreateAnd(IsChecked, Builder.CreateIsNotNull(E.At))
               : IsChecked);
    switch (E.Kind) {
    case Event::Commit:
      hook("commit");
      break;
    case Event::Wait:
      hook("wait", E.Operand);
      break;
    case Event::Release:
      hook("release", objectOf(E));
      break;
    case Event::BeforeWarp:
      hook("before_warp", E.Operand);
      break;
    case Event::Leave:
      hook("leave");
      break;
    case Event::Barrier:
      hook("barrier");
      break;
    case Event::AfterWarp:
      hook("after_warp");
      break;
    case Event::Acquire:
      hook("acquire", objectOf(E));
      break;
    }
  }

  Function &Twin;
  const Plan &P;
  IRBuilder<> Builder;
  Value *Slot = nullptr, *IsChecked = nullptr;
  /// One for each check. Outside loops, it has no counter.
  SmallVector<Budget> Budgets;
  SmallVector<AllocaInst *> Counters;
};
} // namespace

void races::instrument(Function &Twin, const Plan &P, SiteTable &Sites,
                       GlobalVariable &Table) {
  Instrumenter(Twin, P).run(Sites, Table);
  for (Attribute::AttrKind Kind :
       {Attribute::Memory, Attribute::WillReturn, Attribute::NoSync})
    Twin.removeFnAttr(Kind);
  Twin.setConvergent();
}
