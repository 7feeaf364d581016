//===- Cleanup.cpp - Simplifying a copy without reshaping it --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// These steps take away what a front end adds to a function and keep every
// branch that its source has. They are for scratch copies only: what they
// leave has the uniformity and the accesses of the original, and not always its
// meaning.
//
//===----------------------------------------------------------------------===//

#include "Flatten/FlatModule.h"
#include "NVPTX/SyncOps.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/LazyValueInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Transforms/Scalar/CorrelatedValuePropagation.h"
#include "llvm/Transforms/Scalar/SCCP.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/Mem2Reg.h"
#include "llvm/Transforms/Utils/UnrollLoop.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;

template <typename PassT> static void run(PassT Pass, Function &F) {
  FunctionAnalysisManager Analyses;
  Analyses.registerPass([] { return AssumptionAnalysis(); });
  Analyses.registerPass([] { return DominatorTreeAnalysis(); });
  Analyses.registerPass([] { return LazyValueAnalysis(); });
  Analyses.registerPass([] { return LoopAnalysis(); });
  Analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  Analyses.registerPass([] { return TargetIRAnalysis(); });
  Analyses.registerPass([] { return TargetLibraryAnalysis(); });
  Pass.run(F, Analyses);
}

static bool hasStackSlots(const Function &F) {
  return any_of(F.getEntryBlock(), IsaPred<AllocaInst>);
}

/// Whether \p Block, reached with a known value in \p Slot, can be copied into
/// the path that stored it.
static bool canThreadThrough(BasicBlock &Block, const Value &Slot,
                             InstructionFilter MaySync) {
  return none_of(Block, [&](Instruction &I) {
    auto *Store = dyn_cast<StoreInst>(&I);
    return isa<PHINode>(I) || I.isUsedOutsideOfBlock(&Block) || MaySync(I) ||
           (Store && Store->getPointerOperand() == &Slot);
  });
}

/// clang leaves a scope through code that `break`, `continue` and `return`
/// share, having stored where to go next, and so makes each depend on the
/// conditions of the others. This gives the path after \p Store its own copy.
static void threadScopeExit(StoreInst &Store, InstructionFilter MaySync) {
  constexpr unsigned MaxScopes = 32;
  auto *Choice = dyn_cast<ConstantInt>(Store.getValueOperand());
  auto *Jump = dyn_cast<BranchInst>(Store.getNextNode());
  Value *Slot = Store.getPointerOperand();
  if (!Choice || !Jump || Jump->isConditional() || !isa<AllocaInst>(Slot) ||
      !all_of(Slot->users(), [&](User *U) {
        if (auto *Other = dyn_cast<StoreInst>(U))
          return isa<ConstantInt>(Other->getValueOperand());
        return isa<LoadInst>(U) && U->getType() == Choice->getType() &&
               U->hasOneUser() && isa<SwitchInst>(U->user_back());
      }))
    return;

  SmallVector<BasicBlock *, 4> Path;
  size_t Length = 0;
  BasicBlock *Block = Jump->getSuccessor(0), *Target = nullptr;
  while (Block && Path.size() < MaxScopes && !is_contained(Path, Block) &&
         Block != Jump->getParent() &&
         canThreadThrough(*Block, *Slot, MaySync)) {
    Path.push_back(Block);
    auto *Switch = dyn_cast<SwitchInst>(Block->getTerminator());
    if (!Switch || getLoadStorePointerOperand(Switch->getCondition()) != Slot) {
      Block = Block->getSingleSuccessor();
      continue;
    }
    Block = Switch->findCaseValue(Choice)->getCaseSuccessor();
    if (Block->phis().empty()) {
      Target = Block;
      Length = Path.size();
    }
  }
  if (!Target)
    return;

  ValueToValueMapTy Copies;
  for (BasicBlock *Shared : ArrayRef(Path).take_front(Length))
    for (Instruction &I : drop_end(*Shared)) {
      if (getLoadStorePointerOperand(&I) == Slot)
        continue;
      Instruction *Copy = I.clone();
      Copy->insertBefore(Jump->getIterator());
      Copies[&I] = Copy;
      RemapInstruction(Copy, Copies,
                       RF_IgnoreMissingLocals | RF_NoModuleLevelChanges);
    }
  Jump->setSuccessor(0, Target);
}

void ptxguard::normalizeCopy(Function &F, InstructionFilter MaySync) {
  for (BasicBlock &Block : F) {
    auto End = find_if(Block, [](Instruction &I) {
      return abortsKernel(I) || exitsThread(I) == ThreadExit::Always;
    });
    if (End != Block.end() && !End->isTerminator())
      changeToUnreachable(End->getNextNode());
  }
  EliminateUnreachableBlocks(F);
  for (BasicBlock &Block : F)
    if (auto *Store = dyn_cast_if_present<StoreInst>(
            Block.getTerminator()->getPrevNode()))
      threadScopeExit(*Store, MaySync);
  EliminateUnreachableBlocks(F);
  if (hasStackSlots(F))
    run(PromotePass(), F);
}

/// The value from which the bits \p Wanted of \p Word come, if it is just
/// those.
static Value *findPackedField(Value *Word, APInt Wanted, Type *T,
                              const SimplifyQuery &Query) {
  constexpr unsigned MaxSteps = 32;
  auto IsClear = [&](Value *V) { return MaskedValueIsZero(V, Wanted, Query); };
  for (unsigned Step = 0; Step < MaxSteps; ++Step) {
    Value *A = nullptr, *B = nullptr;
    const APInt *C = nullptr;
    if (Word->getType() == T && Wanted.isAllOnes())
      return Word;

    if (match(Word, m_CombineOr(m_ZExt(m_Value(A)), m_Trunc(m_Value(A)))) &&
        Wanted.getActiveBits() <= A->getType()->getIntegerBitWidth())
      Wanted = Wanted.zextOrTrunc(A->getType()->getIntegerBitWidth());
    else if (match(Word, m_Shl(m_Value(A), m_APInt(C))) &&
             C->ule(Wanted.countr_zero()))
      Wanted.lshrInPlace(*C);
    else if (match(Word, m_LShr(m_Value(A), m_APInt(C))) &&
             C->ule(Wanted.countl_zero()))
      Wanted <<= *C;
    else if (match(Word, m_Or(m_Value(A), m_Value(B))) &&
             (IsClear(A) || IsClear(B)))
      A = IsClear(A) ? B : A;
    else if (!match(Word, m_And(m_Value(A), m_APInt(C))) ||
             !Wanted.isSubsetOf(*C))
      break;
    Word = A;
  }
  KnownBits Field = computeKnownBits(Word, Query)
                        .extractBits(Wanted.popcount(), Wanted.countr_zero());
  return Field.isConstant() ? ConstantInt::get(T, Field.getConstant())
                            : nullptr;
}

/// A struct that is copied travels as an aggregate or as a wide integer. Each
/// field is taken out again, so that it does not vary with its neighbours.
static Value *simplifyOrUnpack(Instruction &I, const SimplifyQuery &Query) {
  if (Value *Simpler = simplifyInstruction(&I, Query))
    return Simpler;
  if (auto *Field = dyn_cast<ExtractValueInst>(&I))
    return FindInsertedValue(Field->getAggregateOperand(), Field->getIndices());
  if (!isa<TruncInst>(I) || !I.getType()->isIntegerTy())
    return nullptr;
  Value *Word = I.getOperand(0);
  return findPackedField(
      Word,
      APInt::getLowBitsSet(Word->getType()->getIntegerBitWidth(),
                           I.getType()->getIntegerBitWidth()),
      I.getType(), Query);
}

/// Returns whether a branch was folded.
static bool foldConstants(Function &F) {
  SimplifyQuery Query(F.getDataLayout());
  bool FoldedBranch = false;
  ReversePostOrderTraversal<Function *> Order(&F);
  for (BasicBlock *Block : Order)
    for (Instruction &I : *Block)
      if (!I.use_empty())
        if (Value *Simpler = simplifyOrUnpack(I, Query))
          I.replaceAllUsesWith(Simpler);
  for (BasicBlock *Block : reverse(Order))
    for (Instruction &I : make_early_inc_range(reverse(*Block)))
      if (isInstructionTriviallyDead(&I))
        I.eraseFromParent();
  for (BasicBlock &Block : F)
    FoldedBranch |= ConstantFoldTerminator(&Block);
  EliminateUnreachableBlocks(F);
  return FoldedBranch;
}

void ptxguard::simplifyCopy(Function &F) {
  constexpr unsigned MaxRounds = 4;
  EliminateUnreachableBlocks(F);
  if (hasStackSlots(F))
    run(SROAPass(SROAOptions::PreserveCFG), F);
  for (unsigned Round = 0; Round < MaxRounds && foldConstants(F); ++Round)
    ;
  for (BasicBlock &Block : make_early_inc_range(F))
    MergeBlockIntoPredecessor(&Block);
}

void ptxguard::removeDeadPaths(Function &F) {
  run(SCCPPass(), F);
  run(CorrelatedValuePropagationPass(), F);
  simplifyCopy(F);
}

static bool onlyComputes(const Loop *L) {
  return L->isInnermost() && all_of(L->blocks(), [](const BasicBlock *Block) {
           return none_of(*Block, [](const Instruction &I) {
             return I.mayReadOrWriteMemory() || isa<CallBase>(I);
           });
         });
}

void ptxguard::unrollArithmetic(Function &F) {
  constexpr unsigned MaxTrips = 8;
  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  SmallVector<Loop *, 4> Chosen = Loops.getLoopsInPreorder();
  erase_if(Chosen, std::not_fn(onlyComputes));
  if (Chosen.empty())
    return;

  TargetLibraryInfoImpl NoLibrary(F.getParent()->getTargetTriple());
  TargetLibraryInfo Library(NoLibrary);
  TargetTransformInfo Target(F.getDataLayout());
  AssumptionCache Assumptions(F);
  bool Changed = false;
  for (Loop *L : Chosen) {
    ScalarEvolution Evolution(F, Library, Assumptions, Dominators, Loops);
    simplifyLoop(L, &Dominators, &Loops, &Evolution, &Assumptions, nullptr,
                 /*PreserveLCSSA=*/false);
    UnrollLoopOptions Whole{};
    Whole.Count = Evolution.getSmallConstantTripCount(L);
    if (!Whole.Count || Whole.Count > MaxTrips)
      continue;
    formLCSSA(*L, Dominators, &Loops, &Evolution);
    UnrollLoop(L, Whole, &Loops, &Evolution, &Dominators, &Assumptions, &Target,
               /*ORE=*/nullptr, /*PreserveLCSSA=*/false);
    Changed = true;
  }
  if (Changed)
    simplifyCopy(F);
}

using BlockSet = df_iterator_default_set<BasicBlock *, 32>;

static void addBlocksLeadingTo(BasicBlock &Block, BlockSet &Set) {
  for ([[maybe_unused]] BasicBlock *Added :
       inverse_depth_first_ext(&Block, Set))
    ;
}

/// A trap ends the kernel and leaves nobody waiting, so a branch to one parts
/// no threads. What the branch tested is kept as an assumption.
static void pruneAborts(Function &F, InstructionFilter MaySync) {
  BlockSet Live;
  for (BasicBlock &Block : F)
    if (any_of(Block, [&](Instruction &I) {
          return isa<ReturnInst>(I) || exitsThread(I) == ThreadExit::Always ||
                 MaySync(I);
        }))
      addBlocksLeadingTo(Block, Live);

  for (BasicBlock &Block : F) {
    Instruction *End = Block.getTerminator();
    auto IsLive = [&](BasicBlock *Next) { return Live.contains(Next); };
    auto Survivor = find_if(successors(End), IsLive);
    if (!isa<BranchInst, SwitchInst>(End) || Survivor == succ_end(End))
      continue;
    BasicBlock *Kept = *Survivor;
    for (unsigned Index = 0; Index < End->getNumSuccessors(); ++Index) {
      if (IsLive(End->getSuccessor(Index)))
        continue;
      if (auto *Branch = dyn_cast<BranchInst>(End)) {
        IRBuilder<> Builder(Branch);
        Value *Condition = Branch->getCondition();
        Builder.CreateAssumption(Index ? Condition
                                       : Builder.CreateNot(Condition));
      }
      End->getSuccessor(Index)->removePredecessor(&Block);
      End->setSuccessor(Index, Kept);
      for (PHINode &Phi : Kept->phis())
        Phi.addIncoming(Phi.getIncomingValueForBlock(&Block), &Block);
    }
  }
}

/// Post-dominance gives an endless loop an exit at an arbitrary block, which
/// may be one that few threads reach. Every thread passes the header.
static void giveLoopsExits(Function &F) {
  BlockSet Ends;
  for (BasicBlock &Block : F)
    if (succ_empty(&Block))
      addBlocksLeadingTo(Block, Ends);
  if (Ends.size() == F.size())
    return;

  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  for (Loop *L : Loops) {
    if (!L->hasNoExitBlocks())
      continue;
    BasicBlock *Header = L->getHeader();
    IRBuilder<> Builder(Header, Header->getFirstInsertionPt());
    SplitBlockAndInsertIfThen(
        Builder.CreateFreeze(PoisonValue::get(Builder.getInt1Ty())),
        Builder.GetInsertPoint(), /*Unreachable=*/true);
  }
}

/// Whether the memory at \p Pointer is stored to through it.
static bool isStoredTo(const Value &Pointer) {
  return any_of(Pointer.users(), [&](const User *U) {
    if (auto *Fill = dyn_cast<MemIntrinsic>(U))
      return Fill->getRawDest() == &Pointer;
    if (auto *Store = dyn_cast<StoreInst>(U))
      return Store->getPointerOperand() == &Pointer;
    return isa<GetElementPtrInst>(U) && isStoredTo(*U);
  });
}

/// Gives a stack slot to each struct that changes as \p F runs, such as an
/// array's descriptor that is swapped with another. SROA then makes a value of
/// each field.
static void exposeChangingStructs(Function &F) {
  IRBuilder<> Builder(&F.getEntryBlock(), F.getEntryBlock().begin());
  for (Argument &Parameter : F.args()) {
    if (!Parameter.hasByValAttr() || !isStoredTo(Parameter))
      continue;
    Value *Slot =
        Builder.CreateAlloca(Parameter.getParamByValType(),
                             Parameter.getType()->getPointerAddressSpace());
    Parameter.replaceAllUsesWith(Slot);
    Builder.CreateMemCpy(
        Slot, {}, &Parameter, {},
        Parameter.getPassPointeeByValueCopySize(F.getDataLayout()));
  }
  for (BasicBlock &Block : F)
    for (PHINode &Phi : make_early_inc_range(Block.phis()))
      if (Phi.getType()->isAggregateType())
        DemotePHIToStack(&Phi);
}

/// A front end may say that a parameter is a product, as a stride is of the
/// extents within it: "ptxguard-product"="8,1,2" stands for 8 times the
/// parameters that come one and two before it.
static void substituteProducts(Function &F) {
  IRBuilder<> Builder(&F.getEntryBlock(), F.getEntryBlock().begin());
  for (Argument &Parameter : F.args()) {
    Attribute Stated = F.getAttributes().getParamAttr(Parameter.getArgNo(),
                                                      "ptxguard-product");
    Type *T = Parameter.getType();
    if (!Stated.isValid() || !T->isIntegerTy(64))
      continue;
    Value *Product = nullptr;
    for (StringRef Text : split(Stated.getValueAsString(), ',')) {
      unsigned N = 0;
      if (Text.getAsInteger(10, N) ||
          (Product && (!N || N > Parameter.getArgNo() ||
                       F.getArg(Parameter.getArgNo() - N)->getType() != T))) {
        Product = nullptr;
        break;
      }
      Product = Product ? Builder.CreateMul(F.getArg(Parameter.getArgNo() - N),
                                            Product)
                        : Builder.getInt64(N);
    }
    if (Product)
      Parameter.replaceAllUsesWith(Product);
  }
}

void ptxguard::finishCopy(Function &F, InstructionFilter MaySync) {
  // SCCP sends the cases that it rules out to `unreachable`, so it goes first.
  run(SCCPPass(), F);
  pruneAborts(F, MaySync);
  substituteProducts(F);
  exposeChangingStructs(F);
  simplifyCopy(F);
  giveLoopsExits(F);

  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  for (Loop *L : Loops)
    formLCSSARecursively(*L, Dominators, &Loops, /*SE=*/nullptr);
}
