//===- ArrayParts.h - Arrays that are bounds of their own -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PRESERVE_ARRAYPARTS_H
#define PTXGUARD_BOUNDS_PRESERVE_ARRAYPARTS_H

#include "llvm/IR/DerivedTypes.h"
#include "llvm/IR/Value.h"
#include <string>

namespace ptxguard::bounds {

/// What an array of C or C++ is to the object around it.
struct ArrayPart {
  enum KindType {
    /// A whole object, or an array that a program may index past its end.
    Unbounded,
    /// It depends on what a parameter of the function points into.
    Undecided,
    Row,
    Field,
    StdArray
  };

  KindType Kind = Unbounded;
  /// How many arrays lie directly around this one.
  unsigned Axis = 0;
  /// The struct of a Field.
  llvm::StructType *Owner = nullptr;

  /// Such as "field 'Bucket::items'". \p Name may be empty.
  std::string phrase(llvm::StringRef Name) const;
};

/// Goes by the types in the computation of \p Start, as clang has emitted it.
ArrayPart describeArray(llvm::Value *Start, llvm::ArrayType *Array,
                        const llvm::DataLayout &DL);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PRESERVE_ARRAYPARTS_H
