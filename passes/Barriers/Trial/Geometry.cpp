//===- Geometry.cpp - What index arithmetic says of the launch ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Trial/Trial.h"
#include "NVPTX/Target.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::barriers;

/// No larger constant is taken for a length or a step.
static constexpr int64_t MaxTerm = 1 << 28;

std::optional<unsigned> barriers::axisOfRegister(const Value &V,
                                                 StringRef Name) {
  StringRef Register = specialRegister(V);
  if (!Register.consume_front(Name) || !Register.consume_front(".") ||
      Register.size() != 1 || Register[0] < 'x')
    return std::nullopt;
  return Register[0] - 'x';
}

namespace {
/// The terms of a sum that are multiples of the coordinates. Others are left
/// out: this only proposes launches, which are then tried.
struct IndexSum {
  int64_t Constant = 0;
  using PerAxis = std::array<int64_t, Axes>;
  PerAxis Thread{}, Extent{}, Block{}, BlockTimesExtent{};

  AxisGeometry::Step step(unsigned Axis) const {
    return {Block[Axis], BlockTimesExtent[Axis]};
  }

  /// The axis along which the sum grows from block to block, if just one.
  std::optional<unsigned> onlyAxis() const {
    auto Moving = make_filter_range(
        seq(Axes), [&](unsigned Axis) { return bool(step(Axis)); });
    return hasSingleElement(Moving) ? std::optional(*Moving.begin())
                                    : std::nullopt;
  }

  IndexSum &add(const IndexSum &Other, int64_t Factor) {
    auto Add = [&](int64_t &Term, int64_t More) {
      Term += More * Factor;
      if (std::abs(Term) > MaxTerm)
        Term = 0;
    };
    Add(Constant, Other.Constant);
    for (PerAxis IndexSum::*Kind :
         {&IndexSum::Thread, &IndexSum::Extent, &IndexSum::Block,
          &IndexSum::BlockTimesExtent})
      for (unsigned Axis : seq(Axes))
        Add((this->*Kind)[Axis], (Other.*Kind)[Axis]);
    return *this;
  }
};

class GeometryReader {
public:
  explicit GeometryReader(const KernelSlices &Slices) : Slices(Slices) {}

  void visit(const Instruction &I);
  Geometry finish(const BlockShape &Shape) &&;

private:
  IndexSum sumOf(const Value *V) const;
  IndexSum compute(const Instruction &I);
  void addCoordinate(const Value *V, int64_t Length);
  void addCoordinates(const Instruction &I);
  bool addExtent(unsigned Axis, int64_t Extent);
  void addExtents(const Instruction &I);

  const KernelSlices &Slices;
  Geometry Along;
  DenseMap<const Value *, IndexSum> Known;
  /// The sizes of tiles, as constants and as multiples of blockDim.
  std::array<SmallSetVector<int64_t, 4>, Axes> FixedTiles, ScaledTiles;
};
} // namespace

static int64_t smallConstant(const Value *V) {
  auto *Constant = dyn_cast<ConstantInt>(V);
  return Constant && Constant->getValue().abs().ule(MaxTerm)
             ? Constant->getSExtValue()
             : 0;
}

IndexSum GeometryReader::sumOf(const Value *V) const {
  return isa<Constant>(V) ? IndexSum{smallConstant(V)} : Known.lookup(V);
}

IndexSum GeometryReader::compute(const Instruction &I) {
  IndexSum Result;
  if (std::optional<unsigned> Axis = axisOfRegister(I, "tid"))
    Result.Thread[*Axis] = 1;
  if (std::optional<unsigned> Axis = axisOfRegister(I, "ctaid"))
    Result.Block[*Axis] = 1;
  if (std::optional<unsigned> Axis = axisOfRegister(I, "ntid"))
    Result.Extent[*Axis] = 1;

  const Value *A = nullptr, *B = nullptr;
  uint64_t Shift = 0;
  if (isa<CastInst, FreezeInst>(I))
    return sumOf(I.getOperand(0));
  if (match(&I, m_CombineOr(m_Add(m_Value(A), m_Value(B)),
                            m_Or(m_Value(A), m_Value(B)))))
    return sumOf(A).add(sumOf(B), 1);
  if (match(&I, m_Sub(m_Value(A), m_Value(B))))
    return sumOf(A).add(sumOf(B), -1);
  if (match(&I, m_Shl(m_Value(A), m_ConstantInt(Shift))) &&
      Shift <= Log2_64(MaxTerm))
    return Result.add(sumOf(A), int64_t(1) << Shift);
  if (match(&I, m_Mul(m_Value(A), m_Value(B)))) {
    if (isa<Constant>(A) || isa<Constant>(B))
      return Result.add(sumOf(A), smallConstant(B))
          .add(sumOf(B), smallConstant(A));
    IndexSum Left = sumOf(A), Right = sumOf(B), Product;
    for (unsigned Axis : seq(Axes))
      Product.BlockTimesExtent[Axis] = Left.Block[Axis] * Right.Extent[Axis] +
                                       Left.Extent[Axis] * Right.Block[Axis];
    return Result.add(Product, 1);
  }
  // A counter that starts at a coordinate, or a coordinate that is clamped.
  if (isa<PHINode, SelectInst, MinMaxIntrinsic>(I))
    for (const Value *Operand : I.operands())
      if (Operand->getType() == I.getType() && sumOf(Operand).onlyAxis())
        return sumOf(Operand);
  return Result;
}

void GeometryReader::addCoordinate(const Value *V, int64_t Length) {
  IndexSum Sum = sumOf(V);
  if (std::optional<unsigned> Axis = Sum.onlyAxis())
    Along[*Axis].Coordinates.push_back(
        {Sum.step(*Axis), uint64_t(std::max<int64_t>(Length, 0))});
}

/// A coordinate shows in being bounded, wrapped or mirrored, or in its use as
/// the row or the column of `row * n + column`.
void GeometryReader::addCoordinates(const Instruction &I) {
  if (!isa<BinaryOperator, ICmpInst>(I))
    return;
  auto IsRowStart = [](const Value *V) {
    return match(V, m_Mul(m_Unless(m_Constant()), m_Unless(m_Constant())));
  };
  for (unsigned Side : {0, 1}) {
    const Value *V = I.getOperand(Side), *Other = I.getOperand(1 - Side);
    if (std::optional<unsigned> Axis = sumOf(V).onlyAxis())
      Along[*Axis].IsBounded |= isa<ICmpInst>(I) && !match(Other, m_Zero());
    if (isa<ICmpInst>(I) || match(&I, m_IRem(m_Specific(V), m_Value())))
      addCoordinate(V, smallConstant(Other));
    else if (match(&I, m_Sub(m_Value(), m_Specific(V))))
      addCoordinate(V, sumOf(Other).onlyAxis() ? 0 : sumOf(Other).Constant + 1);
    else if (IsRowStart(&I) ||
             (I.getOpcode() == Instruction::Add && IsRowStart(Other)))
      addCoordinate(V, 0);
  }
}

bool GeometryReader::addExtent(unsigned Axis, int64_t Extent) {
  if (Extent < 2 || Extent > MaxBlockThreads)
    return false;
  Along[Axis].NamedExtents.insert(Extent);
  return true;
}

void GeometryReader::addExtents(const Instruction &I) {
  IndexSum Sum = sumOf(&I);
  for (unsigned Axis : seq(Axes)) {
    auto [Fixed, Scaled] = Sum.step(Axis);
    if (Fixed > 1)
      FixedTiles[Axis].insert(Fixed);
    if (Scaled > 0)
      ScaledTiles[Axis].insert(Scaled);
    if (Sum.Thread[Axis] < 0 && Fixed >= 0 && Scaled >= 0 && Sum.Constant > 0) {
      FixedTiles[Axis].insert(Sum.Constant + 1);
      if (Sum.Thread[Axis] == -1)
        addExtent(Axis, Sum.Constant + 1);
    }
    if (Sum.Thread[Axis] == 1 && addExtent(Axis, Fixed) &&
        Slices.Stores.Needed.contains(&I))
      Along[Axis].StoreSteps.insert(Fixed);
    // Groups of this many threads may be meant to lie within a block.
    if (I.isIntDivRem() && sumOf(I.getOperand(0)).BlockTimesExtent[Axis])
      addExtent(Axis, smallConstant(I.getOperand(1)));
  }

  auto *Element = dyn_cast<GetElementPtrInst>(&I);
  if (!Element ||
      getUnderlyingObject(Element)->getType()->getPointerAddressSpace() !=
          NVPTXAS::ADDRESS_SPACE_SHARED)
    return;
  auto *Array = dyn_cast<ArrayType>(Element->getSourceElementType());
  if (!Array || Element->getNumIndices() != 2)
    return;
  IndexSum Index = sumOf(I.getOperand(2));
  for (unsigned Axis : seq(Axes))
    if (Index.Thread[Axis] == 1)
      addExtent(Axis, Array->getNumElements());
}

void GeometryReader::visit(const Instruction &I) {
  if (I.getType()->isIntegerTy()) {
    addCoordinates(I);
    IndexSum Sum = compute(I);
    Known[&I] = Sum;
  }
  addExtents(I);

  // An axis that is only printed, or recorded with an error, is not in use.
  if (!Slices.Races.Needed.contains(&I) && !Slices.Stores.Needed.contains(&I))
    return;
  if (std::optional<unsigned> Axis = axisOfRegister(I, "tid"))
    Along[*Axis].HasThreads = true;
  if (std::optional<unsigned> Axis = axisOfRegister(I, "ctaid"))
    Along[*Axis].HasBlocks = true;
}

Geometry GeometryReader::finish(const BlockShape &Shape) && {
  for (auto [Axis, Found] : enumerate(Along)) {
    Found.HasThreads = Axis == 0 || (Found.HasThreads && Shape.HasRows);
    Found.FollowsBlockDim = !ScaledTiles[Axis].empty();
    Found.HasFixedStep = !FixedTiles[Axis].empty();
    for (int64_t Fixed : FixedTiles[Axis])
      for (int64_t Scaled : ScaledTiles[Axis])
        if (Fixed % Scaled == 0)
          addExtent(Axis, Fixed / Scaled);
  }
  Along[0].HasBlocks |= !Along[1].HasBlocks && !Along[2].HasBlocks;
  for (auto [Found, IsAlone] : zip(Along, Shape.IsAlone))
    Found.HasBlocks &= !IsAlone;
  return std::move(Along);
}

Geometry barriers::readGeometry(const KernelSlices &Slices,
                                const BlockShape &Shape) {
  GeometryReader Reader(Slices);
  for (BasicBlock *Block :
       ReversePostOrderTraversal<Function *>(Slices.Races.Kernel))
    for (const Instruction &I : *Block)
      Reader.visit(I);
  return std::move(Reader).finish(Shape);
}

uint64_t AxisGeometry::span(unsigned Extent) const {
  int64_t Span = 0;
  for (const Coordinate &C : Coordinates)
    Span = std::max(Span, std::abs(C.PerBlock.at(Extent)));
  return Span ? std::min(Span, MaxTerm) : Extent;
}

uint64_t AxisGeometry::statedBlocks(unsigned Extent) const {
  uint64_t Blocks = 0;
  for (const Coordinate &C : Coordinates)
    if (int64_t Step = C.PerBlock.at(Extent); Step > 0)
      Blocks = std::max(Blocks, divideCeil(C.Length, uint64_t(Step)));
  return Blocks;
}
