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
  void translateAccess(const Instruction &I, std::vector<Operation> &Code);
  void translateCall(const CallInst &I, std::vector<Operation> &Code);
  void translate(const Instruction &I, std::vector<Operation> &Code);
  Edge edge(const BasicBlock &From, const BasicBlock *To, bool IsDirect);
  Edge branchEdge(const BasicBlock &From, const BasicBlock *To);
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
  if (auto *Expression = dyn_cast<ConstantExpr>(&C);
      Expression && Expression->getOpcode() == Instruction::Trunc) {
    Word Whole = valueOf(*Expression->getOperand(0));
    return Whole ? Word(SignExtend64(*Whole, widthOf(&C))) : std::nullopt;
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
  else if (auto *Parameter = dyn_cast<Argument>(V);
           Parameter && Parameter->hasByValAttr())
    Initial = newBuffer();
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

void TrialProgram::Translator::translateAccess(const Instruction &I,
                                               std::vector<Operation> &Code) {
  const auto *Found = Slice.Accesses.find(&I);
  if (Found == Slice.Accesses.end())
    return;
  const AddressSlice::AddressUse &Use = Found->second;
  unsigned Address = registerOf(Use.Address);
  auto Adjust = [&](unsigned Opcode, std::array<unsigned, 3> Operands) {
    Address = newRegister();
    Code.push_back({Opcode, Address, Operands});
  };
  if (Use.Displacement)
    Adjust(Instruction::Add, {Address, newRegister(Use.Displacement)});
  if (Use.Guard)
    Adjust(Instruction::Select, {registerOf(Use.Guard), Address, Unknown});
  Code.push_back({Access, unsigned(Found - Slice.Accesses.begin()), {Address}});
  if (Slice.CopySteps.contains(&I))
    Code.push_back({StartCopy, Unknown, {Address}});
  if (auto Write = Slice.DataWrites.find(&I); Write != Slice.DataWrites.end())
    Code.push_back({Remember,
                    Unknown,
                    {Address, Write->second ? registerOf(Write->second)
                                            : unsigned(Unknown)}});
}

void TrialProgram::Translator::translateCall(const CallInst &I,
                                             std::vector<Operation> &Code) {
  unsigned Result = registerOf(&I);
  auto Operand = [&](unsigned Index) {
    return registerOf(I.getOperand(Index));
  };
  auto Apply = [&](unsigned Opcode, unsigned Second) {
    Code.push_back(
        {Opcode, Result, {Operand(0), Operand(Second)}, widthOf(&I)});
  };
  auto Pick = [&](CmpInst::Predicate Predicate, unsigned Other) {
    Code.push_back(
        {Instruction::ICmp, Result, {Operand(0), Other}, 64, Predicate});
    Code.push_back({Instruction::Select, Result, {Result, Operand(0), Other}});
  };
  if (auto *Extreme = dyn_cast<MinMaxIntrinsic>(&I)) {
    Pick(Extreme->getPredicate(), Operand(1));
  } else if (I.getIntrinsicID() == Intrinsic::abs) {
    unsigned Negated = newRegister();
    Code.push_back(
        {Instruction::Sub, Negated, {newRegister(0), Operand(0)}, widthOf(&I)});
    Pick(CmpInst::ICMP_SGT, Negated);
  } else if (I.getIntrinsicID() == Intrinsic::ctpop) {
    Apply(CountOnes, 0);
  } else if (I.getIntrinsicID() == Intrinsic::ctlz) {
    Apply(LeadingZeros, 0);
  } else if (I.getIntrinsicID() == Intrinsic::cttz) {
    Apply(TrailingZeros, 0);
  } else if (I.getIntrinsicID() == Intrinsic::bitreverse) {
    Apply(ReverseBits, 0);
  } else if (inlinePTXText(I) == "bfind.shiftamt.u32 $0, $1;") {
    // The second half of libdevice's __ffs.
    Apply(LeadingZeros, 0);
    Code.push_back(
        {Instruction::Select, Result, {Operand(0), Result, newRegister(-1)}});
  } else if (!Slice.Addresses.empty() && (nvvmName(I) == "isspacep.shared" ||
                                          nvvmName(I) == "isspacep.global")) {
    // Shared arrays have been placed below all buffers.
    Code.push_back({Instruction::ICmp,
                    Result,
                    {Operand(0), newRegister(int64_t(1) << (BufferShift - 1))},
                    64,
                    nvvmName(I).ends_with("shared") ? CmpInst::ICMP_ULT
                                                    : CmpInst::ICMP_UGE});
  } else if (nvvmName(I) == "mulhi.ui") {
    Apply(MulHigh, 1);
  } else if (nvvmName(I).starts_with("mul24.") && I.arg_size() == 2) {
    Apply(Instruction::Mul, 1);
  }
}

/// The register of an instruction that gets no operation stays unknown.
void TrialProgram::Translator::translate(const Instruction &I,
                                         std::vector<Operation> &Code) {
  if (auto Found = BarrierNumbers.find(&I); Found != BarrierNumbers.end())
    return Code.push_back({Barrier, Found->second, {}});
  if (Slice.Waits.contains(&I))
    return Code.push_back({Wait, Unknown, {}});
  translateAccess(I, Code);
  if (auto Found = Slice.CopySteps.find(&I); Found != Slice.CopySteps.end()) {
    AddressSlice::CopyStep Step = Found->second;
    if (Step.Kind == AddressSlice::CopyStep::Commit)
      Code.push_back({CommitCopies, Unknown, {}});
    else if (Step.Kind == AddressSlice::CopyStep::Await)
      Code.push_back({AwaitCopies, unsigned(Step.Spared + 1), {}});
  }

  if (I.getType()->isVoidTy())
    return;
  unsigned Result = registerOf(&I);
  if (Result == Unknown || Slice.Inputs.contains(&I))
    return;
  auto Operand = [&](unsigned Index) {
    return registerOf(I.getOperand(Index));
  };
  if (auto Found = Slice.Data.find(&I); Found != Slice.Data.end()) {
    Code.push_back(
        {MakeUp,
         Result,
         {isa<LoadInst>(I) ? Operand(0) : unsigned(Unknown),
          FirstInput + Found->second.Input, unsigned(Program.Data.size())},
         widthOf(&I)});
    Program.Data.push_back(Found->second);
  } else if (auto *Address = dyn_cast<GetElementPtrInst>(&I)) {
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
  } else if (auto *Call = dyn_cast<CallInst>(&I)) {
    translateCall(*Call, Code);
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

/// Real data may never lead round a barrier, so where made-up data does, the
/// barrier still counts.
TrialProgram::Edge TrialProgram::Translator::branchEdge(const BasicBlock &From,
                                                        const BasicBlock *To) {
  Edge Result = edge(From, To, /*IsDirect=*/true);
  if (!Slice.BarriersOnData.contains(&From))
    return Result;
  const Loop *L = Flow.Loops.getLoopFor(&From);
  if (L && !L->contains(To))
    Result.LeavesLoop = NodeNumbers.at(L->getHeader());
  else
    Result.SkipsBarrier = !Flow.sideHas(&From, To, [&](const BasicBlock *At) {
      return any_of(Slice.Barriers,
                    [&](const Instruction *I) { return I->getParent() == At; });
    });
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
  if (!Condition || !Slice.Needed.contains(End) ||
      Slice.BarriersOnData.lookup(&Block))
    return;
  Result.Condition = registerOf(Condition);
  Result.Default = branchEdge(Block, End->getSuccessor(0));
  auto AddCase = [&](int64_t Choice, const BasicBlock *To) {
    Result.Cases.emplace_back(Choice, branchEdge(Block, To));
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
  // A launch gives a flag as 0 or 1, which has to be extended from its width.
  std::vector<Operation> Prologue;
  for (auto [V, Number] : Slice.Inputs) {
    unsigned Input = FirstInput + Number;
    if (V->getType()->isIntegerTy(1))
      Prologue.push_back({Instruction::Or, Input, {Input, Input}, 1});
    Registers[V] = Input;
  }
  for (const Instruction *Barrier : Slice.Barriers)
    BarrierNumbers.try_emplace(Barrier, BarrierNumbers.size());
  for (const BasicBlock &Block : *Slice.Kernel)
    NodeNumbers.try_emplace(&Block, NodeNumbers.size());

  for (const BasicBlock &Block : *Slice.Kernel) {
    Node &Result = Program.Nodes.emplace_back();
    Result.Code = std::exchange(Prologue, {});
    for (const Instruction &I : Block)
      if (Slice.Needed.contains(&I))
        translate(I, Result.Code);
    translateExits(Block, Result);
  }
}

TrialProgram::TrialProgram(const AddressSlice &Slice, const ControlFlow &Flow)
    : Roles(Slice.Roles), HasWaits(!Slice.Waits.empty()) {
  Translator(*this, Slice, Flow).translate();
}
