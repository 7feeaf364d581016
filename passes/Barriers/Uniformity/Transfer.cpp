//===- Transfer.cpp - How one instruction's result varies -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Uniformity/Terms.h"
#include "Barriers/Uniformity/Uniformity.h"
#include "Flatten/FlatModule.h"
#include "NVPTX/SpecialRegisters.h"
#include "NVPTX/SyncOps.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::barriers;
using namespace ptxguard::barriers::varies;

Variation barriers::withinWarp(const BlockShape &Shape) {
  return Shape.MaxThreads <= WarpSize ? InBlock : ByLane;
}

static IndexForm registerForm(StringRef Name, const BlockShape &Shape) {
  // Kernels split their blocks into halves and quarters that are whole warps,
  // but `blockDim.x / 32` counts warps and may be any number.
  constexpr unsigned UsualWidthStep = 4 * WarpSize;
  Variation ByWarp = ByRow & ~withinWarp(Shape);

  if (Name == "tid.x")
    return IndexForm::index(Shape.indexBits());
  if (Name == "laneid")
    return IndexForm::index(ByLane);
  if (Name == "ntid.x")
    return Shape.WidthIsExact
               ? IndexForm::constant(Shape.MaxWidth)
               : IndexForm::blockWidth(std::clamp(bit_floor(Shape.MaxWidth),
                                                  WarpSize, UsualWidthStep));
  // Lanes often stride over rows in groups of two or four.
  if (Name == "ntid.y" || Name == "ntid.z")
    return IndexForm::opaque(Never, 4);
  if (Name == "warpsize")
    return IndexForm::constant(WarpSize);
  if (Name == "tid.y" || Name == "tid.z")
    return IndexForm::opaque(Shape.HasRows ? ByRow : Never);
  if (Name.starts_with("lanemask"))
    return IndexForm::opaque(ByLane);
  if (Name == "activemask")
    return IndexForm::opaque(ByConvergence);
  if (Name == "warpid" || Name.starts_with("clock") ||
      Name.starts_with("globaltimer"))
    return IndexForm::opaque(ByWarp | ByBlock);
  if (Name.starts_with("cluster") && Name.substr(8).starts_with("cta"))
    return IndexForm::opaque(ByClusterRank);
  if (Name.starts_with("ctaid") || Name.starts_with("clusterid") ||
      Name == "smid")
    return IndexForm::opaque(ByBlock);
  return IndexForm::opaque(Never);
}

static Variation operandVariation(const Instruction &I, FormLookup FormOf) {
  Variation V = Never;
  for (const Value *Operand : I.operands())
    V |= FormOf(Operand).variation();
  return V;
}

static Variation syncResult(const SyncOp &Op, FormLookup FormOf,
                            const BlockShape &Shape) {
  Variation Operands = operandVariation(*Op.Call, FormOf);
  auto Of = [&](Value *V) { return V ? FormOf(V).variation() : Never; };
  if (!Op.isWarpOp())
    return Operands & ~InBlock;
  if (Op.Kind == SyncOp::Vote)
    return (Operands & ~withinWarp(Shape)) | Of(Op.Mask);
  // `elect` has only a mask, and singles out one lane.
  if (Op.Kind == SyncOp::Match && Op.Call->arg_size() < 2)
    return Operands | ByLane;
  if (Op.Kind != SyncOp::Shuffle || Op.Mode != SyncOp::FromLane)
    return Operands;
  return (Operands & ~(withinWarp(Shape) & ~segmentBits(Op))) | Of(Op.Lane);
}

static IndexForm callForm(CallBase &Call, FormLookup FormOf,
                          const BlockShape &Shape) {
  if (StringRef Register = specialRegister(Call); !Register.empty())
    return registerForm(Register, Shape);
  if (SmallVector<SyncOp, 1> Ops = describeSyncOps(Call); !Ops.empty())
    return IndexForm::opaque(syncResult(Ops.back(), FormOf, Shape));
  if (Function *Callee = Call.getCalledFunction()) {
    // The compiler evaluates these intrinsics, once for all threads.
    if (isUniformMarker(*Callee) ||
        is_contained({Intrinsic::is_constant, Intrinsic::objectsize},
                     Callee->getIntrinsicID()))
      return IndexForm::opaque(Never);
    if (Callee->getIntrinsicID() == Intrinsic::expect)
      return FormOf(Call.getArgOperand(0));
    if (Callee->isIntrinsic() && Callee->getName().contains(".mul24.") &&
        Call.arg_size() == 2)
      return FormOf(Call.getArgOperand(0)) * FormOf(Call.getArgOperand(1));
  }
  IndexForm Result = IndexForm::opaque(operandVariation(Call, FormOf));
  if (match(&Call, m_MaxOrMin(m_Value(), m_Value())))
    return FormOf(Call.getArgOperand(0))
        .join(FormOf(Call.getArgOperand(1)))
        .chosenBy(Result.variation());
  return Result;
}

static Variation comparisonVariation(const ICmpInst &Compare, FormLookup FormOf,
                                     const BlockShape &Shape) {
  IndexForm Left = FormOf(Compare.getOperand(0));
  IndexForm Difference = Left - FormOf(Compare.getOperand(1));
  if (Compare.isEquality())
    return Difference.variation();
  CmpInst::Predicate Predicate = Compare.getPredicate();
  if (ICmpInst::isGT(Predicate) || ICmpInst::isLE(Predicate))
    Difference = Difference - IndexForm::constant(1);
  Variation V = Difference.signVariation(Shape.MaxWidth);
  // The optimiser tests both ends of a range as `x - first <u length`.
  if (Compare.isUnsigned() &&
      match(Compare.getOperand(0), m_Add(m_Value(), m_Negative())))
    V |= Left.signVariation(Shape.MaxWidth);
  return V;
}

/// `n - n % d` and `n + (d - n % d) % d` are multiples of d.
static std::optional<IndexForm> roundedForm(const BinaryOperator &I,
                                            FormLookup FormOf) {
  const Value *Size = nullptr, *Divided = nullptr, *Unit = nullptr;
  const Value *From = nullptr, *By = nullptr;
  auto Remainder = m_IRem(m_Value(Divided), m_Value(Unit));
  auto Lack = m_IRem(m_Sub(m_Value(From), Remainder), m_Value(By));
  if (!match(&I, m_Sub(m_Value(Size), Remainder)) &&
      !(match(&I, m_Add(m_Value(Size), Lack)) &&
        isSameComputation(From, Unit) && isSameComputation(By, Unit)))
    return std::nullopt;
  if (!isSameComputation(Size, Divided))
    return std::nullopt;
  IndexForm Rounded = FormOf(Size);
  if (I.getOpcode() == Instruction::Add)
    Rounded = Rounded + FormOf(Unit) - IndexForm::constant(1);
  return Rounded / FormOf(Unit) * FormOf(Unit);
}

static std::optional<IndexForm> arithmeticForm(const BinaryOperator &I,
                                               FormLookup FormOf) {
  IndexForm Left = FormOf(I.getOperand(0)), Right = FormOf(I.getOperand(1));
  if (I.isShift()) {
    std::optional<int64_t> Count = Right.asConstant();
    if (!Count || *Count < 0 || *Count >= 63)
      return I.getOpcode() == Instruction::Shl
                 ? std::optional(Left * IndexForm::opaque(Right.variation()))
                 : std::nullopt;
    Right = IndexForm::constant(int64_t(1) << *Count);
  }
  switch (I.getOpcode()) {
  case Instruction::Add:
    return roundedForm(I, FormOf).value_or(Left + Right);
  case Instruction::Sub:
    return roundedForm(I, FormOf).value_or(Left - Right);
  case Instruction::Mul:
  case Instruction::Shl:
    return Left * Right;
  case Instruction::UDiv:
  case Instruction::SDiv:
  case Instruction::LShr:
  case Instruction::AShr:
    return Left / Right;
  case Instruction::URem:
  case Instruction::SRem:
    return Left % Right;
  case Instruction::And:
    return Left & Right;
  case Instruction::Or:
    if (cast<PossiblyDisjointInst>(I).isDisjoint())
      return Left + Right;
    if (std::optional<int64_t> Bits = Right.asConstant())
      return (Left & IndexForm::constant(~*Bits)) + Right;
    return std::nullopt;
  default:
    return std::nullopt;
  }
}

IndexForm barriers::transfer(Instruction &I, FormLookup FormOf,
                             const BlockShape &Shape) {
  if (isAtomicUpdate(I))
    return IndexForm::opaque(Shape.indexBits() | ByRow | ByBlock);
  if (auto *Call = dyn_cast<CallBase>(&I))
    return callForm(*Call, FormOf, Shape);
  if (auto *Compare = dyn_cast<ICmpInst>(&I))
    return IndexForm::opaque(comparisonVariation(*Compare, FormOf, Shape));
  if (auto *Select = dyn_cast<SelectInst>(&I))
    return FormOf(Select->getTrueValue())
        .join(FormOf(Select->getFalseValue()))
        .chosenBy(FormOf(Select->getCondition()).variation());

  // Warps are cut from the linear index, even where rows straddle them.
  if (uint64_t Length = rowLength(I);
      Shape.HasRows && Length % WarpSize && !isPowerOf2_64(Length))
    return IndexForm::index(ByLane) +
           IndexForm::opaque(operandVariation(I, FormOf) & ~ByLane, WarpSize);

  if (I.getType()->isIntegerTy()) {
    unsigned Bits = I.getType()->getIntegerBitWidth();
    if (isa<TruncInst>(I) && Bits < varies::IndexBits)
      return FormOf(I.getOperand(0)) % IndexForm::constant(1 << Bits);
    if (isa<ZExtInst, SExtInst, TruncInst, FreezeInst>(I))
      return FormOf(I.getOperand(0));
    if (auto *Binary = dyn_cast<BinaryOperator>(&I); Binary && Bits > 1)
      if (std::optional<IndexForm> Form = arithmeticForm(*Binary, FormOf))
        return *Form;
  }
  return IndexForm::opaque(operandVariation(I, FormOf));
}
