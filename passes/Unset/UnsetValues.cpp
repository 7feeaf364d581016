//===- UnsetValues.cpp - Where the value of an unset read goes ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Two questions have opposite safe answers. A write fails to set its array only
// if its value is unset on every path and in every bit. A read matters if its
// value can reach a use on some path.
//
//===----------------------------------------------------------------------===//

#include "NVPTX/InlinePTX.h"
#include "NVPTX/MemoryAccess.h"
#include "NVPTX/SyncOps.h"
#include "NVPTX/Target.h"
#include "Unset/Unset.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::unset;

namespace {
/// What an instruction makes of an unset operand.
enum class Effect {
  /// It may ignore it, as `wgmma` can its accumulator.
  Unknown,
  /// It passes it on as it is.
  Moves,
  /// The result has other parts, which may be all that is used.
  Packs,
  /// It can drop or overwrite the unset bits.
  Masks,
  Computes,
};
} // namespace

static Effect effectOfInlinePTX(const CallBase &Call) {
  static constexpr StringLiteral Arithmetic[] = {
      "abs", "add",   "cos", "cvt",  "div", "dp2a", "dp4a", "ex2",
      "fma", "lg2",   "mad", "max",  "min", "mma",  "mul",  "neg",
      "rcp", "rsqrt", "set", "setp", "sin", "sqrt", "sub",  "tanh"};
  Effect Result = Effect::Unknown;
  for (const PTXStatement &S : inlinePTXOf(Call)) {
    if (!S.Guard.empty())
      return Effect::Unknown;
    if (is_contained(Arithmetic, S.Opcode))
      Result = Effect::Computes;
    else if (S.Opcode != "mov" && S.Opcode != "selp")
      return Effect::Unknown;
  }
  return Result;
}

static Effect effectOfCall(const CallBase &Call) {
  if (Call.getType()->isVoidTy())
    return Effect::Unknown;
  if (SmallVector<SyncOp, 1> Ops =
          describeSyncOps(const_cast<CallBase &>(Call));
      Ops.size() == 1 && !Ops[0].Predicated)
    return Ops[0].Kind == SyncOp::Shuffle ? Effect::Moves : Effect::Computes;
  if (Call.isInlineAsm())
    return effectOfInlinePTX(Call);
  const Function *Callee = Call.getCalledFunction();
  StringRef Name = nvvmName(Call);
  if (Name.starts_with("prmt") || Name.starts_with("lop3") ||
      is_contained({Intrinsic::fshl, Intrinsic::fshr}, Call.getIntrinsicID()))
    return Effect::Masks;
  return Callee && (Callee->getName().starts_with("__nv_") ||
                    (Callee->isIntrinsic() && Call.doesNotAccessMemory()))
             ? Effect::Computes
             : Effect::Unknown;
}

/// An integer is started afresh by `a[i] * (k != 0)`. A NaN is not.
static bool multipliesByFlag(const Instruction &I) {
  return I.getOpcode() == Instruction::Mul &&
         any_of(I.operands(), [](Value *Factor) {
           if (auto *Widened = dyn_cast<ZExtInst>(Factor))
             return Widened->getSrcTy()->isIntegerTy(1);
           return isa<PHINode, SelectInst>(Factor) &&
                  any_of(cast<User>(Factor)->operands(), [](Value *Choice) {
                    return match(Choice, PatternMatch::m_Zero());
                  });
         });
}

static Effect effectOf(const Instruction &I) {
  if (auto *Call = dyn_cast<CallBase>(&I))
    return effectOfCall(*Call);
  if (isa<InsertValueInst, InsertElementInst, ShuffleVectorInst>(I))
    return Effect::Packs;
  if (I.isShift() || I.getOpcode() == Instruction::And || multipliesByFlag(I))
    return Effect::Masks;
  if (isa<BitCastInst, TruncInst, ZExtInst, FreezeInst, ExtractValueInst,
          ExtractElementInst, PHINode, SelectInst>(I))
    return Effect::Moves;
  return isa<BinaryOperator, UnaryOperator, CastInst, CmpInst,
             GetElementPtrInst, LoadInst>(I)
             ? Effect::Computes
             : Effect::Unknown;
}

UnsetValues::UnsetValues(ArrayRef<ArrayUse> Reads, const ControlFlow &Flow)
    : Flow(Flow) {
  SetVector<Instruction *> Reached;
  for (const ArrayUse &Read : Reads)
    Reached.insert(Read.I);
  size_t Seeds = Reached.size();
  for (size_t Next = 0; Next != Reached.size(); ++Next) {
    for (User *Consumer : Reached[Next]->users()) {
      auto *I = cast<Instruction>(Consumer);
      if (isa<BranchInst, SwitchInst>(I)) {
        Branches.push_back(I->getParent());
        if (BasicBlock *Join = Flow.meetingPoint(I->getParent()))
          Reached.insert_range(make_pointer_range(Join->phis()));
        continue;
      }
      if (isa<StoreInst>(I))
        Reached.insert_range(readsBehind(*I));
      else if (!is_contained({Effect::Unknown, Effect::Masks}, effectOf(*I)))
        Reached.insert(I);
    }
    if (isa<MemTransferInst>(Reached[Next]))
      Reached.insert_range(readsBehind(*Reached[Next]));
  }

  // Values in a loop depend on each other, so all count until one is refuted.
  Values.insert_range(Reached);
  for (bool Changed = true; std::exchange(Changed, false);)
    for (Instruction *I : drop_begin(Reached, Seeds))
      if (contains(I) && !isUnset(*I))
        Changed |= Values.erase(I);
  erase_if(Branches, [&](BasicBlock *Block) {
    return !contains(branchCondition(*Block));
  });
}

/// What \p Write stores. A copy stands for the bytes that it reads.
static const Value *storedBy(const Instruction &Write) {
  if (auto *Store = dyn_cast<StoreInst>(&Write))
    return Store->getValueOperand();
  if (auto *Exchange = dyn_cast<AtomicCmpXchgInst>(&Write))
    return Exchange->getNewValOperand();
  return dyn_cast<MemTransferInst>(&Write);
}

SmallVector<Instruction *> UnsetValues::readsBehind(Instruction &Write) {
  Value *Array = getUnderlyingObject(
      Write.getOperand(isa<StoreInst>(Write) ? 1 : 0), /*MaxLookup=*/0);
  auto *Variable = dyn_cast<GlobalVariable>(Array);
  bool IsShared = Variable && !Variable->isDeclaration() &&
                  Variable->getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED;
  if ((!IsShared && !isa<AllocaInst>(Array)) || Contents.contains(Array))
    return {};
  SmallVector<Instruction *> Reads;
  SmallVector<const Value *, 2> &Stored = Contents[Array];
  for (const ArrayUse &U : findUses(Array, Write.getFunction())) {
    if (U.Kind == ArrayUse::Write)
      Stored.push_back(storedBy(*U.I));
    else if (U.Kind != ArrayUse::Read && !isPin(*U.I))
      return {};
    else if (U.Kind == ArrayUse::Read && U.IsCertain)
      Reads.push_back(U.I);
  }
  for (const Instruction *Read : Reads)
    ReadFrom[Read] = Array;
  return Reads;
}

/// `if (a[i] != x) a[i] = x;` leaves x there, whatever was there before.
static bool isEqualityWith(const Value *Condition, const Value *V) {
  auto *Comparison = dyn_cast<CmpInst>(Condition);
  return Comparison && Comparison->isEquality() &&
         is_contained(Comparison->operands(), V);
}

/// Whether \p V is the truth of `<` or its kin, in an integer of any width.
static bool isOrdering(const Value *V) {
  while (isa<ZExtInst, TruncInst>(V))
    V = cast<User>(V)->getOperand(0);
  return isa<CmpInst>(V) && !cast<CmpInst>(V)->isEquality();
}

bool UnsetValues::isUnset(const Instruction &I) const {
  auto Contains = [&](const Value *V) { return contains(V); };
  if (const Value *Array = ReadFrom.lookup(&I))
    return all_of(Contents.at(Array), Contains);
  if (effectOf(I) == Effect::Packs)
    return all_of(seq(2), [&](int Part) {
      return contains(I.getOperand(Part)) ||
             isa<UndefValue>(I.getOperand(Part));
    });
  // `first | (x > a[i])` holds at first, whatever was there.
  if (I.getOpcode() == Instruction::Or && !all_of(I.operands(), Contains))
    return any_of(I.operands(), [&](const Value *V) {
      return contains(V) && !isOrdering(V);
    });
  if (!isa<PHINode, SelectInst>(I))
    return any_of(I.operands(), Contains);
  auto Choices = drop_begin(I.operands(), isa<SelectInst>(I));
  if (all_of(Choices, Contains))
    return true;
  const Value *Condition = nullptr;
  if (isa<SelectInst>(I))
    Condition = I.getOperand(0);
  else if (const DomTreeNode *Node = Flow.Dominators.getNode(I.getParent()))
    Condition = branchCondition(*Node->getIDom()->getBlock());
  return contains(Condition) && none_of(Choices, [&](const Value *Choice) {
           return isEqualityWith(Condition, Choice);
         });
}

bool UnsetValues::decide(const Instruction &Write) const {
  const Value *Stored = storedBy(Write);
  if (!Stored)
    return false;
  return contains(Stored) || any_of(Branches, [&](BasicBlock *Branch) {
           return !isEqualityWith(branchCondition(*Branch), Stored) &&
                  any_of(successors(Branch), [&](BasicBlock *Side) {
                    return Side != Flow.meetingPoint(Branch) &&
                           Flow.Dominators.dominates(
                               BasicBlockEdge(Branch, Side), Write.getParent());
                  });
         });
}

namespace {
/// Constants that stay in memory are not folded, and the count that a struct
/// keeps beside its array starts as one. What they decide may never happen.
class StoredConstants {
public:
  StoredConstants(Instruction &Read, const Instructions &Updates,
                  const ControlFlow &Flow)
      : Updates(Updates), Flow(Flow) {
    for (const Access &A : describeAccesses(Read).Known)
      Own.insert(getUnderlyingObject(A.address(), /*MaxLookup=*/0));
  }

  /// Whether they have a say in that \p I runs.
  bool control(const Instruction &I) {
    return any_of(Flow.controllers(I.getParent()), [&](BasicBlock *Branch) {
      return reach(Branch->getTerminator());
    });
  }

  /// Whether they have a say in that \p U is used.
  bool control(const Use &U) {
    auto &I = *cast<Instruction>(U.getUser());
    if (auto *Phi = dyn_cast<PHINode>(&I))
      return reach(Phi->getIncomingBlock(U)->getTerminator());
    return control(I) ||
           (isa<SelectInst>(I) && U.getOperandNo() && reach(I.getOperand(0)));
  }

private:
  bool reach(Value *Decision) {
    SetVector<Instruction *> Slice;
    auto Add = [&](Value *V) {
      if (auto *I = dyn_cast<Instruction>(V); I && !Unreached.contains(I))
        Slice.insert(I);
    };
    Add(Decision);
    for (size_t Next = 0; Next != Slice.size(); ++Next) {
      Instruction *I = Slice[Next];
      if (auto *Load = dyn_cast<LoadInst>(I)) {
        for (Instruction *Write : writesBehind(*Load)) {
          auto *Store = dyn_cast<StoreInst>(Write);
          if (!Store || isa<Constant>(Store->getValueOperand()))
            return true;
          Add(Store->getValueOperand());
        }
        continue;
      }
      for_each(I->operands(), Add);
      if (auto *Phi = dyn_cast<PHINode>(I))
        for (BasicBlock *From : Phi->blocks())
          Add(From->getTerminator());
      if (I->isTerminator())
        for (BasicBlock *Branch : Flow.controllers(I->getParent()))
          Add(Branch->getTerminator());
    }
    Unreached.insert_range(Slice);
    return false;
  }

  /// What sets the bytes of \p Load, if they are local or the array's own.
  SmallVector<Instruction *> writesBehind(LoadInst &Load) {
    Value *Object =
        getUnderlyingObject(Load.getPointerOperand(), /*MaxLookup=*/0);
    if (!isa<AllocaInst>(Object) &&
        !(isa<GlobalVariable>(Object) && Own.contains(Object)))
      return {};
    auto [Known, IsNew] = UsesOf.try_emplace(Object);
    SmallVector<ArrayUse> &Uses = Known->second;
    if (IsNew)
      Uses = findUses(Object, Load.getFunction());
    const ArrayUse *Read =
        find_if(Uses, [&](const ArrayUse &U) { return U.I == &Load; });
    SmallVector<Instruction *> Writes;
    for (const ArrayUse &U : Uses)
      if (U.Kind == ArrayUse::Write && !Updates.contains(U.I) &&
          Read != Uses.end() && U.Bytes.overlaps(Read->Bytes))
        Writes.push_back(U.I);
    return Writes;
  }

  const Instructions &Updates;
  const ControlFlow &Flow;
  SmallPtrSet<const Value *, 2> Own;
  DenseMap<const Value *, SmallVector<ArrayUse>> UsesOf;
  Instructions Unreached;
};

/// Each follow function returns whether it has come to a use.
class FateFinder {
public:
  FateFinder(const Instructions &Writes, const Instructions &Updates,
             bool IsPartlySet, const ControlFlow &Flow)
      : Writes(Writes), Updates(Updates), IsPartlySet(IsPartlySet), Flow(Flow) {
  }

  Fate find(Instruction &Read) {
    StoredConstants Constants(Read, Updates, Flow);
    if (Constants.control(Read))
      return Fate::Discarded;
    IsWrittenBack = Updates.contains(&Read);
    Reached.insert({&Read, false});
    for (size_t Next = 0; Next != Reached.size(); ++Next) {
      auto [I, IsComputed] = Reached[Next];
      if (auto *Copy = dyn_cast<MemTransferInst>(I);
          Copy && followWrite(*Copy, Copy->getRawDest(), IsComputed))
        return Fate::Used;
      for (Use &U : I->uses())
        if (!Constants.control(U) && follow(U, IsComputed))
          return Fate::Used;
    }
    return IsWrittenBack ? Fate::WrittenBack : Fate::Discarded;
  }

private:
  bool follow(Use &U, bool IsComputed) {
    auto &I = *cast<Instruction>(U.getUser());
    if (isa<BranchInst, SwitchInst>(I))
      return followBranch(*I.getParent());
    if (isa<ReturnInst>(I))
      return IsComputed || (!IsPartlySet && !U->getType()->isAggregateType());
    for (const Access &A : describeAccesses(I).Known)
      if (A.Kind != ABI::AccessKind::Read && !A.Guard)
        return A.Address == &U || followWrite(I, A.address(), IsComputed);

    Effect Made = effectOf(I);
    // Padding shares a register with what is set.
    bool Combines = Made == Effect::Packs || I.getOpcode() == Instruction::Or ||
                    (isa<CallBase>(I) && (cast<CallBase>(I).isInlineAsm() ||
                                          I.getType()->isAggregateType()));
    if (Made != Effect::Unknown && !(IsPartlySet && Combines))
      Reached.insert({&I, IsComputed || Made == Effect::Computes});
    return false;
  }

  bool followBranch(BasicBlock &Block) {
    auto HasEffect = [&](const BasicBlock *Side) {
      return any_of(*Side, [&](const Instruction &I) {
        IsWrittenBack |= Updates.contains(&I);
        return I.mayWriteToMemory() && !Writes.contains(&I) && !isPin(I) &&
               !isa<AssumeInst>(I) && effectOf(I) == Effect::Unknown;
      });
    };
    if (Flow.leavesLoopAround(&Block, &Block) ||
        any_of(successors(&Block), [&](const BasicBlock *Side) {
          return Flow.sideHas(&Block, Side, HasEffect);
        }))
      return true;
    if (BasicBlock *Join = Flow.meetingPoint(&Block))
      for (PHINode &Phi : Join->phis())
        Reached.insert({&Phi, true});
    return false;
  }

  bool followWrite(Instruction &Write, Value *Address, bool IsComputed) {
    if (Writes.contains(&Write)) {
      IsWrittenBack |= Updates.contains(&Write);
      return false;
    }
    SmallVector<const Value *> Targets;
    getUnderlyingObjects(Address, Targets, nullptr, /*MaxLookup=*/0);
    if (none_of(Targets, IsaPred<AllocaInst>))
      return IsComputed || !IsPartlySet;
    return Targets.size() == 1 &&
           followLocal(Write, *const_cast<Value *>(Targets[0]), IsComputed);
  }

  /// A copy that is made early is often overwritten before it is read.
  bool followLocal(Instruction &Write, Value &Local, bool IsComputed) {
    SmallVector<ArrayUse> Uses = findUses(&Local);
    const ArrayUse *Own =
        find_if(Uses, [&](const ArrayUse &U) { return U.I == &Write; });
    if (Own == Uses.end())
      return false;
    bool IsOverwritten = any_of(Uses, [&](const ArrayUse &U) {
      return U.I != &Write && U.Bytes.overlaps(Own->Bytes) &&
             (U.Kind == ArrayUse::Write ||
              (U.Kind == ArrayUse::Escape && !isPin(*U.I)));
    });
    for (const ArrayUse &U : Uses) {
      auto *Call = dyn_cast<CallBase>(U.I);
      if (Call && Call->getCalledOperand()->getName() == "vprintf")
        return true;
      if (U.Kind == ArrayUse::Read && U.Bytes.overlaps(Own->Bytes) &&
          (IsComputed || (!IsOverwritten && !IsPartlySet)))
        Reached.insert({U.I, IsComputed});
    }
    return false;
  }

  const Instructions &Writes, &Updates;
  bool IsPartlySet;
  const ControlFlow &Flow;
  /// Each with whether more than copies lie between it and the read.
  SetVector<std::pair<Instruction *, unsigned>> Reached;
  bool IsWrittenBack = false;
};
} // namespace

Fate unset::fateOf(Instruction &Read, const Instructions &Writes,
                   const Instructions &Updates, bool IsPartlySet,
                   const ControlFlow &Flow) {
  return FateFinder(Writes, Updates, IsPartlySet, Flow).find(Read);
}
