//===- Origins.cpp - Which object a pointer came from ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Analysis/Origins.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/Target.h"
#include "Support/Compat.h"
#include "Support/Markers.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/PtrUseVisitor.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;

SmallVector<Value *, 2> Origins::alternatives(Value *Choice) {
  if (auto *Select = dyn_cast<SelectInst>(Choice))
    return {Select->getTrueValue(), Select->getFalseValue()};
  return SmallVector<Value *, 2>(cast<PHINode>(Choice)->incoming_values());
}

/// Whether \p V is the usual inline PTX that turns a pointer into a shared
/// address: `cvta.to.shared.u64 t, $1; cvt.u32.u64 $0, t;`.
static bool isSharedConversion(Value *V) {
  auto *Call = dyn_cast<CallInst>(V);
  if (!Call || !Call->isInlineAsm() || Call->arg_size() != 1 ||
      !Call->getArgOperand(0)->getType()->isPointerTy())
    return false;
  auto Statements = inlinePTXOf(*Call);
  return !Statements.empty() && Statements[0].has("shared") &&
         all_of(Statements, [](const PTXStatement &S) {
           return S.Opcode == "cvta" || S.Opcode == "cvt";
         });
}

std::optional<Mapping> ptxguard::matchMapping(Value *V) {
  auto *Call = dyn_cast<CallInst>(V);
  if (!Call || Call->arg_empty() || Call->arg_size() > 2)
    return std::nullopt;
  auto Statements = ptxOperationsOf(*Call);
  if (Statements.size() != 1 || Statements[0].Opcode != "mapa" ||
      !Statements[0].Guard.empty())
    return std::nullopt;
  if (!Call->isInlineAsm())
    return Mapping{Call->getArgOperand(0), Call->getArgOperand(1)};
  ArrayRef<StringRef> Operands = Statements[0].Operands;
  Use *From =
      Operands.size() == 3 ? inlinePTXArgument(*Call, Operands[1]) : nullptr;
  if (!From || From->get()->getType() != V->getType())
    return std::nullopt;
  if (Use *Rank = inlinePTXArgument(*Call, Operands[2]))
    return Mapping{From->get(), Rank->get()};
  return Mapping{
      From->get(),
      ConstantInt::get(Type::getInt64Ty(V->getContext()),
                       inlinePTXConstant(*Call, Operands[2]).value_or(0))};
}

bool ptxguard::mentionsPointer(Value *V) {
  constexpr size_t MaxParts = 64;
  SmallSetVector<Value *, 16> Parts;
  Parts.insert(V);
  for (size_t Next = 0; Next < std::min(Parts.size(), MaxParts); ++Next) {
    auto *Op = dyn_cast<Operator>(Parts[Next]);
    if (!Op)
      continue;
    if (isa<PtrToIntOperator, compat::PtrToAddrOperator>(Op) ||
        isSharedConversion(Op) || matchMapping(Op))
      return true;
    if (Instruction::isBinaryOp(Op->getOpcode()) ||
        Instruction::isCast(Op->getOpcode()) ||
        isa<PHINode, SelectInst, FreezeInst>(Op))
      Parts.insert_range(Op->operand_values());
  }
  return false;
}

/// Unoptimised code computes an expression anew wherever it is written.
static bool isSameValue(Value *A, Value *B, unsigned Depth = 0) {
  auto *I = dyn_cast<Instruction>(A), *J = dyn_cast<Instruction>(B);
  return A == B ||
         (I && J && Depth < 4 && I->isSameOperationAs(J) &&
          isa<GetElementPtrInst, CastInst, BinaryOperator>(I) &&
          std::equal(
              I->value_op_begin(), I->value_op_end(), J->value_op_begin(),
              [&](Value *X, Value *Y) {
                return isSameValue(X, Y, Depth + 1);
              }));
}

/// The bits of \p Address that \p V consists of, or 0.
static uint64_t lowBitsOf(Value *Address, Value *V) {
  Value *Whole = nullptr;
  uint64_t C = 0;
  match(V, m_ZExtOrSExt(m_Value(V)));
  if (match(V, m_URem(m_Value(Whole), m_ConstantInt(C))) && isPowerOf2_64(C))
    --C;
  else if (!match(V, m_And(m_Value(Whole), m_ConstantInt(C))))
    return 0;
  auto Uncast = [](Value *Of) {
    match(Of, m_Trunc(m_Value(Of)));
    match(Of, m_PtrToInt(m_Value(Of)));
    return Of;
  };
  return isSameValue(Uncast(Whole), Uncast(Address)) ? C : 0;
}

std::optional<Rounding> ptxguard::matchRounding(Value *V) {
  Value *From = nullptr, *Low = nullptr;
  const APInt *C = nullptr, *Again = nullptr;
  uint64_t Cleared = 0;
  if (match(V, m_And(m_Value(From), m_APInt(C))) ||
      match(V, m_Intrinsic<Intrinsic::ptrmask>(m_Value(From), m_APInt(C))))
    Cleared = (~*C).getLimitedValue();
  else if (match(V, m_Sub(m_Value(From), m_Value(Low))) ||
           match(V, m_Xor(m_Value(From), m_Value(Low))) ||
           match(V, m_PtrAdd(m_Value(From), m_Neg(m_Value(Low)))))
    Cleared = lowBitsOf(From, Low);
  else if (match(V, m_Shl(m_Shr(m_Value(From), m_APInt(C)), m_APInt(Again))))
    Cleared =
        *C == *Again ? maskTrailingOnes<uint64_t>(C->getLimitedValue(63)) : 0;
  else if (match(V, m_Mul(m_UDiv(m_Value(From), m_Power2(C)), m_APInt(Again))))
    Cleared = *C == *Again ? (*C - 1).getLimitedValue() : 0;
  // The address of a 16-bit value needs only its second bit cleared.
  if (!Cleared || !isMask_64(Cleared | 1) || Cleared > INT32_MAX)
    return std::nullopt;
  return Rounding{From, Cleared};
}

/// Patterns miss the constant that is a variable's address plus a number.
static bool matchSum(Value *V, Value *&A, Value *&B) {
  if (!isa<AddOperator>(V))
    return match(V, m_DisjointOr(m_Value(A), m_Value(B)));
  A = cast<User>(V)->getOperand(0);
  B = cast<User>(V)->getOperand(1);
  return true;
}

namespace {
/// Inline PTX takes shared addresses as 32-bit integers, programs align
/// pointers by masking, and Numba indexes strided arrays by integer arithmetic.
class IntegerSearch {
public:
  /// \p IsNarrow: the path so far keeps only the low half of the pointer.
  std::optional<Derivation> derive(Value *V, bool IsNarrow) {
    if (!V->getType()->isIntegerTy(32) && !V->getType()->isIntegerTy(64))
      return std::nullopt;
    IsNarrow |= V->getType()->isIntegerTy(32);
    if (isSharedConversion(V))
      return Derivation{Derivation::Cast, cast<CallInst>(V)->getArgOperand(0)};

    Value *A = nullptr, *B = nullptr;
    if (match(V, m_PtrToInt(m_Value(A)))) {
      if (IsNarrow && A->getType()->getPointerAddressSpace() <=
                          NVPTXAS::ADDRESS_SPACE_GLOBAL)
        return std::nullopt;
      return Derivation{Derivation::Cast, A};
    }
    auto From = [&](Derivation::KindType Kind, Value *Source) {
      return carries(Source, IsNarrow) ? std::optional(Derivation{Kind, Source})
                                       : std::nullopt;
    };
    if (match(V, m_CombineOr(m_Trunc(m_Value(A)), m_ZExt(m_Value(A)))) ||
        match(V, m_Freeze(m_Value(A))))
      return From(Derivation::Cast, A);
    if (std::optional<Mapping> Mapped = matchMapping(V))
      return From(Derivation::Cast, Mapped->From);
    if (std::optional<Rounding> Rounded = matchRounding(V))
      return From(Derivation::Difference, Rounded->From);
    // A distance that mentions a pointer could lead to another object.
    if (matchSum(V, A, B) ||
        (IsNarrow && match(V, m_Xor(m_Value(A), m_Value(B))))) {
      if (!mentionsPointer(B))
        if (std::optional<Derivation> Left = From(Derivation::Difference, A))
          return Left;
      return mentionsPointer(A) ? std::nullopt
                                : From(Derivation::Difference, B);
    }
    if (match(V, m_Sub(m_Value(A), m_Value(B))) && !mentionsPointer(B))
      return From(Derivation::Difference, A);
    if (isa<PHINode, SelectInst>(V) && allCarry(V, IsNarrow))
      return Derivation{Derivation::Choice};
    return std::nullopt;
  }

private:
  bool carries(Value *V, bool IsNarrow) {
    return Open.contains(V) || (++Steps < 256 && derive(V, IsNarrow));
  }

  bool allCarry(Value *Choice, bool IsNarrow) {
    // Around a loop, a phi carries a pointer if its other inputs do.
    Open.insert(Choice);
    bool All = all_of(Origins::alternatives(Choice),
                      [&](Value *V) { return carries(V, IsNarrow); });
    Open.erase(Choice);
    return All;
  }

  SmallPtrSet<Value *, 4> Open;
  unsigned Steps = 0;
};
} // namespace

/// How the integer \p V follows from a pointer, if on every path it is that one
/// pointer moved by some distance.
static std::optional<Derivation> deriveInteger(Value *V) {
  return IntegerSearch().derive(V, /*IsNarrow=*/false);
}

Value *ptxguard::addedTo(Value *From, Value *Sum) {
  Value *A = nullptr, *B = nullptr;
  return !matchSum(Sum, A, B) ? nullptr
         : A == From          ? B
         : B == From          ? A
                              : nullptr;
}

Derivation Origins::derive(Value *Address) {
  auto *Op = dyn_cast<Operator>(Address);
  if (!Op || getMarkedObject(*Address))
    return {Derivation::Root};
  if (!Address->getType()->isPointerTy())
    return deriveInteger(Address).value_or(Derivation{Derivation::Root});

  switch (Op->getOpcode()) {
  case Instruction::GetElementPtr:
    // An offset from null is how some programs spell an integer's cast.
    if (isa<ConstantPointerNull>(Op->getOperand(0)))
      break;
    return {Derivation::Element, Op->getOperand(0)};
  case Instruction::AddrSpaceCast:
  case Instruction::BitCast:
  case Instruction::Freeze:
    return {Derivation::Cast, Op->getOperand(0)};
  case Instruction::IntToPtr:
    if (deriveInteger(Op->getOperand(0)))
      return {Derivation::Cast, Op->getOperand(0)};
    break;
  case Instruction::PHI:
  case Instruction::Select:
    return {Derivation::Choice};
  case Instruction::Call:
    if (std::optional<Mapping> Mapped = matchMapping(Op))
      return {Derivation::Cast, Mapped->From};
    switch (cast<CallInst>(Op)->getIntrinsicID()) {
    case Intrinsic::ptrmask:
      return {Derivation::Difference, Op->getOperand(0)};
    case Intrinsic::launder_invariant_group:
    case Intrinsic::strip_invariant_group:
    case Intrinsic::ptr_annotation:
      return {Derivation::Cast, Op->getOperand(0)};
    default:
      break;
    }
    break;
  default:
    break;
  }
  return {Derivation::Root};
}

namespace {
/// Collects the bytes of a by-value argument that the function may change.
struct WriteFinder : PtrUseVisitor<WriteFinder> {
  using PtrUseVisitor::PtrUseVisitor;

  void visitLoadInst(LoadInst &) {}
  void visitICmpInst(ICmpInst &) {}
  void visitStoreInst(StoreInst &Store) {
    if (Store.getValueOperand() == U->get() || !IsOffsetKnown)
      return PI.setAborted(&Store);
    int64_t Begin = Offset.getSExtValue();
    Written.emplace_back(
        Begin, Begin + DL.getTypeStoreSize(Store.getValueOperand()->getType())
                           .getKnownMinValue());
  }
  void visitPHINode(PHINode &Choice) { followChoice(Choice); }
  void visitSelectInst(SelectInst &Choice) { followChoice(Choice); }
  void visitMemIntrinsic(MemIntrinsic &Call) { visitCallBase(Call); }
  void visitIntrinsicInst(IntrinsicInst &Call) { visitCallBase(Call); }
  void visitCallBase(CallBase &Call) {
    if (!Call.isArgOperand(U) || !Call.onlyReadsMemory(U->getOperandNo()) ||
        !Call.doesNotCapture(U->getOperandNo()))
      PI.setAborted(&Call);
  }
  void visitInstruction(Instruction &I) { PI.setAborted(&I); }

  void followChoice(Instruction &Choice) {
    IsOffsetKnown = false;
    enqueueUsers(Choice);
  }

  SmallVector<std::pair<int64_t, int64_t>, 2> Written;
};
} // namespace

const Origins::ByteRanges &Origins::writtenBytes(Argument &ByValue) {
  auto [Known, IsNew] = Written.try_emplace(&ByValue);
  if (IsNew) {
    WriteFinder Finder(F.getDataLayout());
    auto Info = Finder.visitPtr(ByValue);
    Known->second = Info.isAborted() || Info.isEscaped()
                        ? ByteRanges{{0, INT64_MAX}}
                        : Finder.Written;
  }
  return Known->second;
}

std::optional<ArgumentField> Origins::argumentField(Value *V) {
  if (!isKernel(F))
    return std::nullopt;
  const DataLayout &DL = F.getDataLayout();
  if (auto *Whole = dyn_cast<Argument>(V)) {
    if (Whole->hasByValAttr())
      return std::nullopt;
    return ArgumentField{Whole->getArgNo(), 0};
  }

  if (auto *Extract = dyn_cast<ExtractValueInst>(V)) {
    std::optional<ArgumentField> Field =
        argumentField(Extract->getAggregateOperand());
    Type *Index = Type::getInt32Ty(F.getContext());
    SmallVector<Value *, 4> Path{ConstantInt::get(Index, 0)};
    for (unsigned Step : Extract->indices())
      Path.push_back(ConstantInt::get(Index, Step));
    if (Field)
      Field->Offset += DL.getIndexedOffsetInType(
          Extract->getAggregateOperand()->getType(), Path);
    return Field;
  }

  auto *Load = dyn_cast<LoadInst>(V);
  if (!Load || !Load->isSimple())
    return std::nullopt;
  APInt Offset(DL.getIndexTypeSizeInBits(Load->getPointerOperandType()), 0);
  auto *Whole = dyn_cast<Argument>(
      Load->getPointerOperand()->stripAndAccumulateConstantOffsets(
          DL, Offset, /*AllowNonInbounds=*/true));
  if (!Whole || !Whole->hasByValAttr() || !Offset.isIntN(31))
    return std::nullopt;
  int64_t Begin = Offset.getSExtValue();
  int64_t End = Begin + DL.getTypeStoreSize(Load->getType()).getKnownMinValue();
  if (uint64_t(End) > Whole->getPassPointeeByValueCopySize(DL) ||
      any_of(writtenBytes(*Whole), [&](auto Bytes) {
        return Bytes.first < End && Begin < Bytes.second;
      }))
    return std::nullopt;
  return ArgumentField{Whole->getArgNo(), uint32_t(Begin)};
}

static Origin classifyVariable(const GlobalVariable &Variable) {
  if (Variable.hasAttribute(IgnoredAttribute))
    return {Origin::Unknown};
  Type *T = Variable.getValueType();
  uint64_t Size =
      T->isSized() ? Variable.getDataLayout().getTypeAllocSize(T) : uint64_t(0);
  if (Variable.isDeclaration() &&
      Variable.getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED)
    return {Size ? Origin::Unknown : Origin::DynamicShared};
  // nvlink refuses a definition whose size is not the declared one.
  if (Variable.isInterposable() || !Size)
    return {Origin::Unknown};
  return {Origin::Static, Size};
}

static bool isMalloc(const CallBase &Call) {
  const Function *Callee = Call.getCalledFunction();
  return Callee && Callee->isDeclaration() && Callee->getName() == "malloc" &&
         Call.arg_size() == 1 &&
         Call.getArgOperand(0)->getType()->isIntegerTy();
}

Origin Origins::classify(Value *Root) {
  const DataLayout &DL = F.getDataLayout();
  if (std::optional<MarkedObject> Marked = getMarkedObject(*Root))
    return {Origin::Static, Marked->Size};
  if (auto *Variable = dyn_cast<GlobalVariable>(Root))
    return classifyVariable(*Variable);
  if (auto *Alloca = dyn_cast<AllocaInst>(Root)) {
    std::optional<TypeSize> Size = Alloca->getAllocationSize(DL);
    return Size ? Origin{Origin::Static, Size->getKnownMinValue()}
                : Origin{Origin::Allocated};
  }
  auto *Parameter = dyn_cast<Argument>(Root);
  if (Parameter && Parameter->hasByValAttr())
    return {Origin::Static, Parameter->getPassPointeeByValueCopySize(DL)};

  auto *Pointer = dyn_cast<PointerType>(Root->getType());
  if (!Pointer)
    return {Origin::Unknown};
  if (Parameter && !isKernel(F))
    return {Origin::Parameter};
  if (auto *Call = dyn_cast<CallInst>(Root)) {
    if (isMalloc(*Call))
      return {Origin::Allocated};
    if (Function *Callee = Call->getCalledFunction();
        Callee && isUserCode(*Callee))
      return {Origin::Result};
  }
  auto *Extract = dyn_cast<ExtractValueInst>(Root);
  if (auto *Call = Extract ? dyn_cast<CallInst>(Extract->getAggregateOperand())
                           : nullptr;
      Call && Call->hasFnAttr(ReturnsBoundsAttribute))
    return {Origin::Result};

  // The host knows only global memory.
  if (Pointer->getAddressSpace() > NVPTXAS::ADDRESS_SPACE_GLOBAL)
    return {Origin::Unknown};
  if (isa<ConstantPointerNull>(Root))
    return {Origin::Null};
  auto *FromInteger = dyn_cast<IntToPtrInst>(Root);
  Value *Held = FromInteger && FromInteger->getSrcTy()->isIntegerTy(64)
                    ? FromInteger->getOperand(0)
                    : Root;
  if (std::optional<ArgumentField> Field = argumentField(Held))
    return {Origin::Launch, 0, *Field};
  if (isa<Instruction>(Root) && !isa<IntrinsicInst>(Root) &&
      !cast<Instruction>(Root)->isTerminator())
    return {Origin::Loaded};
  return {Origin::Unknown};
}

Value *Origins::skipToChoiceOrRoot(Value *Address) {
  // Unreachable code can derive a value from itself.
  SmallPtrSet<Value *, 8> Seen;
  while (Value *From = derive(Address).From) {
    if (!Seen.insert(Address).second)
      return PoisonValue::get(Address->getType());
    Address = From;
  }
  return Address;
}

Roots Origins::rootsOfRoot(Value *Root) {
  if (isa<UndefValue>(Root))
    return {nullptr, 0, /*MayBeUndefined=*/true};
  return {Root, 1U << classify(Root).Kind};
}

static Roots merge(Roots A, Roots B) {
  Roots Both{A.Kinds ? A.Only : B.Only, A.Kinds | B.Kinds,
             A.MayBeUndefined || B.MayBeUndefined};
  // A variable that starts undefined can carry a pointer into the next
  // iteration of a loop, where the same root gives another object.
  bool MayBeStale = Both.MayBeUndefined && (Both.include(Origin::Allocated) ||
                                            Both.include(Origin::Result) ||
                                            Both.include(Origin::Loaded));
  if (MayBeStale || (A.Kinds && B.Kinds && A.Only != B.Only))
    Both.Only = nullptr;
  return Both;
}

Roots Origins::rootsOf(Value *Address) {
  Value *Start = skipToChoiceOrRoot(Address);
  if (derive(Start).Kind == Derivation::Root)
    return rootsOfRoot(Start);
  if (auto Known = Choices.find(Start); Known != Choices.end())
    return Known->second;

  // Find the choices that are new, then let roots flow forwards through them.
  DenseMap<Value *, SmallVector<Value *, 2>> Users;
  SmallVector<Value *> Changed, ToVisit{Start};
  auto Merge = [&](Value *Choice, Roots More) {
    Roots &Held = Choices[Choice];
    Roots Merged = merge(Held, More);
    if (Merged.Only != Held.Only || Merged.Kinds != Held.Kinds ||
        Merged.MayBeUndefined != Held.MayBeUndefined) {
      Held = Merged;
      Changed.push_back(Choice);
    }
  };
  Choices.try_emplace(Start);
  while (!ToVisit.empty()) {
    Value *Choice = ToVisit.pop_back_val();
    for (Value *Alternative : alternatives(Choice)) {
      Value *Source = skipToChoiceOrRoot(Alternative);
      if (derive(Source).Kind == Derivation::Root) {
        Merge(Choice, rootsOfRoot(Source));
        continue;
      }
      if (Choices.try_emplace(Source).second)
        ToVisit.push_back(Source);
      Users[Source].push_back(Choice);
      Merge(Choice, Choices.lookup(Source));
    }
  }
  while (!Changed.empty()) {
    Value *Source = Changed.pop_back_val();
    for (Value *Choice : Users.lookup(Source))
      Merge(Choice, Choices.lookup(Source));
  }
  return Choices.lookup(Start);
}

void Origins::forEachRoot(Value *Address, SmallPtrSetImpl<Value *> &Seen,
                          function_ref<void(Value *)> Visit) {
  for (SmallVector<Value *> ToVisit{Address}; !ToVisit.empty();) {
    Value *V = skipToChoiceOrRoot(ToVisit.pop_back_val());
    if (isa<UndefValue>(V) || !Seen.insert(V).second)
      continue;
    if (derive(V).Kind == Derivation::Root)
      Visit(V);
    else
      append_range(ToVisit, alternatives(V));
  }
}
