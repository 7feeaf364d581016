//===- ArrayParts.cpp - Arrays that are bounds of their own ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A subscript states the type of its array, but so does one of a union's member
// or after a cast. So an array is a bound only if the steps that lead to it
// show that it is a row, or a field that nothing can have been allocated after.
//
// clang leaves out each step of zero bytes from a constant, and inlining turns
// other constant steps into bytes. Those are found again in the type of the
// last step that is left, or of the variable.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Preserve/ArrayParts.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard::bounds;

namespace {
/// One of the things around an array.
struct Level {
  /// Null for an array, and for arithmetic on a pointer.
  StructType *Struct;
  /// The field. For an array, 0 if it is certain to be the first element.
  uint64_t Position;
};

struct Surroundings {
  /// From the inside out.
  SmallVector<Level, 4> Levels;
  /// What the last of them is.
  enum { Unknown, Parameter, WholeObject } End = Unknown;
};
} // namespace

/// Without "struct.", and what LLVM appends to tell instances apart.
static StringRef sourceName(const StructType *T) {
  return T->hasName() ? T->getName().split('.').second.split('.').first : "";
}

static bool isUnion(const StructType *T) {
  return T->hasName() && T->getName().starts_with("union.");
}

static bool isStdArray(const StructType *T) {
  StringRef Name = sourceName(T);
  Name.consume_front("cuda::");
  return Name.starts_with("std::") && Name.ends_with("::array");
}

static bool isBytes(Type *T) {
  return (T->isArrayTy() ? T->getArrayElementType() : T)->isIntegerTy(8);
}

/// clang spells out tail padding as a field of bytes, where LLVM's own layout
/// would give another size. A last field of `char` can look the same.
static bool mayEndInPadding(StructType *T, const DataLayout &DL) {
  const StructLayout &Layout = *DL.getStructLayout(T);
  uint64_t Size = Layout.getSizeInBytes();
  uint64_t Used = Layout.getElementOffset(T->getNumElements() - 1);
  Type *Last = T->elements().back();
  return isBytes(Last) && Used + DL.getTypeAllocSize(Last) == Size && Size - Used < MinAlign(Size, 0) &&
         alignTo(Used, Layout.getAlignment()) != Size;
}

static bool isLastField(Level Field, const DataLayout &DL) {
  uint64_t After = Field.Struct->getNumElements() - 1 - Field.Position;
  return After == 0 || (After == 1 && mayEndInPadding(Field.Struct, DL));
}

/// A variable has the type of its initialiser. That is a literal struct for a
/// union, with bytes after its member, and a packed one for an array that ends
/// in zeros.
static bool mayBeUnion(StructType *T) {
  return isUnion(T) || (T->isLiteral() && isBytes(T->elements().back()) &&
                        !isBytes(T->elements().front()));
}

/// Adds the levels around a \p Wanted at \p Offset of \p Outer, if it has one.
static bool descend(Type *Outer, uint64_t Offset, Type *Wanted,
                    const DataLayout &DL, SmallVectorImpl<Level> &Levels) {
  if (!Outer->isSized() || Outer->isScalableTy() ||
      Offset >= DL.getTypeAllocSize(Outer))
    return false;
  auto *Struct = dyn_cast<StructType>(Outer);
  bool IsLiteral = Struct && Struct->isLiteral();
  if (!Offset && (Outer == Wanted || (IsLiteral && DL.getTypeAllocSize(Outer) ==
                                                       DL.getTypeAllocSize(Wanted))))
    return true;
  Level Found{};
  Type *Inner = nullptr;
  if (auto *Array = dyn_cast<ArrayType>(Outer)) {
    Inner = Array->getElementType();
    Found.Position = Offset / DL.getTypeAllocSize(Inner);
    Offset %= DL.getTypeAllocSize(Inner);
  } else if (Struct && !mayBeUnion(Struct)) {
    const StructLayout &Layout = *DL.getStructLayout(Struct);
    Found = {IsLiteral && Struct->isPacked() ? nullptr : Struct,
             Layout.getElementContainingOffset(Offset)};
    Inner = Struct->getElementType(Found.Position);
    Offset -= Layout.getElementOffset(Found.Position);
  }
  if (!Inner || !descend(Inner, Offset, Wanted, DL, Levels))
    return false;
  Levels.push_back(Found);
  return true;
}

/// Null unless \p V is a whole object.
static Type *typeOfObject(Value *V) {
  if (auto *Variable = dyn_cast<GlobalVariable>(V))
    return Variable->getValueType();
  if (auto *Alloca = dyn_cast<AllocaInst>(V))
    return Alloca->isArrayAllocation() ? nullptr : Alloca->getAllocatedType();
  auto *Parameter = dyn_cast<Argument>(V);
  return Parameter ? Parameter->getParamByValType() : nullptr;
}

/// Unlike stripPointerCasts(), this keeps the steps that add nothing.
static Value *stripCastsAndBytes(Value *Pointer, uint64_t &Offset) {
  while (true) {
    uint64_t Bytes = 0;
    Value *From = nullptr;
    if (auto *Cast = dyn_cast<AddrSpaceCastOperator>(Pointer))
      From = Cast->getPointerOperand();
    else if (!match(Pointer, m_PtrAdd(m_Value(From), m_ConstantInt(Bytes))))
      return Pointer;
    Offset += Bytes;
    Pointer = From;
  }
}

static Surroundings surroundingsOf(Value *Start, Type *T,
                                   const DataLayout &DL) {
  Surroundings Found;
  while (true) {
    uint64_t Offset = 0;
    Start = stripCastsAndBytes(Start, Offset);
    auto *Step = dyn_cast<GEPOperator>(Start);
    Type *Outer = Step ? Step->getResultElementType() : typeOfObject(Start);
    if (!Outer && isa<Argument>(Start))
      Found.End = Surroundings::Parameter;
    if (!Outer || !descend(Outer, Offset, T, DL, Found.Levels))
      return Found;
    if (!Step) {
      Found.End = Surroundings::WholeObject;
      return Found;
    }
    SmallVector<Level, 2> Own;
    for (auto At = gep_type_begin(Step); At != gep_type_end(Step); ++At) {
      auto *Index = dyn_cast<ConstantInt>(At.getOperand());
      Own.push_back(
          {At.getStructTypeOrNull(), Index ? Index->getLimitedValue() : 1});
    }
    // The zero before a field or a subscript is no step of the source.
    bool IsArithmetic = Own.size() < 2 || Own.front().Position;
    append_range(Found.Levels, reverse(drop_begin(Own, !IsArithmetic)));
    if (IsArithmetic)
      return Found;
    Start = Step->getPointerOperand();
    T = Step->getSourceElementType();
  }
}

/// For a field, which is no bound if its struct may have been allocated with
/// room for more elements.
static ArrayPart::KindType kindOfField(const Surroundings &Around,
                                       uint64_t Extent, const DataLayout &DL) {
  for (Level Each : Around.Levels) {
    if (Each.Struct && isUnion(Each.Struct))
      return ArrayPart::Unbounded;
    if (Each.Struct ? !isLastField(Each, DL) : Each.Position != 0)
      return ArrayPart::Field;
    // For one element, that room may be the next field or the next struct.
    if (Extent == 1 || !Each.Struct)
      return ArrayPart::Unbounded;
  }
  return Around.End == Surroundings::WholeObject ? ArrayPart::Field
         : Around.End == Surroundings::Parameter ? ArrayPart::Undecided
                                                 : ArrayPart::Unbounded;
}

ArrayPart ptxguard::bounds::describeArray(Value *Start, ArrayType *Array,
                                          const DataLayout &DL) {
  if (DL.getTypeAllocSize(Array).isZero())
    return {};
  Surroundings Around = surroundingsOf(Start, Array, DL);
  if (Around.Levels.empty())
    return {Around.End == Surroundings::Parameter ? ArrayPart::Undecided
                                                  : ArrayPart::Unbounded};
  StructType *Owner = Around.Levels.front().Struct;
  if (!Owner)
    return {ArrayPart::Row,
            unsigned(find_if(Around.Levels, std::mem_fn(&Level::Struct)) -
                     Around.Levels.begin())};
  if (isStdArray(Owner))
    return {ArrayPart::StdArray};
  return {kindOfField(Around, Array->getNumElements(), DL), 0, Owner};
}

std::string ArrayPart::phrase(StringRef Name) const {
  if (Kind == StdArray)
    return "a std::array";
  if (Kind == Row)
    return Name.empty() ? "a row" : ("a row of '" + Name + "'").str();
  assert(Kind == Field && "no other array is reported");
  StringRef Struct = sourceName(Owner);
  if (Struct.empty() || Struct == "anon")
    return Name.empty() ? "a field" : ("field '" + Name + "'").str();
  return (Name.empty() ? "a field of '" + Struct + "'"
                       : "field '" + Struct + "::" + Name + "'")
      .str();
}
