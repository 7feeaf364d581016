//===- IndexForm.h - Integers as functions of threadIdx.x -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// `(blockIdx.x * blockDim.x + threadIdx.x) / 32` is the same across a warp
// though its operand is not. To see that, an integer is described as
//
//   Offset + sum(Weights[i] * bit i of threadIdx.x) + Rest
//
// where Rest is an unknown multiple of Step. Division and comparison then show
// which bits of the index cannot affect the result. Overflow is ignored.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_UNIFORMITY_INDEXFORM_H
#define PTXGUARD_BARRIERS_UNIFORMITY_INDEXFORM_H

#include "Barriers/Uniformity/Variation.h"
#include <array>
#include <optional>

namespace ptxguard::barriers {

class IndexForm {
public:
  /// Any value with the given variation that is a multiple of \p Step.
  static IndexForm opaque(Variation V, uint64_t Step = 1);
  static IndexForm constant(int64_t Value);
  /// The given bits of threadIdx.x.
  static IndexForm index(Variation Bits);
  /// blockDim.x, taken to be a multiple of \p Step.
  static IndexForm blockWidth(uint64_t Step);

  Variation variation() const { return RestVaries | indexBits(); }
  /// The bits of threadIdx.x that have a weight.
  Variation indexBits() const;
  std::optional<int64_t> asConstant() const;
  /// The greatest number known to divide the value; 0 if the value is.
  uint64_t divisor() const;

  IndexForm operator+(const IndexForm &Other) const;
  IndexForm operator-(const IndexForm &Other) const;
  IndexForm operator*(const IndexForm &Other) const;
  IndexForm operator/(const IndexForm &Divisor) const;
  IndexForm operator%(const IndexForm &Divisor) const;
  IndexForm operator&(const IndexForm &Other) const;

  /// The variation of `*this < 0`, where threadIdx.x is below \p MaxWidth.
  Variation signVariation(unsigned MaxWidth) const;

  /// A form that describes both values.
  IndexForm join(const IndexForm &Other) const;
  /// The value, had it been chosen by a condition with the variation \p V.
  IndexForm chosenBy(Variation V) const;
  /// The value, where threadIdx.x has none but the given bits.
  IndexForm restrictedTo(Variation Bits) const;

  bool operator==(const IndexForm &Other) const;

private:
  IndexForm scaled(int64_t Factor) const;
  /// The bits whose weights are not multiples of \p Unit.
  Variation bitsBelow(uint64_t Unit) const;
  /// The greatest power of two, dividing \p Multiple, such that bitsBelow() it
  /// never carry into it.
  uint64_t carryFreeUnit(uint64_t Multiple) const;
  /// Whether the weighted bits add up to threadIdx.x itself.
  bool countsThreads() const;

  std::array<int32_t, varies::IndexBits> Weights{};
  int64_t Offset = 0;
  /// 0 if there is no Rest.
  uint64_t Step = 0;
  Variation RestVaries = varies::Never;
  /// Rest is also a multiple of blockDim.x.
  bool RestIsWholeBlocks = true;
};

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_UNIFORMITY_INDEXFORM_H
