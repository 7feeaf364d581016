//===- Dependences.cpp - The inputs that decide each access ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Trial/Trial.h"
#include "llvm/ADT/PostOrderIterator.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

namespace {
struct Sources {
  /// Terms has those that the value is a sum or product of.
  uint64_t Inputs = 0, Terms = 0;
  bool HasData = false, HasThreadsData = false, HasBlockDim = false,
       HasPoll = false;

  /// Returns whether that changed anything.
  bool add(const Sources &Other) {
    auto Fields = [&] {
      return std::tuple(Inputs, Terms, HasData, HasThreadsData, HasBlockDim,
                        HasPoll);
    };
    auto Before = Fields();
    Inputs |= Other.Inputs;
    Terms |= Other.Terms;
    HasData |= Other.HasData;
    HasThreadsData |= Other.HasThreadsData;
    HasBlockDim |= Other.HasBlockDim;
    HasPoll |= Other.HasPoll;
    return Fields() != Before;
  }
};

class SourceFinder {
public:
  SourceFinder(const AddressSlice &Slice, const ControlFlow &Flow);

  /// For a block, of whether it runs.
  Sources of(const Value *V) const { return Known.lookup(V); }
  Sources ofBranch(const BasicBlock &Block) const {
    return of(branchCondition(Block));
  }

private:
  Sources ofInput(unsigned Number) const {
    AddressSlice::Role Role = Slice.Roles[Number];
    uint64_t Bit = Number < 64 ? uint64_t(1) << Number : 0;
    return {Bit, Bit, AddressSlice::isData(Role)};
  }
  Sources ofChoice(const PHINode &Phi) const;
  Sources compute(const Instruction &I) const;
  Sources compute(const BasicBlock &Block) const;

  const AddressSlice &Slice;
  const ControlFlow &Flow;
  DenseMap<const Value *, Sources> Known;
  /// Of all that is stored for a SharedScalar.
  Sources Stored;
};
} // namespace

/// Of the branches that choose among the values of \p Phi.
Sources SourceFinder::ofChoice(const PHINode &Phi) const {
  Sources Result;
  const BasicBlock *Join = Phi.getParent();
  if (Flow.Loops.isLoopHeader(Join))
    return Result;
  const DomTreeNode *Fork = Flow.Dominators.getNode(Join)->getIDom();
  for (const BasicBlock *From : Phi.blocks())
    for (const DomTreeNode *At = Flow.Dominators.getNode(From); At;
         At = At == Fork ? nullptr : At->getIDom()) {
      Result.add(ofBranch(*At->getBlock()));
      if (At != Fork)
        for (const BasicBlock *Branch : Flow.controllers(At->getBlock()))
          Result.add(ofBranch(*Branch));
    }
  return Result;
}

Sources SourceFinder::compute(const Instruction &I) const {
  Sources Result;
  if (auto *Phi = dyn_cast<PHINode>(&I))
    Result = ofChoice(*Phi);
  Result.HasBlockDim |= axisOfRegister(I, "ntid").has_value();
  Result.HasPoll |= I.isVolatile() || I.isAtomic() || isAtomicUpdate(I);
  for (const Value *Operand : I.operand_values())
    Result.add(of(Operand));
  // A comparison only chooses, and the amount of a shift is an exponent.
  if (isa<CmpInst>(I) || I.isShift() || I.mayReadFromMemory())
    Result.Terms = I.isShift() ? of(I.getOperand(0)).Terms : 0;
  if (auto Found = Slice.Data.find(&I); Found != Slice.Data.end()) {
    const AddressSlice::Datum &Datum = Found->second;
    Result.add(ofInput(Datum.Input));
    if (Datum.Kind == AddressSlice::Datum::SharedScalar)
      Result.Inputs |= Stored.Inputs;
    Result.HasThreadsData = Datum.Kind == AddressSlice::Datum::PerThread;
  }
  return Result;
}

Sources SourceFinder::compute(const BasicBlock &Block) const {
  Sources Result;
  for (const BasicBlock *Branch : Flow.controllers(&Block)) {
    Sources Decision = ofBranch(*Branch);
    // A trial takes these branches the same way in all threads.
    if (Slice.Presumed.contains(Branch) ||
        Slice.BarrierControllers.contains(Branch))
      Decision.HasThreadsData = false;
    Decision.HasPoll &= !Slice.BarrierControllers.contains(Branch);
    Result.add(Decision);
    Result.add(of(Branch));
  }
  return Result;
}

SourceFinder::SourceFinder(const AddressSlice &Slice, const ControlFlow &Flow)
    : Slice(Slice), Flow(Flow) {
  for (auto [V, Number] : Slice.Inputs)
    Known[V] = ofInput(Number);
  ReversePostOrderTraversal<const Function *> Order(Slice.Kernel);
  for (bool Changed = true; std::exchange(Changed, false);) {
    auto Update = [&](const Value &V, Sources New) {
      Changed |= Known[&V].add(New);
    };
    for (const BasicBlock *Block : Order) {
      Update(*Block, compute(*Block));
      for (const Instruction &I : *Block)
        if (const Value *Scalar = Slice.DataWrites.lookup(&I))
          Changed |= Stored.add(of(Scalar));
        else if (Slice.Needed.contains(&I) && !I.getType()->isVoidTy())
          Update(I, compute(I));
    }
  }
}

SmallVector<Dependence, 0> barriers::findDependences(AddressSlice &Slice,
                                                     const ControlFlow &Flow) {
  SourceFinder Finder(Slice, Flow);
  for (const BasicBlock *Block : Slice.BarrierControllers)
    if (Sources Decision = Finder.ofBranch(*Block); Decision.HasData)
      Slice.BarriersOnData[Block] = Decision.HasThreadsData;

  // To enter an `if` in all threads shows more than made-up data would.
  for (const BasicBlock &Block : *Slice.Kernel) {
    const BasicBlock *Join = Flow.meetingPoint(&Block);
    if (succ_size(&Block) != 2 || !Finder.ofBranch(Block).HasThreadsData ||
        !is_contained(successors(&Block), Join) ||
        Slice.BarrierControllers.contains(&Block) ||
        Flow.leavesLoopAround(&Block, &Block) ||
        any_of(Join->phis(),
               [&](const PHINode &Phi) { return Slice.Needed.contains(&Phi); }))
      continue;
    const Instruction *End = Block.getTerminator();
    Slice.Presumed.try_emplace(&Block,
                               End->getSuccessor(End->getSuccessor(0) == Join));
  }

  SmallVector<Dependence, 0> All;
  for (const auto &[I, Use] : Slice.Accesses) {
    Sources Address = Finder.of(Use.Address), Whole = Address;
    Whole.add(Finder.of(I->getParent()));
    Whole.add(Finder.of(Use.Guard));
    All.push_back({Whole.Inputs, Address.Terms, Whole.HasBlockDim,
                   Address.HasThreadsData, Whole.HasThreadsData,
                   Finder.of(I->getParent()).HasPoll});
  }
  return All;
}
