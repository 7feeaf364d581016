//===- EnclosingWord.cpp - Accesses of the word around a byte -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/EnclosingWord.h"
#include "Analysis/Origins.h"
#include "Support/Markers.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using ABI::AccessKind;

/// The widest load. The optimiser may have split one into its elements.
static constexpr uint64_t MaxWordBytes = 16;

static uint64_t unitOf(Rounding R) { return NextPowerOf2(R.ClearedBits); }

/// Whether \p R is the second half of `(p + 15) & ~15`.
static bool roundsUp(Rounding R, const DataLayout &DL) {
  uint64_t Added = 0, C = 0;
  Value *V = R.From, *Inner = nullptr;
  for (unsigned Depth = 0; Depth < 4; ++Depth, V = Inner)
    if (match(V, m_Add(m_Value(Inner), m_ConstantInt(C))))
      Added += C;
    else if (match(V, m_Sub(m_Value(Inner), m_ConstantInt(C))))
      Added -= C;
    else if (!match(V, m_PtrToInt(m_Value(Inner))))
      break;
  if (V->getType()->isPointerTy()) {
    APInt Offset(DL.getIndexTypeSizeInBits(V->getType()), 0);
    V->stripAndAccumulateConstantOffsets(DL, Offset, /*AllowNonInbounds=*/true);
    Added += Offset.getSExtValue();
  }
  return int64_t(Added) > 0 && Added % unitOf(R) == unitOf(R) - 1;
}

namespace {
/// Finds whether an address is, on every path, some way from a rounded one.
struct RoundingSearch {
  /// Index * Scale, where a null Index stands for 1.
  struct Step {
    Value *Index;
    uint64_t Scale;
  };

  bool visit(Value *V, bool IsChosen) {
    if (!Seen.insert(V).second)
      return true;
    if (Seen.size() > 32)
      return false;
    if (matchRounding(V)) {
      Rounded.push_back(V);
      return true;
    }
    if (isa<PHINode, SelectInst>(V))
      return all_of(Origins::alternatives(V),
                    [&](Value *Each) { return visit(Each, true); });

    auto Add = [&](Value *Index, uint64_t Scale) {
      uint64_t C = 1;
      if (auto *Known = dyn_cast_or_null<ConstantInt>(Index)) {
        C = Known->getValue().sextOrTrunc(64).getZExtValue();
        Index = nullptr;
      }
      if (Index || IsChosen)
        Steps.push_back({Index, C * Scale});
      else
        Constant += C * Scale;
    };
    auto *Op = dyn_cast<Operator>(V);
    switch (Op ? Op->getOpcode() : 0) {
    case Instruction::GetElementPtr:
      for (auto It = gep_type_begin(Op); It != gep_type_end(Op); ++It)
        if (StructType *Struct = It.getStructTypeOrNull())
          Add(nullptr, DL.getStructLayout(Struct)->getElementOffset(
                           cast<ConstantInt>(It.getOperand())->getZExtValue()));
        else
          Add(It.getOperand(),
              It.getSequentialElementStride(DL).getKnownMinValue());
      return visit(Op->getOperand(0), IsChosen);
    case Instruction::Add: {
      bool IsSecond = matchRounding(Op->getOperand(1)).has_value();
      Add(Op->getOperand(!IsSecond), 1);
      return visit(Op->getOperand(IsSecond), IsChosen);
    }
    case Instruction::IntToPtr:
    case Instruction::PtrToInt:
    case Instruction::AddrSpaceCast:
    case Instruction::Trunc:
    case Instruction::ZExt:
    case Instruction::Freeze:
      return visit(Op->getOperand(0), IsChosen);
    default:
      return false;
    }
  }

  const DataLayout &DL;
  SmallPtrSet<Value *, 8> Seen = {};
  SmallVector<Value *, 1> Rounded = {};
  /// The distance is Constant and any number of each of Steps.
  uint64_t Constant = 0;
  SmallVector<Step, 4> Steps = {};
};
} // namespace

/// Whether the program computes the place of \p V within a word.
static bool usesLowBits(Value *V, unsigned Depth = 0) {
  return Depth < 4 && !isa<ConstantData>(V) &&
         any_of(
             V->users(),
             [&](User *U) {
               uint64_t C = 0;
               if (match(U, m_CombineOr(m_And(m_Value(), m_ConstantInt(C)),
                                        m_URem(m_Value(), m_ConstantInt(C)))))
                 return C < 8 * MaxWordBytes;
               return (isa<PtrToIntOperator, TruncInst, ShlOperator>(U)) &&
                      usesLowBits(U, Depth + 1);
             });
}

/// Whether \p A is there for the byte at \p Address, which \p Rounded rounds.
/// Code that reads a word whole may well have rounded the end of its range,
/// which is no byte of it.
static bool picksByte(const Access &A, Value *Address, Value *Rounded) {
  if (A.Kind == AccessKind::Read &&
      !all_of(A.instruction()->users(), [&](User *U) {
        return match(
            U, m_Shr(m_Specific(A.instruction()), m_Unless(m_Constant())));
      }))
    return false;
  match(Address, m_PtrToInt(m_Value(Address)));
  return isa<GEPOperator, SubOperator>(Rounded) || usesLowBits(Address);
}

namespace {
/// An access lies Lead bytes into a word of Bytes.
struct Word {
  uint64_t Bytes, Lead;
  Value *MeantByte = nullptr;
};
} // namespace

static std::optional<Word> findWord(const Access &A) {
  const DataLayout &DL = A.instruction()->getDataLayout();
  RoundingSearch Search{DL};
  if (!A.Size.isConstant() || A.Size.Bytes > MaxWordBytes ||
      !Search.visit(A.address(), /*IsChosen=*/false) || Search.Rounded.empty())
    return std::nullopt;
  uint64_t Distance = Search.Constant + A.Displacement;
  bool IsFixed = Search.Steps.empty() && Search.Rounded.size() == 1;

  uint64_t Bytes = MaxWordBytes;
  for (Value *Rounded : Search.Rounded) {
    Rounding R = *matchRounding(Rounded);
    if (IsFixed && !Distance && A.Size.Bytes == unitOf(R) &&
        Origins::derive(Rounded).From == R.From &&
        picksByte(A, R.From, Rounded))
      return Word{A.Size.Bytes, 0, R.From};
    // That is how an array is carved from a buffer, which has to hold it all.
    if ((!IsFixed || Distance >= unitOf(R)) && roundsUp(R, DL))
      return std::nullopt;
    Bytes = std::min(Bytes, unitOf(R));
  }
  for (auto [Index, Scale] : Search.Steps) {
    unsigned Zeros =
        Index ? computeKnownBits(Index, DL).countMinTrailingZeros() : 0;
    Bytes = MinAlign(Bytes, Scale << std::min(Zeros, 8U));
  }
  // A plain store overwrites the bytes outside.
  if (A.Kind == AccessKind::Write || Bytes == 1 ||
      Distance % Bytes + A.Size.Bytes > Bytes)
    return std::nullopt;
  return Word{Bytes, Distance % Bytes};
}

void bounds::recordWords(Function &F) {
  IRBuilder<> Builder(F.getContext());
  for (Instruction &I : instructions(F)) {
    InstructionAccesses Accesses = describeAccesses(I);
    if (std::optional<Word> W = Accesses.Known.size() == 1
                                    ? findWord(Accesses.Known.front())
                                    : std::nullopt)
      I.setMetadata(
          WordKind,
          MDNode::get(F.getContext(),
                      {ConstantAsMetadata::get(Builder.getInt8(W->Bytes)),
                       ConstantAsMetadata::get(Builder.getInt8(W->Lead))}));
  }
}

static std::optional<Word> recordedWord(const Instruction &I) {
  const MDNode *Node = I.getMetadata(WordKind);
  if (!Node)
    return std::nullopt;
  auto Number = [&](unsigned Index) {
    return mdconst::extract<ConstantInt>(Node->getOperand(Index))
        ->getZExtValue();
  };
  return Word{Number(0), Number(1)};
}

void bounds::narrowToByte(Access &A) {
  std::optional<Word> W = findWord(A);
  if (!W)
    W = recordedWord(*A.instruction());
  if (!W)
    return;
  A.Size = {1};
  A.MeantByte = W->MeantByte;
  A.WordBytes = A.MeantByte ? 0 : W->Bytes;
  A.Displacement = A.MeantByte ? 0 : A.Displacement - int64_t(W->Lead);
}

Value *bounds::emitCheckedOffset(const Access &A, Value *Offset) {
  if (!A.WordBytes)
    return Offset;
  IRBuilder<> Builder(A.instruction());
  Value *LastByte = Builder.CreateAdd(
      Offset, Builder.getInt64(A.Displacement + A.WordBytes - 1));
  return Builder.CreateSelect(
      Builder.CreateICmpULT(LastByte, Builder.getInt64(A.WordBytes)),
      Builder.getInt64(-A.Displacement), Offset);
}
