//===- Demotion.h - Planning and moving constants out of the bank ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_CONSTANTS_DEMOTION_H
#define PTXGUARD_CONSTANTS_DEMOTION_H

#include "Analysis/PointerFlow.h"
#include "ptxguard/Options.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/IR/PassManager.h"

namespace ptxguard {

struct BankObject {
  llvm::GlobalVariable *Variable;
  uint64_t Bytes;
  llvm::Align Alignment;
};

/// The variables of \p M in constant memory, in the order in which ptxas lays
/// them out. Declarations take room like any other, and so do unused
/// variables that are not private.
llvm::SmallVector<BankObject> bankContents(llvm::Module &M);

/// The bytes that \p Objects take in that order, with their padding.
uint64_t bankBytes(llvm::ArrayRef<BankObject> Objects);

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

struct KnapsackItem {
  uint64_t Size;
  uint64_t Value;
};

/// Chooses items of at most \p Capacity in all. For up to 64 items no choice
/// has more value; beyond that, the 64 whose value per byte lies nearest the
/// margin are solved exactly and the rest greedily. Ties go to earlier items.
/// Takes time and memory in proportion to \p Capacity.
llvm::BitVector packKnapsack(llvm::ArrayRef<KnapsackItem> Items,
                             uint64_t Capacity);

/// Decides which variables of \p M move to global memory. Changes nothing.
/// \p Explain asks for verdicts even if none does.
DemotionPlan planDemotion(llvm::Module &M, const Options &Opts,
                          llvm::FunctionAnalysisManager &FAM,
                          bool Explain = false);

/// Whether \p V is typed as a pointer into constant memory.
bool isConstantPointer(const llvm::Value &V);

/// The uses in the flow of a variable that hold it in constant memory.
llvm::SmallVector<llvm::Use *> findObstacles(const PointerFlow &Flow);

/// Replaces each of \p Variables, which have no obstacles, by one of the same
/// name in global memory.
void moveToGlobal(llvm::ArrayRef<llvm::GlobalVariable *> Variables);

} // namespace ptxguard

#endif // PTXGUARD_CONSTANTS_DEMOTION_H
