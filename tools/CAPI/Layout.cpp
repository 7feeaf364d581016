//===- Layout.cpp - Where the elements of an array lie --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CAPI/Layout.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace ptxguard::capi;

Expected<Layout> Layout::make(ArrayRef<int64_t> Shape,
                              ArrayRef<int64_t> Strides, uint64_t ElementBytes,
                              bool IsColumnMajor) {
  if (any_of(Shape, [](int64_t Extent) { return Extent < 0; }))
    return createStringError("an extent is negative");
  Layout L{Numbers(Shape), Numbers(Strides), int64_t(ElementBytes)};
  bool Overflows = L.ElementBytes < 0 || is_contained(Strides, INT64_MIN);
  if (Strides.empty()) {
    int64_t Step = L.ElementBytes;
    for (size_t Axis : seq(Shape.size())) {
      L.Strides.push_back(Step);
      int64_t Extent = Shape[IsColumnMajor ? Axis : Shape.size() - 1 - Axis];
      Overflows |= MulOverflow(Step, std::max<int64_t>(Extent, 1), Step) != 0;
    }
    if (!IsColumnMajor)
      std::reverse(L.Strides.begin(), L.Strides.end());
  }
  if (!Overflows && !is_contained(Shape, 0)) {
    L.Bytes = L.ElementBytes;
    for (auto [Extent, Stride] : zip_equal(L.Shape, L.Strides)) {
      int64_t Span = 0;
      Overflows = Overflows ||
                  MulOverflow(Extent - 1, std::abs(Stride), Span) ||
                  AddOverflow(L.Bytes, Span, L.Bytes);
      if (!Overflows && Stride < 0)
        L.Lowest -= Span;
    }
  }
  if (Overflows)
    return createStringError("it spans more than 2^63 bytes");
  return L;
}

Numbers Layout::indexAt(int64_t Offset) const {
  // An axis of one element may share its stride with the next.
  auto Size = [&](size_t Axis) {
    return std::pair(std::abs(Strides[Axis]), Shape[Axis]);
  };
  auto Axes = to_vector<4>(seq(Shape.size()));
  stable_sort(Axes, [&](size_t A, size_t B) { return Size(A) > Size(B); });

  Numbers Index(Shape.size());
  for (size_t Axis : Axes) {
    int64_t Stride = std::abs(Strides[Axis]);
    if (!Stride)
      continue;
    Index[Axis] = divideFloorSigned(Offset, Stride);
    Offset = mod(Offset, Stride);
    // The lowest element of a reversed axis is its last.
    int64_t Last = Bytes ? Shape[Axis] - 1 : 0;
    if (Strides[Axis] < 0 && SubOverflow(Last, Index[Axis], Index[Axis]))
      return {};
  }
  return Offset >= 0 && Offset < ElementBytes ? Index : Numbers();
}

int64_t Layout::offsetOf(ArrayRef<int64_t> Index) const {
  uint64_t Offset = -uint64_t(Lowest);
  for (auto [Each, Stride] : zip_equal(Index, Strides))
    Offset += uint64_t(Each) * Stride;
  return int64_t(Offset);
}

bool Layout::hasAxis(ABI::Subscript Indexed, uint64_t Extent) const {
  if (!Indexed.isLinear())
    return Indexed.Axis <= Shape.size() &&
           uint64_t(Shape[Indexed.axis()]) == Extent;
  uint64_t Count = 1;
  for (int64_t Each : Shape)
    Count *= Each;
  return Count == Extent;
}
