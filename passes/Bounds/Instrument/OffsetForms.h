//===- OffsetForms.h - An offset as a base and a constant -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Accesses with one base share a check. Indices that start from `threadIdx` are
// unsigned, and ScalarEvolution leaves `zext(x + 4)` whole unless a flag rules
// out a wrap. The ranges of the terms mostly do that too.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_OFFSETFORMS_H
#define PTXGUARD_BOUNDS_INSTRUMENT_OFFSETFORMS_H

#include "llvm/Analysis/ScalarEvolution.h"

namespace ptxguard::bounds {

/// `Base + Constant`, in 64 bits.
struct OffsetForm {
  const llvm::SCEV *Base;
  int64_t Constant;
};

class OffsetForms {
public:
  explicit OffsetForms(llvm::ScalarEvolution &SE) : SE(SE) {}

  /// The constant is below 2^28 either way.
  OffsetForm of(llvm::Value *Offset);
  llvm::ConstantRange rangeOf(OffsetForm Form);

private:
  /// Equals \p S modulo its width.
  OffsetForm split(const llvm::SCEV *S);
  OffsetForm splitOperation(const llvm::SCEV *S);

  llvm::ScalarEvolution &SE;
  llvm::DenseMap<const llvm::SCEV *, OffsetForm> Known;
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_OFFSETFORMS_H
