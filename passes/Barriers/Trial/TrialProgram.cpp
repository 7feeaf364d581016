//===- TrialProgram.cpp - Translating a slice -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Trial/TrialProgram.h"
#include "NVPTX/InlinePTX.h"
#include "llvm/IR/DataLayout.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

/// Buffers lie this many bits apart, so that no index leads from one to
/// another.
static constexpr unsigned BufferShift = 44;

/// A value for a stride that no small multiples of the others add up to. Any
/// element's size that is a power of two divides it.
static int64_t unrelatedStride(unsigned Number) {
  // A linear function of the number would relate them.
  uint64_t Mixed = (Number + 1) * 0x9e3779b97f4a7c15;
  Mixed = (Mixed ^ (Mixed >> 31)) * 0xbf58476d1ce4e5b9;
  return (Mixed >> 12) * 16;
}

class TrialProgram::Translator {
public:
  Translator(TrialProgram &Program, const AddressSlice &Slice,
             const ControlFlow &Flow)
      : Program(Program), Slice(Slice), Flow(Flow),
        Layout(Slice.Kernel->getDataLayout()) {}

  void translate();

private:
  unsigned newRegister(Word Initial = std::nullopt) {
    Program.InitialRegisters.push_back(Initial);
    return Program.InitialRegisters.size() - 1;
  }
  int64_t newBuffer() { return ++Buffers << BufferShift; }
  Word valueOf(const Constant &C);
  unsigned registerOf(const Value *V);
  unsigned widthOf(const Value *V) const;
  void translateAddress(const GetElementPtrInst &I,
                        std::vector<Operation> &Code);
  void translate(const Instruction &I, std::vector<Operation> &Code);
  Edge edge(const BasicBlock &From, const BasicBlock *To, bool IsDirect);
  void translateExits(const BasicBlock &Block, Node &Result);

  TrialProgram &Program;
  const AddressSlice &Slice;
  const ControlFlow &Flow;
  const DataLayout &Layout;
  DenseMap<const Value *, unsigned> Registers;
  DenseMap<const BasicBlock *, unsigned> NodeNumbers;
  DenseMap<const Instruction *, unsigned> BarrierNumbers;
  int64_t Buffers = 0;
};

TrialProgram::Word TrialProgram::Translator::valueOf(const Constant &C) {
  if (auto *Number = dyn_cast<ConstantInt>(&C))
    return Number->getValue().trySExtValue();
  if (auto *Cast = dyn_cast<PtrToIntOperator>(&C)) {
    unsigned Pointer = registerOf(Cast->getPointerOperand());
    return Program.InitialRegisters[Pointer];
  }
  if (!C.getType()->isPointerTy())
    return std::nullopt;
  if (isa<ConstantPointerNull>(C))
    return 0;
  if (isa<GlobalVariable>(C))
    return Slice.Addresses.contains(&C) ? Slice.Addresses.at(&C) : newBuffer();

  APInt Offset(Layout.getIndexTypeSizeInBits(C.getType()), 0);
  const Value *Base = C.stripAndAccumulateConstantOffsets(
      Layout, Offset, /*AllowNonInbounds=*/true);
  unsigned Start = Base == &C ? unsigned(Unknown) : registerOf(Base);
  Word Address = Program.InitialRegisters[Start];
  return Address ? Word(*Address + Offset.getLimitedValue()) : std::nullopt;
}

unsigned TrialProgram::Translator::registerOf(const Value *V) {
  if (auto Found = Registers.find(V); Found != Registers.end())
    return Found->second;
  if (!V->getType()->isIntOrPtrTy() || widthOf(V) > 64)
    return Unknown;
  for (auto [Name, First] : {std::pair("tid", ThreadIdx),
                             {"ntid", BlockDim},
                             {"ctaid", BlockIdx},
                             {"nctaid", GridDim}})
    if (std::optional<unsigned> Axis = axisOfRegister(*V, Name))
      return First + *Axis;
  StringRef Special = specialRegister(*V);
  if (Special == "laneid")
    return Lane;

  Word Initial;
  if (Special == "warpsize")
    Initial = WarpSize;
  else if (auto *C = dyn_cast<Constant>(V))
    Initial = valueOf(*C);
  unsigned Register = newRegister(Initial);
  return Registers[V] = Register;
}

/// A made-up stride needs all 64 bits. The real one is taken not to overflow.
unsigned TrialProgram::Translator::widthOf(const Value *V) const {
  unsigned Bits = Layout.getTypeSizeInBits(V->getType());
  return Slice.Strided.contains(V) ? std::max(Bits, 64U) : Bits;
}

void TrialProgram::Translator::translateAddress(const GetElementPtrInst &I,
                                                std::vector<Operation> &Code) {
  unsigned Bits = Layout.getIndexTypeSizeInBits(I.getType());
  SmallMapVector<Value *, APInt, 4> Indices;
  APInt Offset(Bits, 0);
  if (Bits > 64 || !I.collectOffset(Layout, Bits, Indices, Offset))
    return;
  unsigned Result = registerOf(&I), Sum = registerOf(I.getPointerOperand());
  auto Add = [&](unsigned Term) {
    Code.push_back({Instruction::Add, Result, {Sum, Term}});
    Sum = Result;
  };
  for (auto &[Index, Scale] : Indices) {
    unsigned Product = newRegister();
    Code.push_back({Instruction::Mul,
                    Product,
                    {registerOf(Index), newRegister(Scale.getSExtValue())}});
    Add(Product);
  }
  if (Indices.empty() || !Offset.isZero())
    Add(newRegister(Offset.getSExtValue()));
}

/// The register of an instruction that gets no operation stays unknown.
void TrialProgram::Translator::translate(const Instruction &I,
                                         std::vector<Operation> &Code) {
  if (auto Found = BarrierNumbers.find(&I); Found != BarrierNumbers.end())
    return Code.push_back({Instruction::Fence, Found->second, {}});
  if (const auto *Found = Slice.Accesses.find(&I);
      Found != Slice.Accesses.end())
    return Code.push_back({Instruction::Load,
                           unsigned(Found - Slice.Accesses.begin()),
                           {registerOf(Found->second.Address)}});

  unsigned Result = registerOf(&I);
  if (Result == Unknown || Slice.Inputs.contains(&I))
    return;
  auto Operand = [&](unsigned Index) {
    return registerOf(I.getOperand(Index));
  };
  if (auto *Address = dyn_cast<GetElementPtrInst>(&I)) {
    translateAddress(*Address, Code);
  } else if (isa<BinaryOperator>(I)) {
    Code.push_back(
        {I.getOpcode(), Result, {Operand(0), Operand(1)}, widthOf(&I)});
  } else if (isa<SelectInst>(I)) {
    Code.push_back(
        {I.getOpcode(), Result, {Operand(0), Operand(1), Operand(2)}});
  } else if (isa<ZExtInst>(I) && Operand(0) != Unknown) {
    Code.push_back({I.getOpcode(),
                    Result,
                    {Operand(0), Operand(0)},
                    widthOf(I.getOperand(0))});
  } else if (isa<CastInst, FreezeInst>(I)) {
    Code.push_back(
        {Instruction::Or, Result, {Operand(0), Operand(0)}, widthOf(&I)});
  } else if (auto *Compare = dyn_cast<ICmpInst>(&I)) {
    Code.push_back({I.getOpcode(),
                    Result,
                    {Operand(0), Operand(1)},
                    64,
                    Compare->getPredicate()});
  } else if (auto *Extreme = dyn_cast<MinMaxIntrinsic>(&I)) {
    Code.push_back({Instruction::ICmp,
                    Result,
                    {Operand(0), Operand(1)},
                    64,
                    Extreme->getPredicate()});
    Code.push_back(
        {Instruction::Select, Result, {Result, Operand(0), Operand(1)}});
  } else if (nvvmName(I).starts_with("mul24.") &&
             cast<CallBase>(I).arg_size() == 2) {
    Code.push_back(
        {Instruction::Mul, Result, {Operand(0), Operand(1)}, widthOf(&I)});
  }
}

/// Unless \p IsDirect, code lies between the two that is passed over.
TrialProgram::Edge TrialProgram::Translator::edge(const BasicBlock &From,
                                                  const BasicBlock *To,
                                                  bool IsDirect) {
  Edge Result;
  if (!To)
    return Result;
  Result.Target = NodeNumbers.at(To);
  Result.IsBackEdge =
      Flow.Loops.isLoopHeader(To) && Flow.Loops.getLoopFor(To)->contains(&From);
  for (const PHINode &Phi : To->phis())
    if (Slice.Needed.contains(&Phi) && registerOf(&Phi) != Unknown)
      Result.Moves.emplace_back(
          registerOf(&Phi),
          IsDirect ? registerOf(Phi.getIncomingValueForBlock(&From))
                   : unsigned(Unknown));
  return Result;
}

void TrialProgram::Translator::translateExits(const BasicBlock &Block,
                                              Node &Result) {
  const BasicBlock *Meeting = Flow.meetingPoint(&Block);
  Result.Skip = edge(Block, Meeting, Block.getUniqueSuccessor());
  Result.Skip.SkipsBarrier = Slice.BarrierControllers.contains(&Block);
  if (const BasicBlock *Next = Slice.Presumed.lookup(&Block))
    Result.Skip = edge(Block, Next, /*IsDirect=*/true);
  if (Flow.Loops.isLoopHeader(&Block)) {
    const Loop *L = Flow.Loops.getLoopFor(&Block);
    while (Meeting && L->contains(Meeting))
      Meeting = Flow.meetingPoint(Meeting);
    Result.Leave = edge(Block, Meeting, /*IsDirect=*/false);
    Result.LoopHasBarrier = any_of(
        Slice.Barriers, [&](const Instruction *I) { return L->contains(I); });
    Result.Leave.SkipsBarrier =
        Result.LoopHasBarrier || any_of(L->blocks(), [&](const BasicBlock *At) {
          return Slice.BarrierControllers.contains(At);
        });
  }

  const Instruction *End = Block.getTerminator();
  const Value *Condition = branchCondition(Block);
  if (!Condition || !Slice.Needed.contains(End))
    return;
  Result.Condition = registerOf(Condition);
  Result.Default = edge(Block, End->getSuccessor(0), /*IsDirect=*/true);
  auto AddCase = [&](int64_t Choice, const BasicBlock *To) {
    Result.Cases.emplace_back(Choice, edge(Block, To, /*IsDirect=*/true));
  };
  if (isa<BranchInst>(End))
    AddCase(0, End->getSuccessor(1));
  else if (Result.Condition != Unknown)
    for (auto Case : cast<SwitchInst>(End)->cases())
      AddCase(Case.getCaseValue()->getSExtValue(), Case.getCaseSuccessor());
}

void TrialProgram::Translator::translate() {
  Program.InitialRegisters.resize(FirstInput);
  for (auto [Number, Role] : enumerate(Slice.Roles))
    newRegister(Role == AddressSlice::Stride ? unrelatedStride(Number)
                                             : newBuffer());
  for (auto [V, Number] : Slice.Inputs)
    Registers[V] = FirstInput + Number;
  for (const Instruction *Barrier : Slice.Barriers)
    BarrierNumbers.try_emplace(Barrier, BarrierNumbers.size());
  for (const BasicBlock &Block : *Slice.Kernel)
    NodeNumbers.try_emplace(&Block, NodeNumbers.size());

  for (const BasicBlock &Block : *Slice.Kernel) {
    Node &Result = Program.Nodes.emplace_back();
    for (const Instruction &I : Block)
      if (Slice.Needed.contains(&I))
        translate(I, Result.Code);
    translateExits(Block, Result);
  }
}

TrialProgram::TrialProgram(const AddressSlice &Slice, const ControlFlow &Flow)
    : Roles(Slice.Roles) {
  Translator(*this, Slice, Flow).translate();
}
