//===- Range.h - Interval arithmetic with strides -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The values that an index can take in a launch. The integers are exact: they
// never wrap, and a bound too large to hold becomes infinite.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ABI_RANGE_H
#define PTXGUARD_ABI_RANGE_H

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace ptxguard {

/// The integers in [Low, High] that equal Residue modulo Stride. A Stride of 0
/// leaves Residue alone. The stride is what lets `i < n` prove `a[i + 3]` when
/// both i and n are multiples of four.
struct Range {
  static constexpr int64_t Infinity = int64_t(1) << 62;

  int64_t Low, High, Stride, Residue;

  static constexpr Range any() { return {-Infinity, Infinity, 1, 0}; }
  static constexpr Range none() { return {1, 0, 1, 0}; }
  static Range of(__int128 Value) { return between(Value, Value); }

  static Range between(__int128 Low, __int128 High, __int128 Stride = 1,
                       __int128 Residue = 0) {
    // An infinite bound lies beyond any other.
    if (Low > High && Low > -Infinity && High < Infinity)
      return none();
    Range R{int64_t(std::clamp<__int128>(Low, -Infinity, Infinity - 1)),
            int64_t(std::clamp<__int128>(High, 1 - Infinity, Infinity)), 1, 0};
    if (R.Low == R.High)
      return {R.Low, R.High, 0, R.Low};
    if (Stride > 1 && isSmall(Stride) && isSmall(Residue)) {
      R.Stride = int64_t(Stride);
      R.Residue = int64_t(Residue);
    }
    return R;
  }

  static Range ofSigned(unsigned Bits) {
    return between(-(__int128(1) << (Bits - 1)),
                   (__int128(1) << (Bits - 1)) - 1);
  }
  static Range ofUnsigned(unsigned Bits) {
    return between(0, (__int128(1) << Bits) - 1);
  }

  bool isEmpty() const { return Low > High; }
  bool hasLow() const { return Low > -Infinity; }
  bool hasHigh() const { return High < Infinity; }

  /// Whether this is finite and lies within \p Outer.
  bool fitsIn(const Range &Outer) const {
    return isEmpty() ||
           (hasLow() && hasHigh() && Outer.Low <= Low && High <= Outer.High);
  }

  friend Range operator+(const Range &A, const Range &B) {
    if (A.isEmpty() || B.isEmpty())
      return none();
    return between(A.hasLow() && B.hasLow() ? A.Low + B.Low : -Infinity,
                   A.hasHigh() && B.hasHigh() ? A.High + B.High : Infinity,
                   std::gcd(A.Stride, B.Stride), A.Residue + B.Residue);
  }

  friend Range operator*(const Range &A, const Range &B) {
    if (A.isEmpty() || B.isEmpty())
      return none();
    auto Times = [](int64_t X, int64_t Y) { return __int128(X) * Y; };
    auto [Low, High] =
        std::minmax({Times(A.Low, B.Low), Times(A.Low, B.High),
                     Times(A.High, B.Low), Times(A.High, B.High)});
    int64_t Stride = 0;
    for (__int128 Term : {Times(A.Stride, B.Stride), Times(A.Stride, B.Residue),
                          Times(B.Stride, A.Residue)})
      Stride = isSmall(Term) ? std::gcd(Stride, int64_t(Term)) : 1;
    return between(Low, High, Stride, Times(A.Residue, B.Residue));
  }

  /// The quotients, rounded towards zero, by a divisor that must be positive.
  Range dividedBy(const Range &By) const {
    if (isEmpty() || By.isEmpty())
      return none();
    if (By.Low <= 0)
      return any();
    return between(hasLow() ? Low / (Low < 0 ? By.Low : By.High) : -Infinity,
                   hasHigh() ? High / (High < 0 ? By.High : By.Low) : Infinity);
  }

  /// The remainders of that division.
  Range remainderBy(const Range &By) const {
    if (isEmpty() || By.isEmpty())
      return none();
    if (By.Low <= 0 || !By.hasHigh())
      return any();
    if (By.Stride == 0 && Low >= 0 && Stride % By.Low == 0)
      return of(floorMod(Residue, By.Low));
    return between(std::clamp<int64_t>(Low, 1 - By.High, 0),
                   std::clamp<int64_t>(High, 0, By.High - 1));
  }

  /// The arithmetic shift by \p Bits, which is below 64.
  Range shiftedRight(unsigned Bits) const {
    if (isEmpty())
      return none();
    return between(hasLow() ? Low >> Bits : -Infinity,
                   hasHigh() ? High >> Bits : Infinity);
  }

  /// Two to the power of each value, none of which may be negative.
  Range powersOfTwo() const {
    if (isEmpty())
      return none();
    if (Low < 0)
      return any();
    auto Power = [](int64_t Bits) {
      return int64_t(1) << std::min<int64_t>(Bits, 62);
    };
    return between(Power(Low), Power(High));
  }

  /// The bitwise and of two's-complement values.
  static Range both(const Range &A, const Range &B) {
    if (A.isEmpty() || B.isEmpty())
      return none();
    if (A.Stride == 0 && B.Stride == 0)
      return of(A.Low & B.Low);
    if (A.Low < 0 && B.Low < 0)
      return any();
    int64_t High =
        std::min(A.Low < 0 ? Infinity : A.High, B.Low < 0 ? Infinity : B.High);
    int64_t LowestBit = B.Stride == 0 ? B.Low & -B.Low : 1;
    return meet(between(0, Infinity, LowestBit), between(0, High));
  }

  /// Holds the bitwise or and the exclusive or of values that are not negative.
  static Range either(const Range &A, const Range &B) {
    if (A.isEmpty() || B.isEmpty())
      return none();
    if (A.Low < 0 || B.Low < 0)
      return any();
    Range R = ofUnsigned(64 - __builtin_clzll(A.High | B.High | 1));
    return meet(R, between(0, __int128(A.High) + B.High));
  }

  static Range min(const Range &A, const Range &B) {
    if (A.isEmpty() || B.isEmpty())
      return none();
    return between(std::min(A.Low, B.Low), std::min(A.High, B.High));
  }

  static Range max(const Range &A, const Range &B) {
    if (A.isEmpty() || B.isEmpty())
      return none();
    return between(std::max(A.Low, B.Low), std::max(A.High, B.High));
  }

  /// Holds all of both.
  static Range join(const Range &A, const Range &B) {
    if (A.isEmpty() || B.isEmpty())
      return A.isEmpty() ? B : A;
    return between(
        std::min(A.Low, B.Low), std::max(A.High, B.High),
        std::gcd(std::gcd(A.Stride, B.Stride), A.Residue - B.Residue),
        A.Residue);
  }

  /// Holds what is in both.
  static Range meet(const Range &A, const Range &B) {
    Range R = between(std::max(A.Low, B.Low), std::min(A.High, B.High));
    const Range &Coarser = A.Stride < B.Stride ? B : A;
    int64_t Stride = Coarser.Stride, Residue = Coarser.Residue;
    if (R.isEmpty() || Stride <= 1)
      return R;
    return between(
        R.hasLow() ? R.Low + floorMod(Residue - R.Low, Stride) : R.Low,
        R.hasHigh() ? R.High - floorMod(R.High - Residue, Stride) : R.High,
        Stride, Residue);
  }

private:
  static bool isSmall(__int128 Value) {
    return -Infinity < Value && Value < Infinity;
  }

  static int64_t floorMod(int64_t Value, int64_t Modulus) {
    int64_t Remainder = Value % Modulus;
    return Remainder < 0 ? Remainder + Modulus : Remainder;
  }
};

} // namespace ptxguard

#endif // PTXGUARD_ABI_RANGE_H
