//===- Accesses.cpp - What an access means to other threads ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// CUDA code seldom says which of its accesses synchronise. It spins on a
// volatile flag, unlocks with a plain store after a fence, and looks at a word
// before it updates it atomically. Each of these is taken for what it is meant
// to be.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Origins.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/SyncOps.h"
#include "NVPTX/Target.h"
#include "Races/Races.h"
#include "Support/Markers.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::races;
using ABI::AccessKind;
using ABI::RaceAccess;

static bool isShared(const Value *Pointer) {
  return Pointer->getType()->isPointerTy() &&
         Pointer->getType()->getPointerAddressSpace() ==
             NVPTXAS::ADDRESS_SPACE_SHARED;
}

static bool hasModifier(const Instruction &I,
                        std::initializer_list<StringRef> Modifiers) {
  return any_of(ptxOperationsOf(I), [&](const PTXStatement &S) {
    return any_of(Modifiers, [&](StringRef Each) { return S.has(Each); });
  });
}

static bool mayBeShared(const Access &A, Origins &Sources) {
  Type *T = A.address()->getType();
  if (!T->isPointerTy() && inlinePTXText(*A.instruction()).contains(".shared"))
    return true;
  if (T->isPointerTy() ? T->getPointerAddressSpace() : !T->isIntegerTy(64))
    return isShared(A.address());
  bool MayBe = false;
  SmallPtrSet<Value *, 8> Seen;
  Sources.forEachRoot(A.address(), Seen, [&](Value *Root) {
    MayBe |= isShared(Root) || !is_contained({Origin::Static, Origin::Allocated,
                                              Origin::Launch, Origin::Null},
                                             Sources.classify(Root).Kind);
  });
  return MayBe;
}

/// The instructions whose values, or whose ways, depend on \p Read.
static SmallSetVector<Instruction *, 16> dependentsOf(Instruction &Read) {
  constexpr size_t Most = 256;
  SmallSetVector<Instruction *, 16> Found;
  Found.insert(&Read);
  for (size_t Next = 0; Next < std::min(Found.size(), Most); ++Next)
    for (User *U : Found[Next]->users())
      Found.insert(cast<Instruction>(U));
  return Found;
}

static bool isFence(const Instruction &I) {
  return isa<FenceInst>(I) ||
         any_of(ptxOperationsOf(I), [](const PTXStatement &S) {
           return S.Opcode == "membar" || S.Opcode == "fence";
         });
}

static bool mayDecideBranch(Instruction &Read) {
  return any_of(dependentsOf(Read), [](Instruction *Each) {
    auto *Store = dyn_cast<StoreInst>(Each);
    return Each->isTerminator() ||
           (Store &&
            isa<AllocaInst>(getUnderlyingObject(Store->getPointerOperand())));
  });
}

/// `item[atomicAdd(&next, 1)]`
static bool drawsTicket(Instruction &I) {
  auto *Update = dyn_cast<AtomicRMWInst>(&I);
  return Update && Update->getOperation() == AtomicRMWInst::Add &&
         !match(Update->getValOperand(), m_Zero()) &&
         any_of(dependentsOf(I), IsaPred<GetElementPtrInst>);
}

/// Whether \p A is of the word around the bytes that it is meant for, as for
/// an atomic of fewer than 4.
static bool isOfEnclosingWord(const Access &A) {
  Value *Address = A.address();
  while (isa<CastInst>(Address))
    Address = cast<CastInst>(Address)->getOperand(0);
  std::optional<Rounding> R = matchRounding(Address);
  return R && A.Kind != AccessKind::Write && A.Size.isConstant() &&
         A.Size.Bytes == NextPowerOf2(R->ClearedBits);
}

/// Whether two values are one, or are computed alike from the same values.
static bool areAlike(Value *One, Value *Other) {
  auto *A = dyn_cast<Instruction>(One), *B = dyn_cast<Instruction>(Other);
  return One == Other ||
         (A && B && isa<GetElementPtrInst, CastInst>(A) &&
          A->isSameOperationAs(B) &&
          std::equal(A->op_begin(), A->op_end(), B->op_begin(), areAlike));
}

static bool followsFence(Instruction &Store) {
  // Inlining leaves a chain of blocks between the two.
  constexpr unsigned MostBlocks = 8;
  BasicBlock *Block = Store.getParent();
  for (unsigned Count = 0; Block && Count < MostBlocks;
       ++Count, Block = Block->getSinglePredecessor())
    for (Instruction &I : reverse(*Block)) {
      if (Block == Store.getParent() && !I.comesBefore(&Store))
        continue;
      if (isFence(I))
        return true;
      if (isBarrier(I))
        return false;
    }
  return false;
}

static const Value *objectOf(const ClassifiedAccess &Of) {
  return getUnderlyingObject(Of.A.address(), /*MaxLookup=*/0);
}

static bool mayOverlap(const ClassifiedAccess &One,
                       const ClassifiedAccess &Other) {
  const Value *A = objectOf(One), *B = objectOf(Other);
  if (One.MayBeShared != Other.MayBeShared && isShared(One.MayBeShared ? A : B))
    return false;
  // All declarations of dynamic shared memory overlap.
  auto IsDistinct = [](const Value *V) {
    return isa<GlobalVariable>(V) && !cast<GlobalVariable>(V)->isDeclaration();
  };
  return A == B || !((IsDistinct(A) && isIdentifiedObject(B)) ||
                     (IsDistinct(B) && isIdentifiedObject(A)));
}

/// All that the instruction says by itself.
static ClassifiedAccess classify(const Access &A) {
  Instruction &I = *A.instruction();
  bool Reads = A.Kind == AccessKind::Read;
  ClassifiedAccess Result{A, Reads ? Role::Read : Role::Write};
  SmallVector<PTXStatement, 2> Statements = ptxOperationsOf(I);
  auto Has = [&](StringRef Opcode) {
    return any_of(Statements,
                  [&](const PTXStatement &S) { return S.Opcode == Opcode; });
  };
  bool IsCopy = Has("cp") && A.Kind != AccessKind::Atomic;
  if (A.Kind == AccessKind::Atomic &&
      hasModifier(I, {"test_wait", "try_wait", "test", "try"})) {
    Result.Is = Role::Poll;
    Result.Acquires = true;
  } else if (IsCopy && !Reads) {
    Result.Is = hasModifier(I, {"bulk"}) ? Role::Update : Role::Write;
    Result.Flags = Result.Is == Role::Write ? RaceAccess::Async : 0;
  } else if (!IsCopy &&
             (A.Kind == AccessKind::Atomic || I.isAtomic() ||
              hasModifier(I, {"relaxed", "acquire", "release", "async"}))) {
    Result.Is = Reads ? Role::Poll : Role::Update;
    Result.Releases = !Reads;
    Result.Acquires = !I.use_empty() && !Has("mbarrier");
  } else if (I.isVolatile() || hasModifier(I, {"volatile"})) {
    Result.Flags = RaceAccess::Volatile;
    if (Reads && mayDecideBranch(I)) {
      Result.Is = Role::Poll;
      Result.Acquires = true;
    }
  }
  return Result;
}

namespace {
/// Finds the plain reads that only decide on a write of the same word.
class Peeks {
public:
  explicit Peeks(Function &F) : Dominators(F) {
    for (Instruction &I : instructions(F))
      if (isBarrier(I))
        WithBarrier.insert(I.getParent());
  }

  /// `old = *p; do ... while (atomicCAS(p, old, ...) != old)`, or
  /// `if (v > *p) atomicMax(p, v)`
  bool leadsTo(Instruction &Read, Instruction &Update) const {
    if (!Dominators.dominates(&Read, &Update) || passesBarrier(Read, Update))
      return false;
    return any_of(dependentsOf(Read), [&](Instruction *I) {
      if (I == &Update)
        return describePoll(Update).value_or(Poll()).Kind ==
               Poll::CompareAndSwap;
      return I->isTerminator() && any_of(successors(I), [&](BasicBlock *To) {
               return Dominators.dominates(BasicBlockEdge(I->getParent(), To),
                                           Update.getParent());
             });
    });
  }

  /// `if (!found) found = 1`, or `if (level[v] < 0) level[v] = next`. Threads
  /// that then store different values still race.
  static bool guardsOnly(Instruction &Read, Instruction &Write) {
    auto *Store = dyn_cast<StoreInst>(&Write);
    BasicBlock *Then = Write.getParent(), *If = Then->getSinglePredecessor();
    auto IsOnlyTested = [&] {
      return isa<LoadInst>(Read) &&
             areAlike(getLoadStorePointerOperand(&Read),
                      Store->getPointerOperand()) &&
             all_of(Read.users(), IsaPred<CmpInst>);
    };
    return Store &&
           (isa<Constant>(Store->getValueOperand()) || IsOnlyTested()) && If &&
           Then->getSingleSuccessor() &&
           If->getTerminator()->getNumSuccessors() == 2 &&
           dependentsOf(Read).contains(If->getTerminator()) &&
           Read.getParent() == If &&
           none_of(make_range(Read.getIterator(), If->end()), isBarrier) &&
           none_of(*Then, isBarrier) &&
           Then->getSingleSuccessor()->hasNPredecessorsOrMore(2);
  }

private:
  bool passesBarrier(Instruction &From, Instruction &To) const {
    SmallPtrSet<BasicBlock *, 16> Between = WithBarrier;
    Between.erase(From.getParent());
    Between.erase(To.getParent());
    for (Instruction *I = &From; I && I != &To; I = I->getNextNode())
      if (isBarrier(*I))
        return true;
    for (Instruction *I = &To; I && I != &From; I = I->getPrevNode())
      if (isBarrier(*I))
        return true;
    return !isPotentiallyReachable(&From, &To, &Between);
  }

  DominatorTree Dominators;
  SmallPtrSet<BasicBlock *, 16> WithBarrier;
};
} // namespace

std::vector<ClassifiedAccess> races::classifyAccesses(Function &F) {
  Origins Sources(F);
  std::vector<ClassifiedAccess> All;
  // Code that hands data over by a counter has one of these.
  bool MayHandOver = any_of(instructions(F), [](Instruction &I) {
    return I.isVolatile() || isFence(I);
  });
  for (Instruction &I : instructions(F))
    for (const Access &A : describeAccesses(I).Known)
      if (!isInternal(I) && !isAccessMarker(I) &&
          !isa<AllocaInst>(getUnderlyingObject(A.address()))) {
        ClassifiedAccess &New = All.emplace_back(classify(A));
        New.MayBeShared = mayBeShared(A, Sources);
        New.Acquires &= MayHandOver || !drawsTicket(I);
        if (isOfEnclosingWord(A))
          New.Is = Role::Unchecked;
      }

  SmallVector<ClassifiedAccess> Acquiring(
      make_filter_range(All, std::mem_fn(&ClassifiedAccess::Acquires)));
  for (ClassifiedAccess &Each : All)
    if (Each.Is == Role::Write && !(Each.Flags & RaceAccess::Async) &&
        any_of(Acquiring,
               [&](const ClassifiedAccess &Other) {
                 return mayOverlap(Each, Other);
               }) &&
        (Each.Flags & RaceAccess::Volatile ||
         followsFence(*Each.A.instruction()))) {
      Each.Is = Role::Update;
      Each.Releases = true;
    }
  erase_if(All, [](const ClassifiedAccess &Each) {
    return !Each.MayBeShared && !Each.Releases && !Each.Acquires;
  });

  DenseMap<const Value *, SmallVector<const ClassifiedAccess *>> Writers;
  for (const ClassifiedAccess &Each : All)
    if (Each.A.Kind != AccessKind::Read)
      Writers[objectOf(Each)].push_back(&Each);
  Peeks Idioms(F);
  for (ClassifiedAccess &Each : All) {
    if (Each.Is != Role::Read)
      continue;
    Instruction &Read = *Each.A.instruction();
    for (const ClassifiedAccess *Writer : Writers[objectOf(Each)]) {
      Instruction &Write = *Writer->A.instruction();
      if (isAtomicUpdate(Write) && Idioms.leadsTo(Read, Write))
        Each.Is = Role::Poll;
      else if (Peeks::guardsOnly(Read, Write))
        Each.Is = Role::Unchecked;
    }
  }
  return All;
}
