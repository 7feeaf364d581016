//===- FloatModes.h - Precision of floating point -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// libNVVM takes ftz, prec-div, prec-sqrt and fma as options of a compilation.
// LLVM reads them from the IR.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_COMPILER_FLOATMODES_H
#define PTXGUARD_COMPILER_FLOATMODES_H

namespace llvm {
class Module;
} // namespace llvm

namespace ptxguard {

struct CompileOptions;

/// Tells the libdevice in \p M whether to be precise, unless it has been told.
void answerPrecision(llvm::Module &M, bool OfDivision, bool OfSqrt);

/// Comes after libdevice is linked, and before the optimiser.
void applyFloatModes(llvm::Module &M, const CompileOptions &Opts);

/// Comes after the optimiser, which could not simplify what this leaves.
void finishFloatModes(llvm::Module &M, const CompileOptions &Opts);

} // namespace ptxguard

#endif // PTXGUARD_COMPILER_FLOATMODES_H
