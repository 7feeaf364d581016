//===- Conditions.cpp - What the branches above a block establish ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Prove/Conditions.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard::bounds;

const Fact *Conditions::compare(const Fact *Outer, CmpInst::Predicate Relation,
                                Value *Left, Value *Right,
                                const BasicBlock *Where, unsigned Depth) {
  if (ICmpInst::isGT(Relation) || ICmpInst::isGE(Relation)) {
    std::swap(Left, Right);
    Relation = CmpInst::getSwappedPredicate(Relation);
  }
  const Fact *Last = Outer;

  // What is below a minimum is below both operands, and so for a maximum.
  auto Extreme = [&](Value *V, CmpInst::Predicate Side) {
    auto *Call = dyn_cast<MinMaxIntrinsic>(V);
    return Call && Depth < 2 &&
                   Call->getPredicate() == CmpInst::getStrictPredicate(Side)
               ? Call->args()
               : make_range<Use *>(nullptr, nullptr);
  };
  for (Value *Limit : Extreme(Right, Relation))
    Last = compare(Last, Relation, Left, Limit, Where, Depth + 1);
  for (Value *Limit : Extreme(Left, CmpInst::getSwappedPredicate(Relation)))
    Last = compare(Last, Relation, Limit, Right, Where, Depth + 1);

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
             Relation == CmpInst::ICMP_NE, Where, Depth > 0});
  };
  int64_t Gap = Relation == CmpInst::ICMP_NE || ICmpInst::isLT(Relation);
  Add(Left, Right, Gap);
  if (ICmpInst::isEquality(Relation))
    Add(Right, Left, Gap);
  else if (CmpInst::isUnsigned(Relation))
    Add(ConstantInt::get(Left->getType(), 0), Left, 0);
  return Last;
}

/// The only input that can make \p Phi equal \p Truth. One from a back edge is
/// of no use, since it speaks of the values of an earlier iteration.
Value *Conditions::decidingInput(const PHINode &Phi, bool Truth) const {
  Value *Only = nullptr;
  for (const Use &Input : Phi.incoming_values()) {
    if (Input == ConstantInt::getBool(Phi.getContext(), !Truth))
      continue;
    if ((Only && Only != Input) ||
        DT.dominates(Phi.getParent(), Phi.getIncomingBlock(Input)))
      return nullptr;
    Only = Input;
  }
  return Only;
}

const Fact *Conditions::derive(const Fact *Outer, Value *Condition, bool Truth,
                               const BasicBlock *Where, unsigned Depth) {
  Value *A = nullptr, *B = nullptr;
  if (CmpPredicate P; match(Condition, m_ICmp(P, m_Value(A), m_Value(B)))) {
    // A pointer into a smaller space may have fewer than 64 bits.
    bool TestsOption =
        isa<ConstantPointerNull>(B) && ICmpInst::isEquality(P) &&
        Forms.isArgument(A) &&
        A->getType()->getPointerAddressSpace() <= NVPTXAS::ADDRESS_SPACE_GLOBAL;
    if (!isIndexType(A->getType()) && !TestsOption)
      return Outer;
    CmpInst::Predicate Holds = P;
    return compare(Outer, Truth ? Holds : CmpInst::getInversePredicate(Holds),
                   A, B, Where);
  }
  // A flag is an argument, or the byte that holds it in a struct.
  if (!match(Condition, m_NUWTrunc(m_Value(A))))
    A = Condition;
  if (Forms.isArgument(A) && isIndexType(A->getType()))
    return compare(Outer, Truth ? CmpInst::ICMP_NE : CmpInst::ICMP_EQ, A,
                   Constant::getNullValue(A->getType()), Where);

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
  auto *Phi = dyn_cast<PHINode>(Condition);
  if (Value *Input = Phi ? decidingInput(*Phi, Truth) : nullptr)
    return given(Outer, Input, Truth, Where, Depth + 1);
  return Outer;
}

const Fact *Conditions::given(const Fact *Outer, Value *Condition, bool Truth,
                              const BasicBlock *Where, unsigned Depth) {
  std::tuple Key(Outer, Condition, unsigned(Truth));
  if (auto Found = Given.find(Key); Found != Given.end())
    return Found->second;
  const Fact *Last = derive(Outer, Condition, Truth, Where, Depth);
  return Given[Key] = Last;
}

const Fact *Conditions::onEdge(const BasicBlock *From, const BasicBlock *To) {
  const auto *Branch = dyn_cast<BranchInst>(From->getTerminator());
  if (!Branch || !Branch->isConditional() ||
      Branch->getSuccessor(0) == Branch->getSuccessor(1))
    return at(From);
  bool Truth = Branch->getSuccessor(0) == To;
  if (Ignored && Ignored->startIn(*Branch->getSuccessor(Truth)))
    return at(From);
  return given(at(From), Branch->getCondition(), Truth, From);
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
