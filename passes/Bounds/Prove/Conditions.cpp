//===- Conditions.cpp - What the branches above a block establish ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Prove/Conditions.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard::bounds;

const Fact *Conditions::compare(const Fact *Outer, ICmpInst &Compare,
                                bool Truth, const BasicBlock *Where) {
  Value *Left = Compare.getOperand(0), *Right = Compare.getOperand(1);
  if (!Left->getType()->isIntegerTy() ||
      Left->getType()->getIntegerBitWidth() > 64)
    return Outer;
  auto [Known, IsNew] = Compared.try_emplace({Outer, &Compare, Truth}, Outer);
  if (!IsNew)
    return Known->second;

  CmpInst::Predicate Relation =
      Truth ? Compare.getPredicate() : Compare.getInversePredicate();
  if (ICmpInst::isGT(Relation) || ICmpInst::isGE(Relation)) {
    std::swap(Left, Right);
    Relation = CmpInst::getSwappedPredicate(Relation);
  }
  const Fact *Last = Outer;
  auto Add = [&](Value *Smaller, Value *Larger, int64_t Gap) {
    std::optional<LinearForm> Form =
        Forms.of(Smaller).plus(Forms.of(Larger), -1);
    if (!Form || Form->Terms.empty())
      return;
    Form->Constant += Gap;
    if (Smaller != Right && Larger != Right)
      Form->Needs.append(Forms.of(Right).Needs);
    Form->Needs.append({{Left, true}, {Right, true}});
    Last = &Storage.emplace_back(
        Fact{Last, *Form, CmpInst::isUnsigned(Relation) ? Right : nullptr,
             Relation == CmpInst::ICMP_NE, Where});
  };
  int64_t Gap = Relation == CmpInst::ICMP_NE || ICmpInst::isLT(Relation);
  Add(Left, Right, Gap);
  if (ICmpInst::isEquality(Relation))
    Add(Right, Left, Gap);
  else if (CmpInst::isUnsigned(Relation))
    Add(ConstantInt::get(Left->getType(), 0), Left, 0);
  return Known->second = Last;
}

const Fact *Conditions::given(const Fact *Outer, Value *Condition, bool Truth,
                              const BasicBlock *Where, unsigned Depth) {
  if (auto *Compare = dyn_cast<ICmpInst>(Condition))
    return compare(Outer, *Compare, Truth, Where);
  Value *A = nullptr, *B = nullptr;
  if (Depth >= 8)
    return Outer;
  if (match(Condition, m_Not(m_Value(A))))
    return given(Outer, A, !Truth, Where, Depth + 1);
  if (match(Condition, m_Freeze(m_Value(A))))
    return given(Outer, A, Truth, Where, Depth + 1);
  if (Truth ? match(Condition, m_LogicalAnd(m_Value(A), m_Value(B)))
            : match(Condition, m_LogicalOr(m_Value(A), m_Value(B))))
    return given(given(Outer, A, Truth, Where, Depth + 1), B, Truth, Where,
                 Depth + 1);
  return Outer;
}

const Fact *Conditions::onEdge(const BasicBlock *From, const BasicBlock *To) {
  const auto *Branch = dyn_cast<BranchInst>(From->getTerminator());
  if (!Branch || !Branch->isConditional() ||
      Branch->getSuccessor(0) == Branch->getSuccessor(1))
    return at(From);
  return given(at(From), Branch->getCondition(), Branch->getSuccessor(0) == To,
               From);
}

const Fact *Conditions::at(const BasicBlock *Block) {
  SmallVector<const DomTreeNode *> Unknown;
  for (const DomTreeNode *Node = DT.getNode(Block);
       Node && !AtBlock.contains(Node->getBlock()); Node = Node->getIDom())
    Unknown.push_back(Node);
  for (const DomTreeNode *Node : reverse(Unknown)) {
    const Fact *Holds = nullptr;
    if (Node->getIDom()) {
      const BasicBlock *Above = Node->getIDom()->getBlock();
      const BasicBlock *Here = Node->getBlock();
      bool IsOnlyWayIn = is_contained(successors(Above), Here) &&
                         DT.dominates(BasicBlockEdge(Above, Here), Here);
      Holds = IsOnlyWayIn ? onEdge(Above, Here) : AtBlock.lookup(Above);
    }
    AtBlock[Node->getBlock()] = Holds;
  }
  return AtBlock.lookup(Block);
}
