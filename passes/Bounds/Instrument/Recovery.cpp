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
#include "Bounds/Preserve/Preserve.h"
#include "Bounds/Report/SiteTable.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/SyncOps.h"
#include "Support/Markers.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;
using namespace llvm::PatternMatch;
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

/// Inline PTX may use one operand for several accesses, or as data too.
static bool hasOwnAddress(const Access &A) {
  auto *Call = dyn_cast<CallBase>(A.instruction());
  unsigned Uses = 0;
  for (const PTXStatement &S : inlinePTXOf(*A.instruction()))
    for (StringRef Operand : S.Operands)
      Uses += inlinePTXArgument(*Call,
                                Operand.trim("[] ").split('+').first.trim()) ==
              A.Address;
  return Uses <= 1;
}

static bool canRedirect(const BoundedAccess &C) {
  const Access &A = C.A;
  Instruction &I = *A.instruction();
  auto *Address = dyn_cast<PointerType>(A.address()->getType());
  // Code may rely on a loaded pointer or range, which a zero would break.
  return Address &&
         Address->getAddressSpace() <= NVPTXAS::ADDRESS_SPACE_GLOBAL &&
         !isWitness(I) && !isAccessMarker(I) && !A.MeantByte && !A.WordBytes &&
         !I.hasMetadata(LLVMContext::MD_range) &&
         !I.getType()->isPtrOrPtrVectorTy() && A.Size.isConstant() &&
         A.Size.Bytes <= HarmlessBytes && A.Alignment <= HarmlessBytes &&
         hasOwnAddress(A);
}

/// Whether \p V is computed from the launch alone.
static bool isFromLaunch(Value *V, unsigned Depth = 0) {
  auto *I = dyn_cast<Instruction>(V);
  return !I ||
         (Depth < 8 && !isa<PHINode>(I) && !I->mayReadOrWriteMemory() &&
          all_of(
              I->operands(),
              [&](Value *Part) { return isFromLaunch(Part, Depth + 1); }));
}

/// Whether \p Condition stops being \p Truth after some iterations of \p L,
/// whatever the loop or earlier code has read.
static bool runsOut(Value *Condition, bool Truth, const Loop &L,
                    ScalarEvolution &SE) {
  Value *A = nullptr, *B = nullptr;
  if (Truth ? match(Condition, m_LogicalAnd(m_Value(A), m_Value(B)))
            : match(Condition, m_LogicalOr(m_Value(A), m_Value(B))))
    return runsOut(A, Truth, L, SE) || runsOut(B, Truth, L, SE);
  if (!match(Condition, m_ICmp(m_Value(A), m_Value(B))))
    return false;
  if (L.isLoopInvariant(A))
    std::swap(A, B);
  const auto *Counter = dyn_cast<SCEVAddRecExpr>(SE.getSCEV(A));
  return Counter && Counter->getLoop() == &L && Counter->isAffine() &&
         L.isLoopInvariant(B) &&
         (cast<ICmpInst>(Condition)->isRelational() ||
          !isa<SCEVCouldNotCompute>(SE.getSymbolicMaxBackedgeTakenCount(&L))) &&
         !SCEVExprContains(Counter->getStepRecurrence(SE),
                           [](const SCEV *Part) {
                             const auto *Leaf = dyn_cast<SCEVUnknown>(Part);
                             return Leaf && !isFromLaunch(Leaf->getValue());
                           });
}

static bool isCounted(const Loop &L, const FunctionAnalyses &Analyses) {
  SmallVector<BasicBlock *> Exiting, Latches;
  L.getExitingBlocks(Exiting);
  L.getLoopLatches(Latches);
  return any_of(Exiting, [&](BasicBlock *Block) {
    auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
    return Branch &&
           all_of(Latches,
                  [&](BasicBlock *Latch) {
                    return Analyses.DT.dominates(Block, Latch);
                  }) &&
           runsOut(Branch->getCondition(), L.contains(Branch->getSuccessor(0)),
                   L, Analyses.SE);
  });
}

bool bounds::canRecover(Function &F, ArrayRef<BoundedAccess> Accesses,
                        const FunctionAnalyses &Analyses) {
  // The address space of inline PTX may be narrower than its operand's.
  Origins Sources(F);
  auto IsGlobal = [&](const BoundedAccess &C) {
    Roots All = Sources.rootsOf(C.A.address());
    return C.A.address()->getType()->getPointerAddressSpace() ==
               NVPTXAS::ADDRESS_SPACE_GLOBAL ||
           !isa<CallInst>(C.A.instruction()) ||
           All.Kinds == 1 << Origin::Launch;
  };
  ReversePostOrderTraversal<Function *> Order(&F);
  return all_of(Accesses, canRedirect) && all_of(Accesses, IsGlobal) &&
         !findMarkedLease(F) &&
         !containsIrreducibleCFG<BasicBlock *>(Order, Analyses.Loops);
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

namespace {
class RecoveryEmitter {
public:
  RecoveryEmitter(Function &F, FaultPolicy Policy, SiteTable &Sites,
                  Value *TableVersion)
      : F(F), Policy(Policy), Sites(Sites), TableVersion(TableVersion),
        Builder(&F.getEntryBlock(), F.getEntryBlock().begin()) {
    IsKept = Builder.CreateAlloca(Builder.getInt1Ty());
    Patience = Builder.CreateAlloca(Builder.getInt32Ty());
    for (unsigned Bits : {32, 32, 64, 64})
      Kept.push_back(Builder.CreateAlloca(Builder.getIntNTy(Bits)));
    Builder.SetInsertPointPastAllocas(&F);
    Builder.CreateStore(Builder.getFalse(), IsKept);
    Builder.CreateStore(Builder.getInt32(MostIterations), Patience);
  }

  void check(const BoundedAccess &C) {
    const Access &A = C.A;
    Builder.SetInsertPoint(A.instruction());
    Value *Offset =
        Builder.CreateAdd(C.Bounds.Offset, Builder.getInt64(A.Displacement));
    Value *Size = C.Bounds.Size;
    Value *IsBad = emitIsBad(A, Offset, Size);
    if (C.Bounds.Anchor) {
      std::tie(Offset, Size) = confirm(C, IsBad, Offset);
      IsBad = emitIsBad(A, Offset, Size);
    }
    redirect(A, IsBad);

    Value *WasKept = Builder.CreateLoad(Builder.getInt1Ty(), IsKept);
    // Until there is a fault, what is kept does not matter.
    Value *Parts[] = {Builder.getInt32(addSite(A)), C.Bounds.Object, Offset,
                      Size};
    for (auto [Slot, Part] : zip_equal(Kept, Parts))
      Builder.CreateStore(Builder.CreateSelect(WasKept, load(Slot), Part),
                          Slot);
    Builder.CreateStore(Builder.CreateOr(WasKept, IsBad), IsKept);
  }

  void reportBefore(Instruction &End) {
    Builder.SetInsertPoint(&End);
    Builder.SetInsertPoint(branchIf(load(IsKept)));
    emitRecoveredFault(Builder,
                       to_vector(map_range(Kept, [&](AllocaInst *Slot) {
                         return load(Slot);
                       })));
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
    Parts.push_back(Builder.getInt64(0));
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

  SmallVector<Value *> loadKept() {
    return SmallVector<Value *>(
        map_range(Kept, [&](AllocaInst *Slot) { return load(Slot); }));
  }

  /// Returns the end of a cold block that runs if \p Condition holds.
  Instruction *branchIf(Value *Condition, bool Ends = false) {
    return SplitBlockAndInsertIfThen(
        Condition, Builder.GetInsertPoint(), Ends,
        MDBuilder(F.getContext()).createUnlikelyBranchWeights());
  }

  Value *emitIsBad(const Access &A, Value *Offset, Value *Size) {
    Value *Limit = Builder.CreateBinaryIntrinsic(
        Intrinsic::usub_sat, Size, Builder.getInt64(A.Size.Bytes - 1));
    // The address of a masked access may be poison.
    Value *IsOutside =
        Builder.CreateFreeze(Builder.CreateICmpUGE(Offset, Limit));
    return A.Guard
               ? Builder.CreateAnd(Builder.CreateIsNotNull(A.Guard), IsOutside)
               : IsOutside;
  }

  /// Bounds from the table may be stale. Returns the true offset and size.
  std::pair<Value *, Value *> confirm(const BoundedAccess &C, Value *IsBad,
                                      Value *Offset) {
    BasicBlock *Head = Builder.GetInsertBlock();
    Instruction *Cold = branchIf(IsBad);
    Builder.SetInsertPoint(Cold);
    Value *Address = Builder.CreateAdd(
        Builder.CreateBitOrPointerCast(C.Bounds.Anchor, Builder.getInt64Ty()),
        Builder.CreateSub(Offset, C.Bounds.AnchorOffset));
    auto [TrueOffset, TrueSize] =
        emitConfirm(Builder, TableVersion, Address, Offset, C.Bounds.Size);
    Builder.SetInsertPoint(C.A.instruction());
    auto Either = [&](Value *Stale, Value *Confirmed) {
      PHINode *Phi = Builder.CreatePHI(Stale->getType(), 2);
      Phi->addIncoming(Stale, Head);
      Phi->addIncoming(Confirmed, Cold->getParent());
      return Phi;
    };
    return {Either(Offset, TrueOffset), Either(C.Bounds.Size, TrueSize)};
  }

  void redirect(const Access &A, Value *IsBad) {
    int64_t Added = 0;
    for (const Access &Own : describeAccesses(*A.instruction()).Known)
      if (Own.Address == A.Address)
        Added = Own.Displacement;
    Value *Harmless = Builder.CreateAddrSpaceCast(
        Builder.CreatePtrAdd(harmlessAddress(*F.getParent(), A.Kind),
                             Builder.getInt64(-Added)),
        A.address()->getType());
    A.Address->set(Builder.CreateSelect(IsBad, Harmless, A.address()));
  }

  /// The record after it is for a thread that has to be stopped.
  uint32_t addSite(const Access &A) {
    ABI::SiteRecord Site = Sites.describe(A, /*MayPrint=*/false);
    Site.CanStopAlone = true;
    Site.Rank = std::min<unsigned>(NumSites++, UINT8_MAX);
    ABI::SiteRecord Both[] = {Site, Site};
    Both[1].CanStopAlone = Policy.CanStopAlone;
    return Sites.addSites(Both);
  }

  Function &F;
  FaultPolicy Policy;
  SiteTable &Sites;
  Value *TableVersion;
  IRBuilder<> Builder;
  AllocaInst *IsKept, *Patience;
  /// The site, object, offset and size of the thread's first fault.
  SmallVector<AllocaInst *, 5> Kept;
  unsigned NumSites = 0;
};
} // namespace

void bounds::emitRecovery(Function &F, ArrayRef<BoundedAccess> Accesses,
                          const FunctionAnalyses &Analyses, FaultPolicy Policy,
                          SiteTable &Sites, Value *TableVersion) {
  SmallVector<Instruction *> Repeated;
  for (Loop *L : Analyses.Loops.getLoopsInPreorder())
    if (!isCounted(*L, Analyses))
      Repeated.push_back(&*L->getHeader()->getFirstInsertionPt());
  SmallVector<Instruction *> Ends;
  for (Instruction &I : instructions(F))
    if (mayEnd(I))
      Ends.push_back(&I);
  RecoveryEmitter Emitter(F, Policy, Sites, TableVersion);
  for (Instruction *Start : Repeated)
    Emitter.limitIterationsAt(*Start);
  for (const BoundedAccess &C : Accesses)
    Emitter.check(C);
  for (Instruction *End : Ends)
    Emitter.reportBefore(*End);
  Emitter.finish();
}
