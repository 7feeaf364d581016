//===- Demotion.h - Planning and moving constants out of the bank ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_CONSTANTS_DEMOTION_H
#define PTXGUARD_CONSTANTS_DEMOTION_H

#include "Constants/Bank.h"
#include "llvm/IR/PassManager.h"

namespace ptxguard {

struct Options;

/// Why a variable cannot leave the bank.
enum class Pin {
  None,
  /// It has the annotation PTXGUARD_KEEP_CONSTANT.
  Annotated,
  /// The module that defines it decides where it lives.
  DefinedElsewhere,
  /// Code that cannot be rewritten takes its address for a constant-space one.
  ConstantAddress,
  /// Inline PTX has its name.
  NamedInPTX,
};

/// Why a variable leaves the bank.
enum class MoveReason {
  None,
  /// It has the annotation PTXGUARD_DEMOTED.
  Annotated,
  /// It would not fit even alone.
  TooLarge,
  /// It is indexed per thread, and the options move all such tables.
  PerThread,
  /// The bank is full, and what stays would lose more.
  Evicted,
};

struct ConstantVerdict {
  BankObject Object;
  /// Whether reads at addresses that differ within a warp take most of its
  /// time.
  bool IsPerThread = false;
  /// How often a warp is expected to read it at a single address.
  uint64_t UniformReads = 0;
  /// An instruction to show the user, if any uses the variable: the cause of a
  /// pin, else its first read of the prevailing kind.
  const llvm::Instruction *Place = nullptr;
  /// The user asked for it to move.
  bool IsForced = false;
  Pin Pinned = Pin::None;
  MoveReason Reason = MoveReason::None;

  bool moves() const { return Reason != MoveReason::None; }
};

struct DemotionPlan {
  /// In the order of the bank. Empty if nothing moves and nobody asks why,
  /// which spares most modules the analysis.
  llvm::SmallVector<ConstantVerdict, 0> Verdicts;
  uint64_t Limit = 0;
  uint64_t BytesBefore = 0;
  /// Exceeds Limit if the pinned variables do.
  uint64_t BytesAfter = 0;
};

/// Decides which variables of \p M move to global memory. Changes nothing.
/// \p Explain asks for verdicts even if none does.
DemotionPlan planDemotion(llvm::Module &M, const Options &Opts,
                          llvm::FunctionAnalysisManager &FAM,
                          bool Explain = false);

} // namespace ptxguard

#endif // PTXGUARD_CONSTANTS_DEMOTION_H
