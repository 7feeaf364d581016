//===- Layout.h - Where the elements of an array lie ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_CAPI_LAYOUT_H
#define PTXGUARD_CAPI_LAYOUT_H

#include "ptxguard/abi/Faults.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/Error.h"

namespace ptxguard::capi {

using Numbers = llvm::SmallVector<int64_t, 4>;

struct Layout {
  /// \p Strides may be empty, for contiguous elements.
  static llvm::Expected<Layout> make(llvm::ArrayRef<int64_t> Shape,
                                     llvm::ArrayRef<int64_t> Strides,
                                     uint64_t ElementBytes, bool IsColumnMajor);

  /// The element that would hold the byte at \p Offset from the lowest, counted
  /// from 0; empty if none would. Of the indices that lead to one address, this
  /// is the one that is out of range only on the outermost axis.
  Numbers indexAt(int64_t Offset) const;

  /// The inverse of indexAt(), modulo 2^64.
  int64_t offsetOf(llvm::ArrayRef<int64_t> Index) const;

  /// Whether an index on the axis of \p Indexed runs over \p Extent elements.
  bool hasAxis(ABI::Subscript Indexed, uint64_t Extent) const;

  auto key() const { return std::tie(Shape, Strides, ElementBytes); }

  Numbers Shape, Strides;
  int64_t ElementBytes = 0;
  /// From the first element to the lowest byte, and from that past the highest.
  int64_t Lowest = 0, Bytes = 0;
};

} // namespace ptxguard::capi

#endif // PTXGUARD_CAPI_LAYOUT_H
