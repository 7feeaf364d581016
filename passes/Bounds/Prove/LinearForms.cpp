//===- LinearForms.cpp - Indices as sums of atoms -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Prove/LinearForms.h"
#include "Bounds/Preserve/Preserve.h"
#include "Bounds/Prove/Remainders.h"
#include "NVPTX/SpecialRegisters.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::bounds;
using ABI::ShapeField;

unsigned bounds::widthOf(Quantity Q) {
  Type *T = Q.getPointer()->getType();
  return Q.getInt() || T->isPointerTy() ? 64 : T->getIntegerBitWidth();
}

int64_t LinearForm::factorOf(unsigned Atom) const {
  const Term *Found = find_if(Terms, [&](Term T) { return T.Atom == Atom; });
  return Found == Terms.end() ? 0 : Found->Factor;
}

std::optional<LinearForm> LinearForm::plus(const LinearForm &Other,
                                           int64_t Factor) const {
  assert(is_sorted(Terms, [](Term A, Term B) { return A.Atom < B.Atom; }) &&
         "terms are sorted by atom");
  LinearForm Sum = *this;
  auto Accumulate = [&](int64_t &Total, int64_t Part) {
    std::optional<int64_t> New = checkedMulAdd(Part, Factor, Total);
    Total = New.value_or(0);
    return New && -Range::Infinity < *New && *New < Range::Infinity;
  };
  if (!Accumulate(Sum.Constant, Other.Constant))
    return std::nullopt;
  for (Term T : Other.Terms) {
    Term *At =
        partition_point(Sum.Terms, [&](Term U) { return U.Atom < T.Atom; });
    if (At == Sum.Terms.end() || At->Atom != T.Atom)
      At = Sum.Terms.insert(At, {T.Atom, 0});
    if (!Accumulate(At->Factor, T.Factor))
      return std::nullopt;
    if (!At->Factor)
      Sum.Terms.erase(At);
  }
  for (Need N : Other.Needs)
    if (!is_contained(Sum.Needs, N))
      Sum.Needs.push_back(N);
  constexpr size_t MaxLength = 12;
  if (Sum.Terms.size() > MaxLength || Sum.Needs.size() > MaxLength)
    return std::nullopt;
  return Sum;
}

/// \p Registers are in the order of the fields.
static std::optional<ShapeField> findField(const Value *V,
                                           ArrayRef<StringRef> Registers) {
  const StringRef *Found = find(Registers, specialRegister(*V));
  if (Found == Registers.end() || !V->getType()->isIntegerTy(32))
    return std::nullopt;
  return ShapeField(Found - Registers.begin());
}

std::optional<ShapeField> LinearForms::shapeField(const Value *V) {
  return findField(V, {"nctaid.x", "nctaid.y", "nctaid.z", "ntid.x", "ntid.y",
                       "ntid.z", "dynamic_smem_size"});
}

std::optional<ShapeField> LinearForms::indexedField(const Value *V) {
  return findField(
      V, {"ctaid.x", "ctaid.y", "ctaid.z", "tid.x", "tid.y", "tid.z"});
}

unsigned LinearForms::atomOf(Quantity Q) {
  Value *V = Q.getPointer();
  std::tuple<const void *, unsigned, unsigned> Key(Q.getOpaqueValue(), 0, 0);
  if (std::optional<ShapeField> Size = shapeField(V))
    Key = {nullptr, 0, unsigned(*Size)};
  else if (std::optional<ShapeField> Indexed = indexedField(V))
    Key = {nullptr, 1, unsigned(*Indexed)};
  else if (std::optional<ArgumentField> Field = Sources.argumentField(V);
           Field && !Q.getInt())
    Key = {V->getType(), Field->Parameter, Field->Offset};
  auto [Known, IsNew] = AtomIds.try_emplace(Key, Atoms.size());
  if (IsNew)
    Atoms.push_back(Q);
  return Known->second;
}

bool bounds::isIndexType(Type *T) {
  return T->isIntegerTy() && T->getIntegerBitWidth() <= 64;
}

LinearForm LinearForms::extended(Value *V, bool IsSigned) {
  LinearForm Form = of(V);
  Form.Needs.push_back({V, IsSigned});
  return Form;
}

std::optional<LinearForm> LinearForms::splitInteger(Value *V) {
  Value *A = nullptr, *B = nullptr;
  const APInt *C = nullptr;
  if (isa<ConstantPointerNull>(V))
    return LinearForm();
  if (match(V, m_APInt(C)))
    return LinearForm().plus({1, {}, {}}, C->getSExtValue());
  if (match(V, m_AddLike(m_Value(A), m_Value(B))))
    return of(A).plus(of(B), 1);
  if (match(V, m_Sub(m_Value(A), m_Value(B))) && !readRemainder(V))
    return of(A).plus(of(B), -1);
  if (match(V, m_Not(m_Value(A))))
    return LinearForm{-1, {}, {}}.plus(of(A), -1);
  if (match(V, m_c_Mul(m_Value(A), m_APInt(C))))
    return LinearForm().plus(of(A), C->getSExtValue());
  if (match(V, m_Shl(m_Value(A), m_APInt(C))) &&
      C->ult(std::min(C->getBitWidth(), 62U)))
    return LinearForm().plus(of(A), int64_t(1) << C->getZExtValue());
  if (match(V, m_SExt(m_Value(A))))
    return extended(A, /*IsSigned=*/true);
  // A byte or a short that is widened usually does use its top bit.
  if (match(V, m_ZExt(m_Value(A))) && A->getType()->getIntegerBitWidth() > 16)
    return extended(A, /*IsSigned=*/false);
  if (match(V, m_CombineOr(m_Trunc(m_Value(A)), m_Freeze(m_Value(A)))) &&
      isIndexType(A->getType()))
    return of(A);
  return std::nullopt;
}

std::optional<LinearForm> LinearForms::splitElement(GEPOperator &GEP) {
  SmallMapVector<Value *, APInt, 4> Indices;
  APInt Fixed(64, 0);
  if (DL.getIndexTypeSizeInBits(GEP.getType()) != 64 ||
      !GEP.collectOffset(DL, 64, Indices, Fixed))
    return std::nullopt;
  std::optional<LinearForm> Form = of({GEP.getPointerOperand(), true})
                                       .plus({1, {}, {}}, Fixed.getSExtValue());
  for (auto &[Index, Scale] : Indices) {
    if (!Form || !isIndexType(Index->getType()))
      return std::nullopt;
    Form = Form->plus(Index->getType()->isIntegerTy(64)
                          ? of(Index)
                          : extended(Index, /*IsSigned=*/true),
                      Scale.getSExtValue());
  }
  return Form;
}

std::optional<LinearForm> LinearForms::splitAddress(Value *V) {
  Derivation D = Sources.derive(V);
  switch (D.Kind) {
  case Derivation::Root:
    if (isa<UndefValue>(V))
      return std::nullopt;
    return isWitness(*V) ? of(cast<CallInst>(V)->getArgOperand(0))
                         : LinearForm();
  case Derivation::Cast:
    return of({D.From, true});
  case Derivation::Element:
    return splitElement(*cast<GEPOperator>(V));
  case Derivation::Difference:
    if (Value *Distance = addedTo(D.From, V))
      return of({D.From, true}).plus(extended(Distance, /*IsSigned=*/true), 1);
    return std::nullopt;
  case Derivation::Choice:
    return std::nullopt;
  }
  llvm_unreachable("unknown derivation");
}

LinearForm LinearForms::of(Quantity Q) {
  if (auto Known = Forms.find(Q); Known != Forms.end())
    return Known->second;
  SaveAndRestore Deeper(Depth, Depth + 1);
  std::optional<LinearForm> Form;
  auto *Phi = dyn_cast<PHINode>(Q.getPointer());
  if (Depth < 128)
    Form = Phi && Phi->getNumIncomingValues() == 1
               ? of({Phi->getIncomingValue(0), Q.getInt()})
           : Q.getInt() ? splitAddress(Q.getPointer())
                        : splitInteger(Q.getPointer());
  if (!Form)
    Form = {0, {{atomOf(Q), 1}}, {}};
  return Forms.try_emplace(Q, *Form).first->second;
}

bool LinearForms::isLaunchConstant(Value *V, unsigned Depth) {
  if (isa<ConstantInt>(V) || shapeField(V) || Sources.argumentField(V))
    return true;
  auto *I = dyn_cast<Instruction>(V);
  auto *Call = dyn_cast<MinMaxIntrinsic>(V);
  return Depth < 6 && (Call || isa<BinaryOperator, CastInst, FreezeInst>(V)) &&
         all_of(
             Call ? Call->args() : I->operands(),
             [&](Value *Operand) {
               return isLaunchConstant(Operand, Depth + 1);
             });
}

bool LinearForms::isLaunchConstant(unsigned Id) {
  auto [Known, IsNew] = LaunchConstants.try_emplace(Id);
  if (IsNew)
    Known->second =
        !Atoms[Id].getInt() && isLaunchConstant(Atoms[Id].getPointer(), 0);
  return Known->second;
}

bool LinearForms::isLaunchConstant(const LinearForm &Form) {
  return all_of(Form.Terms,
                [&](LinearForm::Term T) { return isLaunchConstant(T.Atom); });
}

bool LinearForms::isBlockConstant(const LinearForm &Form) {
  return all_of(Form.Terms, [&](LinearForm::Term T) {
    std::optional<ShapeField> Extent = indexedField(Atoms[T.Atom].getPointer());
    return Extent ? *Extent <= ShapeField::GridZ : isLaunchConstant(T.Atom);
  });
}

bool LinearForms::isInvariant(const LinearForm &Form, const Loop &L) {
  return all_of(Form.Terms, [&](LinearForm::Term T) {
    Value *V = Atoms[T.Atom].getPointer();
    return L.isLoopInvariant(V) || indexedField(V) || isLaunchConstant(T.Atom);
  });
}
