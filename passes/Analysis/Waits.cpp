//===- Waits.cpp - Whether threads wait for each other --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Waits.h"
#include "Analysis/CallTree.h"
#include "Analysis/ControlFlow.h"
#include "NVPTX/Target.h"
#include "Support/Markers.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetOperations.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CycleInfo.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;

/// A poll of the user's whose result counts. The pool's own end before a thread
/// makes any access.
static std::optional<Poll> pollOf(Instruction &I) {
  if (isInternal(I) || (I.use_empty() && !I.getType()->isVoidTy()))
    return std::nullopt;
  auto *Call = dyn_cast<CallBase>(&I);
  // A function of another file may poll, but those of libdevice only compute.
  if (Function *Callee = Call ? namedCallee(*Call) : nullptr;
      Callee && Callee->isDeclaration() && !Callee->isIntrinsic() &&
      !isSystemCall(*Callee) && !Callee->getName().starts_with("__nv_") &&
      I.mayReadFromMemory())
    return Poll();
  std::optional<Poll> P = describePoll(I);
  if (P && P->Address && isa<AllocaInst>(getUnderlyingObject(P->Address)))
    return std::nullopt;
  return P;
}

/// Whether \p V is a scalar variable of unoptimised code.
static bool isSlot(const Value *V) {
  auto *Alloca = dyn_cast_if_present<AllocaInst>(V);
  return Alloca && isAllocaPromotable(Alloca);
}

/// What \p I may access. Null stands for any object but a slot.
static SmallVector<const Value *, 2> objectsOf(Instruction &I) {
  SmallVector<const Value *, 2> Objects;
  if (auto *Call = dyn_cast<CallBase>(&I);
      Call && !Call->isInlineAsm() && !Call->getIntrinsicID())
    return {nullptr};
  for (Value *Operand : drop_begin(I.operands(), isa<StoreInst>(I)))
    if (Operand->getType()->isPointerTy() &&
        !isa<Function, InlineAsm>(Operand)) {
      const Value *Object = getUnderlyingObject(Operand);
      Objects.push_back(
          isa<AllocaInst, Argument, GlobalVariable>(Object) ? Object : nullptr);
    }
  return Objects;
}

namespace {
/// For each call, its callees that poll, themselves or in their own callees.
using PollingCallees = DenseMap<Instruction *, SmallVector<Function *, 1>>;

/// The blocks of a loop, and those of the callees in which it polls.
class LoopBody {
public:
  LoopBody(ArrayRef<BasicBlock *> Own, const ControlFlow &Flow,
           const PollingCallees &Callees)
      : F(*Own.front()->getParent()), Flow(Flow), Callees(Callees),
        Blocks(from_range, Own) {
    for (size_t Next = 0; Next < Blocks.size(); ++Next)
      for (Instruction &I : *Blocks[Next]) {
        if (std::optional<Poll> P = pollOf(I))
          Polls[&I] = *P;
        if (Next < Own.size() && I.mayWriteToMemory())
          for (const Value *Object : objectsOf(I))
            Writers[Object].push_back(&I);
        for (Function *Callee : Callees.lookup(&I)) {
          Calls[Callee].push_back(&I);
          Blocks.insert_range(make_pointer_range(*Callee));
        }
      }
  }

  /// The widest wait among the polls on which one of \p Decisions depends.
  Wait waitFor(ArrayRef<Instruction *> Decisions) const {
    SmallVector<Instruction *> Reads;
    SetVector<Instruction *> Slice(from_range, Decisions);
    auto Add = [&](Value *V) {
      if (auto *I = dyn_cast<Instruction>(V); I && contains(I))
        Slice.insert(I);
    };
    for (size_t Next = 0; Next < Slice.size() && !Polls.empty(); ++Next) {
      Instruction &I = *Slice[Next];
      // Unoptimised, an atomic whose result is dropped is a call that returns
      // it.
      if (I.use_empty() && Callees.contains(&I) && isAlways(&I, [&](Value *V) {
            return Polls.contains(dyn_cast<Instruction>(V));
          }))
        continue;
      if (Polls.contains(&I))
        Reads.push_back(&I);
      for (Function *Callee : Callees.lookup(&I))
        Slice.insert_range(make_pointer_range(instructions(Callee)));
      if (I.getFunction() != &F)
        continue;
      for_each(I.operands(), Add);
      for (BasicBlock *Branch : Flow.controllers(I.getParent()))
        Add(Branch->getTerminator());
      if (auto *Phi = dyn_cast<PHINode>(&I))
        for (BasicBlock *From : Phi->blocks())
          Add(From->getTerminator());
      if (I.mayReadFromMemory())
        for (const Value *Read : objectsOf(I))
          for (const auto &[Written, By] : Writers)
            if (Read == Written ||
                (!(Read && Written) && !isSlot(Read) && !isSlot(Written)))
              Slice.insert_range(By);
    }
    Wait Widest = Wait::None;
    for (Instruction *Read : Reads)
      if (!drawsTickets(*Read, Slice.getArrayRef()))
        Widest = std::max(Widest, waitOf(Polls.lookup(Read)));
    return Widest;
  }

  /// Whether each iteration of \p Loop tries to replace the value that it last
  /// saw, and is the last if that succeeds.
  bool isLockFree(const Cycle &Loop) const {
    auto AlwaysRuns = [&](Instruction *I) {
      while (I->getFunction() != &F && Calls.at(I->getFunction()).size() == 1)
        I = Calls.at(I->getFunction()).front();
      return I->getFunction() == &F &&
             all_of(predecessors(Loop.getHeader()), [&](BasicBlock *From) {
               return !Loop.contains(From) ||
                      Flow.Dominators.dominates(I->getParent(), From);
             });
    };
    for (const auto &[Swap, P] : Polls) {
      if (P.Kind != Poll::CompareAndSwap || !Loop.isReducible() ||
          !AlwaysRuns(Swap) || !isLastSeen(P.Operand, *Swap))
        continue;
      for (BasicBlock *Block : Loop.blocks())
        if (auto *Branch = dyn_cast<BranchInst>(Block->getTerminator());
            Branch && Branch->isConditional() && AlwaysRuns(Branch))
          for (bool Truth : {true, false})
            if (!Loop.contains(Branch->getSuccessor(!Truth)) &&
                (holdsOnSuccess(Branch->getCondition(), Truth, *Swap) ||
                 holdsOnceStored(Branch->getCondition(), Truth, *Swap)))
              return true;
    }
    return false;
  }

private:
  bool contains(Instruction *I) const {
    return Blocks.contains(I->getParent());
  }

  /// The values that \p V is a copy of, once the loop has gone round.
  SmallVector<Value *> copiedFrom(Value *V) const {
    SmallVector<Value *> From;
    Value *A = nullptr;
    auto *I = dyn_cast<Instruction>(V);
    if (auto *Parameter = dyn_cast<Argument>(V)) {
      for (Instruction *Call : Calls.lookup(Parameter->getParent()))
        if (Parameter->getArgNo() < cast<CallBase>(Call)->arg_size())
          From.push_back(Call->getOperand(Parameter->getArgNo()));
    } else if (isa<BitCastInst, AddrSpaceCastInst, FreezeInst>(V) ||
               (match(V, m_ExtractValue<0>(m_Value(A))) &&
                isa<AtomicCmpXchgInst>(A))) {
      From.push_back(I->getOperand(0));
    } else if (auto *Phi = dyn_cast<PHINode>(V); Phi && contains(Phi)) {
      for (auto [Block, Incoming] : zip(Phi->blocks(), Phi->incoming_values()))
        if (Blocks.contains(Block))
          From.push_back(Incoming);
    } else if (match(V, m_Load(m_Value(A))) && isSlot(A)) {
      for (bool InLoop : {contains(I), false})
        if (From.empty())
          for (User *U : A->users())
            if (auto *Store = dyn_cast<StoreInst>(U);
                Store && (!InLoop || contains(Store)))
              From.push_back(Store->getValueOperand());
    } else if (I && contains(I)) {
      for (Function *Callee : Callees.lookup(I))
        for (BasicBlock &Block : *Callee)
          if (isa<ReturnInst>(Block.getTerminator()))
            append_range(From, Block.getTerminator()->operand_values());
    }
    return From;
  }

  /// Where the copies that lead to \p V start. Empty for null.
  SmallPtrSet<Value *, 4> sourcesOf(Value *V) const {
    SmallPtrSet<Value *, 4> Sources, Seen{nullptr};
    for (SmallVector<Value *> Work{V}; !Work.empty();)
      if (Value *Next = Work.pop_back_val(); Seen.insert(Next).second) {
        SmallVector<Value *> From = copiedFrom(Next);
        if (From.empty())
          Sources.insert(Next);
        append_range(Work, From);
      }
    return Sources;
  }

  bool isAlways(Value *V, function_ref<bool(Value *)> Matches) const {
    SmallPtrSet<Value *, 4> Sources = sourcesOf(V);
    return !Sources.empty() && all_of(Sources, Matches);
  }

  /// Whether \p V is what the loop last read at the address of \p Swap.
  bool isLastSeen(Value *V, Instruction &Swap) const {
    return isAlways(V, [&](Value *Source) {
      auto *Load = dyn_cast<LoadInst>(Source);
      return Source == &Swap || (Load && contains(Load) &&
                                 sourcesOf(Load->getPointerOperand()) ==
                                     sourcesOf(Polls.lookup(&Swap).Address));
    });
  }

  /// Whether \p Condition is \p Truth whenever \p Swap has succeeded.
  bool holdsOnSuccess(Value *Condition, bool Truth, Instruction &Swap,
                      unsigned Depth = 0) const {
    return Depth < 4 &&
           isAlways(
               Condition,
               [&](Value *V) {
                 Value *A = nullptr, *B = nullptr;
                 if (match(V, m_Not(m_Value(A))))
                   return holdsOnSuccess(A, !Truth, Swap, Depth + 1);
                 if (Truth ? match(V, m_LogicalOr(m_Value(A), m_Value(B)))
                           : match(V, m_LogicalAnd(m_Value(A), m_Value(B))))
                   return holdsOnSuccess(A, Truth, Swap, Depth + 1) ||
                          holdsOnSuccess(B, Truth, Swap, Depth + 1);
                 if (match(V, m_SpecificICmp(Truth ? CmpInst::ICMP_EQ
                                                   : CmpInst::ICMP_NE,
                                             m_Value(A), m_Value(B))))
                   return isLastSeen(A, Swap) && isLastSeen(B, Swap);
                 return Truth && match(V, m_ExtractValue<1>(m_Specific(&Swap)));
               });
  }

  /// Whether \p Condition is \p Truth once the loop sees the value that \p Swap
  /// stores, as in a maximum: `while (old < v) old = atomicCAS(p, old, v);`
  bool holdsOnceStored(Value *Condition, bool Truth, Instruction &Swap) const {
    auto *Compare = dyn_cast<CmpInst>(Condition);
    SmallPtrSet<Value *, 4> Stored = sourcesOf(Polls.lookup(&Swap).New);
    if (!Compare || Stored.size() != 1)
      return false;
    auto IsStored = [New = *Stored.begin()](Value *V) {
      auto *C = dyn_cast<Constant>(V);
      bool Casts = C && CastInst::isBitCastable(C->getType(), New->getType());
      return (Casts ? ConstantExpr::getBitCast(C, New->getType()) : V) == New;
    };
    CmpInst::Predicate Holds =
        Truth ? Compare->getPredicate() : Compare->getInversePredicate();
    return (Compare->isFPPredicate() ? Holds & CmpInst::FCMP_OEQ
                                     : CmpInst::isTrueWhenEqual(Holds)) &&
           any_of(seq(2), [&](int Side) {
             return isLastSeen(Compare->getOperand(Side), Swap) &&
                    isAlways(Compare->getOperand(1 - Side), IsStored);
           });
  }

  /// Whether \p Draw takes tickets from a counter. Unlike a semaphore, which
  /// the loop gives back to, that runs out by the loop's own doing.
  bool drawsTickets(Instruction &Draw, ArrayRef<Instruction *> Deciding) const {
    Poll P = Polls.lookup(&Draw);
    auto Counters = [&](Value *Address) {
      SmallPtrSet<Value *, 4> Objects;
      for (Value *V : sourcesOf(Address))
        Objects.insert_range(sourcesOf(
            V->getType()->isPointerTy() ? getUnderlyingObject(V) : V));
      return Objects;
    };
    auto Undoes = [&](Instruction &I) {
      return &I != &Draw && isAtomicUpdate(I) &&
             set_intersects(Counters(describePoll(I).value_or(P).Address),
                            Counters(P.Address));
    };
    // A loop that asks for one ticket, or for the first, takes a lock.
    auto AsksForOne = [&](Instruction *I) {
      auto *Compare = dyn_cast<ICmpInst>(I);
      return Compare &&
             any_of(I->operands(),
                    [&](Value *V) { return sourcesOf(V).contains(&Draw); }) &&
             (Compare->isEquality() ||
              match(I->getOperand(1), m_CombineOr(m_Zero(), m_One())));
    };
    return P.Kind == Poll::Add && P.Address &&
           isAlways(P.Operand,
                    [&](Value *V) {
                      return isKnownPositive(V, F.getDataLayout());
                    }) &&
           none_of(Deciding, AsksForOne) &&
           none_of(Blocks, [&](BasicBlock *B) { return any_of(*B, Undoes); });
  }

  Wait waitOf(const Poll &P) const {
    if (isAlways(P.Address, [](Value *V) {
          return V->getType()->isPointerTy() &&
                 getUnderlyingObject(V)->getType()->getPointerAddressSpace() ==
                     NVPTXAS::ADDRESS_SPACE_SHARED;
        }))
      return Wait::WithinBlock;
    // A lock or a semaphore is held only by blocks that run.
    bool Locks = P.Kind == Poll::CompareAndSwap &&
                 isAlways(P.Operand, IsaPred<Constant>) &&
                 isAlways(P.New, IsaPred<Constant>) &&
                 sourcesOf(P.Operand) != sourcesOf(P.New);
    bool Counts = P.Kind == Poll::Add && isAlways(P.Operand, [](Value *V) {
                    return !match(V, m_Zero());
                  });
    return Locks || Counts ? Wait::ForRunningBlocks : Wait::ForAnyBlock;
  }

  Function &F;
  const ControlFlow &Flow;
  const PollingCallees &Callees;
  SetVector<BasicBlock *> Blocks;
  MapVector<Instruction *, Poll> Polls;
  /// The loop's own instructions that write, by the object.
  MapVector<const Value *, SmallVector<Instruction *>> Writers;
  DenseMap<Function *, SmallVector<Instruction *, 1>> Calls;
};

/// The waits of some functions and all that they call.
class Waits {
public:
  explicit Waits(ArrayRef<Function *> Roots) : Tree(Roots) {
    Polling = Tree.reaching(
        [](Function &F) { return any_of(instructions(F), pollOf); });
    for (Function *F : Tree.functions())
      for (const CallTree::Edge &E : Tree.callsIn(*F))
        if (Polling.contains(E.Callee->F))
          Callees[E.Call].push_back(E.Callee->F);
  }

  /// The widest of the operations and loops that \p F itself has.
  Wait in(Function &F) const {
    Wait Widest = Wait::None;
    for (Instruction &I : instructions(F))
      if (!isInternal(I))
        Widest = std::max(Widest, waitAt(I));
    if (!Polling.contains(&F))
      return Widest;

    ControlFlow Flow(F);
    // Recursion is a loop that any branch may end.
    if (Tree.isRecursive(F)) {
      SmallVector<BasicBlock *> All(make_pointer_range(F));
      return std::max(Widest,
                      LoopBody(All, Flow, Callees)
                          .waitFor(map_to_vector(All, [](BasicBlock *B) {
                            return B->getTerminator();
                          })));
    }
    CycleInfo Cycles;
    Cycles.compute(F);
    for (const Cycle *Outermost : Cycles.toplevel_cycles())
      for (const Cycle *Loop : depth_first(Outermost))
        if (LoopBody Body(to_vector(Loop->blocks()), Flow, Callees);
            !Body.isLockFree(*Loop))
          Widest = std::max(Widest, Body.waitFor(decisionsOf(*Loop)));
    return Widest;
  }

  CallTree Tree;

private:
  /// What leaves \p Loop or starts it again. Loops that share a header are one
  /// cycle, of which only the outer has an exit.
  static SmallVector<Instruction *> decisionsOf(const Cycle &Loop) {
    SmallVector<Instruction *> Decisions;
    for (BasicBlock *Block : Loop.blocks())
      for (Instruction &I : *Block)
        if (I.isTerminator() ? any_of(successors(Block),
                                      [&](BasicBlock *To) {
                                        return !Loop.contains(To) ||
                                               Loop.isEntry(To);
                                      })
                             : exitsThread(I) != ThreadExit::Never)
          Decisions.push_back(&I);
    return Decisions;
  }

  DenseSet<const Function *> Polling;
  PollingCallees Callees;
};
} // namespace

Wait ptxguard::widestWait(Function &Kernel) {
  Waits All(&Kernel);
  Wait Widest = Wait::None;
  for (Function *F : All.Tree.functions())
    Widest = std::max(Widest, All.in(*F));
  return Widest;
}

SmallPtrSet<Function *, 16>
ptxguard::findAwaitedFunctions(ArrayRef<Function *> Functions) {
  Waits All(Functions);
  SmallPtrSet<Function *, 16> Awaited = functionsRunningWith(
      Functions, [&](Function &F) { return All.in(F) != Wait::None; });
  SmallVector<Function *> Pooled(make_filter_range(Functions, [](Function *F) {
    return F->hasFnAttribute(MustFinishAttribute);
  }));
  CallTree WithSlot(Pooled);
  for (Function *F : WithSlot.functions())
    if (!findMarkedLease(*F))
      Awaited.insert(F);
  return Awaited;
}
