//===- InlinePTX.h - Reading inline PTX -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVPTX_INLINEPTX_H
#define PTXGUARD_NVPTX_INLINEPTX_H

#include "llvm/IR/Instructions.h"

namespace ptxguard {

/// One statement, such as `@p ld.global.v2.f32 {$0, $1}, [$2+8];`. Its parts
/// point into the text that was parsed.
struct PTXStatement {
  /// "p" or "!p"; empty if the statement has no guard.
  llvm::StringRef Guard;
  /// "ld"
  llvm::StringRef Opcode;
  /// "global", "v2", "f32"
  llvm::SmallVector<llvm::StringRef, 4> Modifiers;
  /// "{$0, $1}", "[$2+8]"
  llvm::SmallVector<llvm::StringRef, 4> Operands;

  bool has(llvm::StringRef Modifier) const;
  /// Whether it can jump to a label.
  bool branches() const;
  /// Whether the thread may never come to the end of the text.
  bool mayStop() const;
};

/// Splits \p Text into instructions, dropping comments, labels, declarations
/// and scopes. Accepts any text.
llvm::SmallVector<PTXStatement, 2> parseInlinePTX(llvm::StringRef Text);

/// Both are empty unless \p V calls inline PTX.
llvm::StringRef inlinePTXText(const llvm::Value &V);
llvm::SmallVector<PTXStatement, 2> inlinePTXOf(const llvm::Value &V);

/// What follows "llvm.nvvm." if \p V calls such an intrinsic. Goes by name,
/// since NVVM IR has intrinsics for which LLVM has no ID.
llvm::StringRef nvvmName(const llvm::Value &V);

/// The statements of inline PTX or, without operands, the one that an NVVM
/// intrinsic is named after.
llvm::SmallVector<PTXStatement, 2> ptxOperationsOf(const llvm::Value &V);

/// Whether \p Text has a label or a declaration outside all braces, so that
/// one function cannot hold two copies of it.
bool definesUnscopedNames(llvm::StringRef Text);

/// Whether \p Call has an operand such as "m", round which the back end itself
/// prints the brackets.
bool hasMemoryOperand(const llvm::CallBase &Call);

/// The argument of an inline-asm call that \p Operand, such as "$2", stands
/// for. Null if it is an output, a PTX register or a literal.
llvm::Use *inlinePTXArgument(llvm::CallBase &Call, llvm::StringRef Operand);

/// The value of \p Operand if it is a literal or a constant argument.
std::optional<int64_t> inlinePTXConstant(llvm::CallBase &Call,
                                         llvm::StringRef Operand);

} // namespace ptxguard

#endif // PTXGUARD_NVPTX_INLINEPTX_H
