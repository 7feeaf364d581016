//===- IndexForm.cpp - Integers as functions of threadIdx.x ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Uniformity/IndexForm.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"
#include <numeric>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

/// Every number in a form is at most this large, so no product overflows.
static constexpr int64_t Limit = int64_t(1) << 30;

static bool fits(int64_t N) { return -Limit <= N && N <= Limit; }

/// A divisor of \p N that fits a form.
static uint64_t fittingDivisor(uint64_t N) {
  return N <= Limit ? N : std::gcd<uint64_t>(N, Limit);
}

IndexForm IndexForm::opaque(Variation V, uint64_t Step) {
  IndexForm Form;
  Form.Step = fittingDivisor(Step);
  Form.RestVaries = Step ? V : varies::Never;
  Form.RestIsWholeBlocks = !Step;
  return Form;
}

IndexForm IndexForm::constant(int64_t Value) {
  if (!fits(Value))
    return opaque(varies::Never, AbsoluteValue(Value));
  IndexForm Form;
  Form.Offset = Value;
  return Form;
}

IndexForm IndexForm::index(Variation Bits) {
  IndexForm Form;
  for (auto [Bit, Weight] : enumerate(Form.Weights))
    Weight = Bits & (1 << Bit);
  return Form;
}

IndexForm IndexForm::blockWidth(uint64_t Step) {
  IndexForm Form = opaque(varies::Never, Step);
  Form.RestIsWholeBlocks = true;
  return Form;
}

Variation IndexForm::indexBits() const {
  Variation Bits = 0;
  for (unsigned Bit = 0; Bit < varies::IndexBits; ++Bit)
    Bits |= (Weights[Bit] != 0) << Bit;
  return Bits;
}

Variation IndexForm::bitsBelow(uint64_t Unit) const {
  assert(Unit && "a unit is positive");
  Variation Bits = 0;
  for (unsigned Bit = 0; Bit < varies::IndexBits; ++Bit)
    Bits |= (Weights[Bit] % int64_t(Unit) != 0) << Bit;
  return Bits;
}

bool IndexForm::countsThreads() const {
  return isMask_32(indexBits()) && Weights == index(indexBits()).Weights;
}

std::optional<int64_t> IndexForm::asConstant() const {
  return Step || indexBits() ? std::nullopt : std::optional(Offset);
}

uint64_t IndexForm::divisor() const {
  int64_t Divisor = std::gcd(int64_t(Step), Offset);
  for (int32_t Weight : Weights)
    Divisor = std::gcd(Divisor, Weight);
  return Divisor;
}

uint64_t IndexForm::carryFreeUnit(uint64_t Multiple) const {
  int64_t Unit = std::gcd<uint64_t>(std::gcd(Step, Multiple), Limit);
  for (; Unit > 1; Unit /= 2) {
    int64_t Least = Offset & (Unit - 1), Most = Least;
    for (int32_t Weight : Weights)
      if (Weight & (Unit - 1))
        (Weight < 0 ? Least : Most) += Weight;
    if (Least >= 0 && Most < Unit)
      break;
  }
  return Unit;
}

IndexForm IndexForm::operator+(const IndexForm &Other) const {
  IndexForm Sum;
  Sum.Offset = Offset + Other.Offset;
  bool Fits = fits(Sum.Offset);
  for (unsigned Bit = 0; Bit < varies::IndexBits; ++Bit) {
    int64_t Weight = int64_t(Weights[Bit]) + Other.Weights[Bit];
    Fits &= fits(Weight);
    Sum.Weights[Bit] = static_cast<int32_t>(Weight);
  }
  if (!Fits)
    return opaque(variation() | Other.variation());
  Sum.Step = std::gcd(Step, Other.Step);
  Sum.RestVaries = RestVaries | Other.RestVaries;
  Sum.RestIsWholeBlocks = RestIsWholeBlocks && Other.RestIsWholeBlocks;
  return Sum;
}

IndexForm IndexForm::operator-(const IndexForm &Other) const {
  return *this + Other.scaled(-1);
}

IndexForm IndexForm::scaled(int64_t Factor) const {
  if (!Factor)
    return constant(0);
  if (!fits(Offset * Factor) ||
      !all_of(Weights, [&](int32_t Weight) { return fits(Weight * Factor); }))
    return opaque(variation(), divisor() * std::abs(Factor));
  IndexForm Product = *this;
  Product.Offset *= Factor;
  Product.Step = fittingDivisor(Step * std::abs(Factor));
  for (int32_t &Weight : Product.Weights)
    Weight *= Factor;
  return Product;
}

IndexForm IndexForm::operator*(const IndexForm &Other) const {
  if (std::optional<int64_t> Factor = Other.asConstant())
    return scaled(*Factor);
  if (std::optional<int64_t> Factor = asConstant())
    return Other.scaled(*Factor);
  IndexForm Product =
      opaque(variation() | Other.variation(), divisor() * Other.divisor());
  for (const IndexForm *Factor : {this, &Other})
    Product.RestIsWholeBlocks |=
        Factor->RestIsWholeBlocks && !Factor->Offset && !Factor->indexBits();
  return Product;
}

IndexForm IndexForm::operator/(const IndexForm &Divisor) const {
  int64_t Unit = carryFreeUnit(Divisor.divisor());
  if (Divisor.asConstant() == Unit) {
    IndexForm Quotient = *this;
    Quotient.Offset = divideFloorSigned(Offset, Unit);
    Quotient.Step /= Unit;
    Quotient.RestIsWholeBlocks = !Step;
    for (int32_t &Weight : Quotient.Weights)
      Weight = Weight % Unit ? 0 : Weight / Unit;
    return Quotient;
  }
  Variation Lost = bitsBelow(Unit);
  if (countsThreads() && RestIsWholeBlocks && !Offset && !Divisor.Offset &&
      Divisor.RestIsWholeBlocks && !Divisor.indexBits())
    Lost = indexBits();
  return opaque(RestVaries | (indexBits() & ~Lost) | Divisor.variation());
}

IndexForm IndexForm::operator%(const IndexForm &Divisor) const {
  int64_t Unit = carryFreeUnit(Divisor.divisor());
  IndexForm Low = restrictedTo(bitsBelow(Unit));
  Low.Offset &= Unit - 1;
  Low.Step = Low.RestVaries = 0;
  Low.RestIsWholeBlocks = true;
  std::optional<int64_t> Modulus = Divisor.asConstant();
  if (Modulus == Unit)
    return Low;

  Variation High = variation();
  if (Modulus && *Modulus > 0)
    High = bitsBelow(*Modulus) | (Step % *Modulus ? RestVaries : 0);
  return Low +
         opaque((High & ~(Low.indexBits() & ~RestVaries)) | Divisor.variation(),
                Unit);
}

IndexForm IndexForm::operator&(const IndexForm &Other) const {
  std::optional<int64_t> Mask = Other.asConstant();
  if (!Mask && asConstant())
    return Other & *this;
  if (!Mask)
    return opaque(variation() | Other.variation());
  if (!*Mask)
    return constant(0);

  // Cut out the span of the mask's bits. A mask with gaps only loses more.
  IndexForm Unit = constant(*Mask & -*Mask);
  IndexForm Span = *Mask < 0 ? *this : *this % constant(NextPowerOf2(*Mask));
  Span = Span / Unit * Unit;
  return isShiftedMask_64(*Mask) ? Span
                                 : opaque(Span.variation(), Unit.divisor());
}

Variation IndexForm::signVariation(unsigned MaxWidth) const {
  if (countsThreads()) {
    int64_t Width = std::min<int64_t>(MaxWidth, indexBits() + 1);
    bool SameSign =
        Step ? divideFloorSigned(Offset, int64_t(Step)) ==
                   divideFloorSigned(Offset + Width - 1, int64_t(Step))
             : Offset >= 0 || Offset + Width <= 0;
    if (SameSign || (Step && RestIsWholeBlocks && !Offset))
      return RestVaries;
  }
  return RestVaries | (indexBits() & ~bitsBelow(carryFreeUnit(0)));
}

IndexForm IndexForm::join(const IndexForm &Other) const {
  if (Weights != Other.Weights)
    return opaque(variation() | Other.variation(),
                  std::gcd(divisor(), Other.divisor()));
  IndexForm Both = *this;
  Both.Step = fittingDivisor(std::gcd(std::gcd(Step, Other.Step),
                                      AbsoluteValue(Offset - Other.Offset)));
  Both.RestVaries |= Other.RestVaries;
  Both.RestIsWholeBlocks &= Other.RestIsWholeBlocks && Offset == Other.Offset;
  return Both;
}

IndexForm IndexForm::chosenBy(Variation V) const {
  IndexForm Chosen = *this;
  if (Step)
    Chosen.RestVaries |= V;
  return Chosen;
}

IndexForm IndexForm::restrictedTo(Variation Bits) const {
  IndexForm Narrow = *this;
  for (auto [Bit, Weight] : enumerate(Narrow.Weights))
    if (!(Bits >> Bit & 1))
      Weight = 0;
  return Narrow;
}

bool IndexForm::operator==(const IndexForm &Other) const {
  return Weights == Other.Weights && Offset == Other.Offset &&
         Step == Other.Step && RestVaries == Other.RestVaries &&
         RestIsWholeBlocks == Other.RestIsWholeBlocks;
}
