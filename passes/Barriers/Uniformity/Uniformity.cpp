//===- Uniformity.cpp - Between which threads each value differs ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Uniformity/Uniformity.h"
#include "Barriers/Uniformity/Assumptions.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/GenericUniformityImpl.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/CycleInfo.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/IR/SSAContext.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include <map>

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::barriers;

namespace {
/// A scalar or a whole array in memory that threads or blocks have each to
/// themselves, so that one address does not mean one value.
struct Cell {
  /// The ways in which contents at one address can differ.
  Variation Private = varies::Never;
  Variation Contents = varies::Never;
  SmallVector<Instruction *, 2> Loads;
};

using JoinAnalysis = GenericSyncDependenceAnalysis<SSAContext>;
} // namespace

/// Iterates to a fixed point, from the assumption that everything is uniform.
class Uniformity::Solver {
public:
  Solver(Uniformity &Result, Function &F, const BlockShape &Shape);
  void solve();

private:
  Cell *cellAt(const Value *Pointer);
  void noteAssumption(const Instruction &I);
  void enqueue(const Instruction *I) { Pending.set(Position.at(I)); }
  void visitBranch(Instruction &Branch);
  void visitJoins(Instruction &Branch);
  bool leadsTo(const BasicBlock *Block,
               const JoinAnalysis::DivergenceDescriptor &Paths) const;
  void visitStore(Instruction &Store, Cell &Target);
  IndexForm phiForm(PHINode &Phi) const;
  void visitValue(Instruction &I);

  Uniformity &Result;
  const ControlFlow &Flow;
  const BlockShape &Shape;
  const DataLayout &Layout;
  LaunchFacts Facts;
  CycleInfo Cycles;
  std::optional<JoinAnalysis> Joins;
  DenseMap<const Instruction *, Variation> ButterflySteps;

  std::vector<Instruction *> Order;
  DenseMap<const Instruction *, unsigned> Position;
  BitVector Pending;

  std::map<std::pair<const Value *, uint64_t>, Cell> Cells;
  DenseMap<const Instruction *, Cell *> CellOf;
  /// For each branch that varies, the phis whose values it chooses.
  DenseMap<const Instruction *, SmallVector<PHINode *, 2>> Chosen;
  DenseMap<const PHINode *, Variation> Choice;
  DenseMap<const Value *, uint64_t> AssumedDivisors;
  /// The comparisons that were judged by a term of one of their operands.
  DenseMap<const Value *, SmallPtrSet<const Instruction *, 2>> ComparedIn;
};

Uniformity::Solver::Solver(Uniformity &Result, Function &F,
                           const BlockShape &Shape)
    : Result(Result), Flow(Result.Flow), Shape(Shape),
      Layout(F.getDataLayout()), Facts(F),
      ButterflySteps(findButterflySteps(F, Flow)) {
  Cycles.compute(F);
  Joins.emplace(Cycles.getSSAContext(), Flow.Dominators, Cycles);
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    for (Instruction &I : *Block) {
      Position[&I] = Order.size();
      Order.push_back(&I);
      noteAssumption(I);
      const Value *Pointer = getLoadStorePointerOperand(&I);
      if (isa<MemIntrinsic, AtomicRMWInst>(I))
        Pointer = I.getOperand(0);
      if (Cell *Accessed = Pointer ? cellAt(Pointer) : nullptr) {
        CellOf[&I] = Accessed;
        if (isa<LoadInst>(I))
          Accessed->Loads.push_back(&I);
      }
    }
  Pending.resize(Order.size(), true);
  Result.Forms.reserve(Order.size());
}

void Uniformity::Solver::noteAssumption(const Instruction &I) {
  for (auto [Predicate, Remainder, Right] : assumedComparisons(I)) {
    const Value *V = nullptr;
    uint64_t N = 0;
    if (Predicate != CmpInst::ICMP_EQ || !match(Right, m_Zero()))
      continue;
    if (match(Remainder, m_And(m_Value(V), m_ConstantInt(N))) && isMask_64(N))
      ++N;
    else if (!match(Remainder, m_IRem(m_Value(V), m_ConstantInt(N))))
      continue;
    if (!N)
      continue;
    AssumedDivisors[V] = N;
    if (isa<Argument>(V))
      Result.Forms[V] = IndexForm::opaque(Result.of(V), N);
  }
}

Cell *Uniformity::Solver::cellAt(const Value *Pointer) {
  // Variable indices stay within an array, so only constant ones tell cells
  // apart.
  uint64_t Offset = 0;
  Pointer = Pointer->stripPointerCasts();
  while (auto *Step = dyn_cast<GEPOperator>(Pointer)) {
    unsigned Bits = Layout.getIndexTypeSizeInBits(Step->getType());
    SmallMapVector<Value *, APInt, 4> Variable;
    APInt Constant(Bits, 0);
    if (!Step->collectOffset(Layout, Bits, Variable, Constant))
      return nullptr;
    Offset += Constant.getSExtValue();
    Pointer = Step->getPointerOperand()->stripPointerCasts();
  }

  Type *T = nullptr;
  Variation Private = varies::InGrid;
  if (auto *Slot = dyn_cast<AllocaInst>(Pointer)) {
    T = Slot->getAllocatedType();
  } else if (auto *Parameter = dyn_cast<Argument>(Pointer)) {
    T = Parameter->getParamByValType();
  } else if (auto *Global = dyn_cast<GlobalVariable>(Pointer);
             Global &&
             Global->getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED) {
    T = Global->getValueType();
    Private &= ~varies::InBlock;
  }
  if (!T || T->isScalableTy())
    return nullptr;

  uint64_t Start = 0;
  while (auto *Struct = dyn_cast<StructType>(T)) {
    const StructLayout *Fields = Layout.getStructLayout(Struct);
    if (Offset - Start >= Fields->getSizeInBytes())
      break;
    unsigned Field = Fields->getElementContainingOffset(Offset - Start);
    Start += Fields->getElementOffset(Field);
    T = Struct->getElementType(Field);
  }
  Cell &Found = Cells[{Pointer, Start}];
  Found.Private = Private;
  return &Found;
}

void Uniformity::Solver::solve() {
  while (Pending.any())
    for (int Next = Pending.find_first(); Next >= 0;
         Next = Pending.find_next(Next)) {
      Pending.reset(Next);
      Instruction &I = *Order[Next];
      if (I.isTerminator())
        visitBranch(I);
      if (Cell *Target = CellOf.lookup(&I); Target && !isa<LoadInst>(I))
        visitStore(I, *Target);
      if (!I.getType()->isVoidTy())
        visitValue(I);
    }
}

void Uniformity::Solver::visitBranch(Instruction &Branch) {
  BasicBlock *Block = Branch.getParent();
  Variation Own = Result.ofBranch(Block);
  Variation Passed = Own | Result.ofControl(Block);
  for (BasicBlock *Inner : Flow.controlled(Block)) {
    Variation &Known = Result.Control[Inner];
    if (!(Passed & ~Known))
      continue;
    Known |= Passed;
    for (Instruction &I : *Inner)
      if (I.isTerminator() || CellOf.contains(&I))
        enqueue(&I);
  }

  if (!Own)
    return;
  if (!Chosen.contains(&Branch))
    visitJoins(Branch);
  for (PHINode *Phi : Chosen[&Branch])
    if (Variation &Known = Choice[Phi]; Own & ~Known) {
      Known |= Own;
      enqueue(Phi);
    }
}

/// Whether one of \p Paths passes \p Block. They skip from the header of a
/// cycle to its exits.
bool Uniformity::Solver::leadsTo(
    const BasicBlock *Block,
    const JoinAnalysis::DivergenceDescriptor &Paths) const {
  if (Paths.BlockLabels.lookup(Block))
    return true;
  for (const Cycle *C = Cycles.getCycle(Block); C; C = C->getParentCycle())
    if (Paths.BlockLabels.lookup(C->getHeader()))
      return true;
  return false;
}

/// Whether one of two ways out of \p Block goes straight to where they meet,
/// and passes no phi. Tracing the other would take each early return to the end
/// of the kernel.
static bool skipsAllPhis(const BasicBlock *Block, const ControlFlow &Flow) {
  return succ_size(Block) == 2 &&
         any_of(successors(Block), [&](const BasicBlock *At) {
           while (At && At != Flow.meetingPoint(Block)) {
             if (!At->getSinglePredecessor() || !At->phis().empty() ||
                 succ_size(At) > 1)
               return false;
             At = At->getSingleSuccessor();
           }
           return !At || At->phis().empty();
         });
}

void Uniformity::Solver::visitJoins(Instruction &Branch) {
  BasicBlock *Block = Branch.getParent();
  SmallVector<PHINode *, 2> &Phis = Chosen[&Branch];
  if (!Cycles.getCycle(Block) && skipsAllPhis(Block, Flow))
    return;
  const JoinAnalysis::DivergenceDescriptor &Paths = Joins->getJoinBlocks(Block);

  auto Consider = [&](const BasicBlock *Join, bool LeavesCycle) {
    for (const PHINode &Phi : Join->phis()) {
      const Value *First = nullptr;
      bool Differs = false;
      for (auto [From, V] : zip(Phi.blocks(), Phi.incoming_values())) {
        // Threads enter a later loop together, and its back edges are judged
        // there.
        bool IsLaterBackEdge = Flow.Dominators.dominates(Join, From) &&
                               !Flow.Dominators.dominates(Join, Block);
        if (isa<UndefValue>(V) || IsLaterBackEdge ||
            (From != Block && !leadsTo(From, Paths)))
          continue;
        First = First ? First : V.get();
        Differs |= !isSameComputation(First, V);
        // Threads that leave a cycle on different iterations take different
        // values along.
        if (auto *Def = dyn_cast<Instruction>(V); Def && LeavesCycle)
          if (const Cycle *C = Cycles.getCycle(Def->getParent()))
            Differs |= !C->contains(Join);
      }
      if (Differs) {
        Phis.push_back(cast<PHINode>(Order[Position.at(&Phi)]));
        Result.Influences[&Phi].push_back(&Branch);
      }
    }
  };
  for (const BasicBlock *Join : Paths.JoinDivBlocks)
    Consider(Join, /*LeavesCycle=*/false);
  for (const BasicBlock *Exit : Paths.CycleDivBlocks)
    Consider(Exit, /*LeavesCycle=*/true);
}

void Uniformity::Solver::visitStore(Instruction &Store, Cell &Target) {
  Variation Added = Result.ofControl(Store.getParent());
  for (Value *Operand : Store.operands())
    Added |= Result.of(Operand);
  Added &= Target.Private & ~Target.Contents;
  if (!Added)
    return;
  Target.Contents |= Added;
  for (Instruction *Load : Target.Loads) {
    Result.Influences[Load].push_back(&Store);
    enqueue(Load);
  }
}

IndexForm Uniformity::Solver::phiForm(PHINode &Phi) const {
  std::optional<IndexForm> Form;
  Variation IndexBits = varies::ByIndex;
  // `for (i = threadIdx.x; ...; i += 256)` is written for 256 threads.
  BinaryOperator *Next = nullptr;
  Value *Start = nullptr, *Step = nullptr;
  uint64_t Stride = 0;
  if (matchSimpleRecurrence(&Phi, Next, Start, Step) &&
      Next->getOpcode() == Instruction::Add &&
      match(Step, m_ConstantInt(Stride)) && Stride > WarpSize &&
      isPowerOf2_64(Stride) &&
      Result.formOf(Start) == IndexForm::index(Shape.indexBits()))
    IndexBits &= Stride - 1;

  for (Value *V : Phi.incoming_values()) {
    if (isa<UndefValue>(V) ||
        (isa<Instruction>(V) && !Result.Forms.contains(V)))
      continue;
    IndexForm Incoming = Result.formOf(V).restrictedTo(IndexBits);
    Form = Form ? Form->join(Incoming) : Incoming;
  }
  return Form.value_or(IndexForm::opaque(varies::Never))
      .chosenBy(Choice.lookup(&Phi));
}

void Uniformity::Solver::visitValue(Instruction &I) {
  auto *Phi = dyn_cast<PHINode>(&I);
  IndexForm Form =
      Phi ? phiForm(*Phi)
          : transfer(
                I, [&](const Value *V) { return Result.formOf(V); }, Shape);
  if (auto *Compare = dyn_cast<ICmpInst>(&I))
    for (const auto &Terms :
         {Facts.remainingTerms(*Compare), distinctTerms(*Compare)}) {
      if (!Terms)
        continue;
      Variation Remaining = varies::Never;
      for (const Value *Term : *Terms) {
        Remaining |= Result.of(Term);
        ComparedIn[Term].insert(Compare);
      }
      Form = IndexForm::opaque(Form.variation() & Remaining);
    }
  if (Cell *Source = CellOf.lookup(&I))
    Form = Form.chosenBy(Source->Contents);
  if (Variation Combined = ButterflySteps.lookup(&I))
    Form = IndexForm::opaque(Form.variation() & ~Combined &
                             ~(withinWarp(Shape) & ~varies::ByLane));
  if (uint64_t Divisor = AssumedDivisors.lookup(&I))
    Form = IndexForm::opaque(Form.variation(), Divisor);

  auto [Known, IsNew] = Result.Forms.try_emplace(&I, Form);
  if (!IsNew) {
    Form = Known->second.join(Form);
    assert(!(Known->second.variation() & ~Form.variation()) &&
           "a value that became more uniform could go round for ever");
    if (Form == Known->second)
      return;
    Known->second = Form;
  }
  for (User *U : I.users())
    enqueue(cast<Instruction>(U));
  if (auto Found = ComparedIn.find(&I); Found != ComparedIn.end())
    for (const Instruction *Compare : Found->second)
      enqueue(Compare);
}

Uniformity::Uniformity(Function &F, const ControlFlow &Flow,
                       const BlockShape &Shape, ArrayRef<Variation> Arguments)
    : Flow(Flow) {
  for (auto [Parameter, V] : zip(F.args(), Arguments))
    Forms[&Parameter] = IndexForm::opaque(V);
  Solver(*this, F, Shape).solve();
}

IndexForm Uniformity::formOf(const Value *V) const {
  if (auto *Constant = dyn_cast<ConstantInt>(V)) {
    if (Constant->getBitWidth() == 1)
      return IndexForm::constant(Constant->getZExtValue());
    if (std::optional<int64_t> N = Constant->getValue().trySExtValue())
      return IndexForm::constant(*N);
  }
  auto Found = Forms.find(V);
  return Found == Forms.end() ? IndexForm::opaque(varies::Never)
                              : Found->second;
}

Variation Uniformity::ofBranch(const BasicBlock *Block) const {
  const Value *Condition = branchCondition(*Block);
  return Condition ? of(Condition) : varies::Never;
}

SmallVector<const Instruction *> Uniformity::explain(const Value *V,
                                                     Variation Scope) const {
  // A breadth-first search, so that the shortest explanation is given.
  struct Step {
    const Instruction *I;
    size_t From;
  };
  SmallVector<Step> Steps;
  SmallPtrSet<const Value *, 32> Seen;
  size_t Current = 0;
  bool HasCause = false;
  auto Follow = [&](const Value *Cause, Variation Varies) {
    auto *I = dyn_cast<Instruction>(Cause);
    if (!I || !(Varies & Scope))
      return;
    HasCause = true;
    if (Seen.insert(I).second)
      Steps.push_back({I, Current});
  };

  for (Follow(V, of(V)); Current < Steps.size(); ++Current) {
    const Instruction *I = Steps[Current].I;
    HasCause = false;
    if (!I->isAtomic() || isa<LoadInst>(I))
      for (const Value *Operand : I->operands())
        Follow(Operand, of(Operand));
    for (const Instruction *Cause : Influences.lookup(I))
      Follow(Cause,
             Cause->isTerminator() ? ofBranch(Cause->getParent()) : Scope);
    if (I->getType()->isVoidTy() && !HasCause)
      for (const BasicBlock *Block : Flow.controllers(I->getParent()))
        Follow(Block->getTerminator(), ofBranch(Block) | ofControl(Block));
    if (!HasCause && !I->getType()->isVoidTy())
      break;
  }

  SmallVector<const Instruction *> Chain;
  if (Current == Steps.size())
    return Chain;
  for (; Current; Current = Steps[Current].From)
    Chain.push_back(Steps[Current].I);
  Chain.push_back(Steps.front().I);
  std::reverse(Chain.begin(), Chain.end());
  return Chain;
}
