//===- ThreadTable.cpp - Values that the thread index decides -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Uniformity/ThreadTable.h"
#include "Barriers/Uniformity/Uniformity.h"
#include "NVPTX/SpecialRegisters.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

ArrayRef<uint64_t> ThreadTable::valuesOf(const Value *V, unsigned Depth) {
  constexpr unsigned MaxDepth = 64;
  if (!V || Depth > MaxDepth || !V->getType()->isIntegerTy() ||
      V->getType()->getIntegerBitWidth() > 64)
    return {};
  if (auto Found = Tables.find(V); Found != Tables.end())
    return Found->second;
  std::vector<uint64_t> Table = tabulate(*V, Depth);
  return Tables[V] = std::move(Table);
}

std::vector<uint64_t> ThreadTable::tabulate(const Value &V, unsigned Depth) {
  std::vector<uint64_t> Table;
  unsigned Width = Shape.MaxWidth;
  StringRef Register = specialRegister(V);
  if (auto *Constant = dyn_cast<ConstantInt>(&V))
    Table.assign(Width, Constant->getZExtValue());
  else if (Register == "warpsize")
    Table.assign(Width, WarpSize);
  else if (Register == "ntid.x" && (Shape.WidthIsExact || AssumeFullRow))
    Table.assign(Width, Width);
  else if (AssumeFullRow &&
           is_contained({"tid.y", "tid.z", "ntid.y", "ntid.z"}, Register))
    Table.assign(Width, Register.starts_with("ntid"));
  else if (Register == "tid.x" || Register == "laneid")
    for (unsigned Thread = 0; Thread < Width; ++Thread)
      Table.push_back(Register == "tid.x" ? Thread : Thread % WarpSize);

  auto *I = dyn_cast<Instruction>(&V);
  if (!I || !isa<BinaryOperator, CastInst, FreezeInst, ICmpInst,
                 MinMaxIntrinsic, SelectInst>(I))
    return Table;
  SmallDenseMap<const Value *, ArrayRef<uint64_t>> Operands;
  for (const Value *Operand : drop_end(I->operands(), isa<CallBase>(I))) {
    if (isa<ConstantInt>(Operand))
      continue;
    ArrayRef<uint64_t> Known = valuesOf(Operand, Depth + 1);
    if (Known.empty())
      return {};
    Operands[Operand] = Known;
  }
  for (unsigned Thread = 0; Thread < Width; ++Thread) {
    KnownValue Result = evaluate(*I, [&](const Value *Operand) {
      return APInt(Operand->getType()->getIntegerBitWidth(),
                   Operands[Operand][Thread], /*isSigned=*/false,
                   /*implicitTrunc=*/true);
    });
    if (!Result)
      return {};
    Table.push_back(Result->getZExtValue());
  }
  return Table;
}

ThreadTable::ThreadSet ThreadTable::taking(ThreadSet Threads, BasicBlock &From,
                                           const BasicBlock *To) {
  for (auto [Thread, Condition] : enumerate(valuesOf(branchCondition(From))))
    if (successorFor(From, Condition) != To)
      Threads.reset(Thread);
  return Threads;
}

ThreadTable::ThreadSet ThreadTable::mayReach(BasicBlock *Block,
                                             unsigned Depth) {
  constexpr unsigned MaxDepth = 16;
  SmallVector<BasicBlock *> Unknown;
  const DomTreeNode *Node = Flow.Dominators[Block];
  for (; Node && !Reaching.contains(Node->getBlock()); Node = Node->getIDom())
    Unknown.push_back(Node->getBlock());

  ThreadSet Threads = Node ? Reaching[Node->getBlock()]
                           : ~ThreadSet() >> (MaxBlockThreads - Shape.MaxWidth);
  for (BasicBlock *Next : reverse(Unknown)) {
    // This stands in for the answer where a cycle leads back here.
    Reaching[Next] = Threads;
    const DomTreeNode *Above = Flow.Dominators[Next]->getIDom();
    if (!Above || Depth > MaxDepth ||
        Flow.meetingPoint(Above->getBlock()) == Next)
      continue;
    ThreadSet Entering;
    for (BasicBlock *From : predecessors(Next))
      if (!Flow.Dominators.dominates(Next, From))
        Entering |= taking(mayReach(From, Depth + 1), *From, Next);
    Reaching[Next] = Threads &= Entering;
  }
  return Threads;
}

bool ThreadTable::leads(unsigned Thread, BasicBlock *From,
                        const BasicBlock *To) {
  constexpr unsigned MaxSteps = 32;
  for (unsigned Step = 0; From && Step < MaxSteps; ++Step) {
    ArrayRef<uint64_t> Conditions = valuesOf(branchCondition(*From));
    From = Conditions.empty() ? From->getUniqueSuccessor()
                              : successorFor(*From, Conditions[Thread]);
    if (From == To)
      return true;
  }
  return false;
}

/// Whether \p Condition, such as `blockDim.x == 16`, chooses code for a width.
static bool testsWidth(const Value *Condition) {
  auto *Compare = dyn_cast<ICmpInst>(Condition);
  return specialRegister(*Condition) == "ntid.x" ||
         (Compare && specialRegister(*Compare->getOperand(0)) == "ntid.x");
}

DenseMap<const BasicBlock *, ThreadTable::ThreadSet>
ThreadTable::findWitnesses(Function &F, const Uniformity &Values) {
  DenseMap<const BasicBlock *, ThreadSet> Witnesses;
  Witnesses[&F.front()] = mayReach(&F.front());
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F)) {
    ThreadSet Here = Witnesses[Block];
    const Value *Condition = branchCondition(*Block);
    ArrayRef<uint64_t> Conditions = valuesOf(Condition);
    for (auto [Thread, Choice] : enumerate(Conditions))
      if (Here[Thread])
        Witnesses[successorFor(*Block, Choice)].set(Thread);
    if (!Conditions.empty())
      continue;
    if (!Condition ||
        !(Values.of(Condition) & varies::ByLane || testsWidth(Condition)))
      for (BasicBlock *Next : successors(Block))
        Witnesses[Next] |= Here;
    else if (BasicBlock *Meeting = Flow.meetingPoint(Block))
      Witnesses[Meeting] |= Here;
  }
  return Witnesses;
}
