//===- Preserve.h - Evidence that outlasts the optimiser ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PRESERVE_PRESERVE_H
#define PTXGUARD_BOUNDS_PRESERVE_PRESERVE_H

#include "Bounds/Report/Objects.h"
#include "NVPTX/MemoryAccess.h"
#include "Support/Diagnostics.h"
#include "ptxguard/Passes.h"
#include "llvm/IR/IRBuilder.h"

namespace ptxguard::bounds {

/// For code in the shape of its source: warns of accesses that are certain to
/// fault, and keeps the optimiser from destroying what a report needs.
/// CheckBoundsPass runs it if nothing has yet.
struct PreserveEvidencePass : ConfiguredPass<PreserveEvidencePass> {
  explicit PreserveEvidencePass(Options O) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &AM);
};

/// Warns of constant indices out of bounds, and of loops with constant limits
/// that run past an array or a marked part of one. Only the shape of the source
/// tells those from dead code that unrolling or inlining has made.
void warnOfCertainFaults(llvm::Function &F, llvm::FunctionAnalysisManager &FAM,
                         LocalNames &Names, Diagnostics &Diags);

/// Exempts the accesses by which a language reports an exception; see
/// Reporters.cpp.
void exemptFailureReports(llvm::ArrayRef<llvm::Function *> Functions);

/// Whether that has found \p F to run only once its thread is certain to fail.
bool isReporter(const llvm::Function &F);

/// Stands for an access that the optimiser may destroy; see Witness.cpp.
struct Witness {
  llvm::Use *Offset;
  ObjectDescription Object;
  uint64_t Bytes;
  ABI::AccessKind Kind;
};

bool isWitness(const llvm::Value &V);
std::optional<Witness> readWitness(const llvm::Value &V);

/// Emits a call that yields \p Checked, for writeWitness() to make one of.
llvm::CallInst *
emitBlankWitness(llvm::IRBuilderBase &Builder, llvm::Value *Checked,
                 llvm::ArrayRef<llvm::OperandBundleDef> More = {});
void writeWitness(llvm::CallInst &Call, const ObjectDescription &Object,
                  uint64_t Bytes, ABI::AccessKind Kind);
void eraseWitness(llvm::Instruction &I);

/// Gives a witness to each access of \p F that needs one and has none.
[[nodiscard]] llvm::PreservedAnalyses addWitnesses(llvm::Function &F,
                                                   LocalNames &Names);

void removeWitnesses(llvm::Function &F);

/// Runs after inlining, which shows more accesses to be of a local array.
struct AddWitnessesPass : llvm::PassInfoMixin<AddWitnessesPass> {
  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &AM);
};

/// Removes the witnesses that have turned out constant and in bounds, or to
/// repeat another.
struct PruneWitnessesPass : llvm::PassInfoMixin<PruneWitnessesPass> {
  llvm::PreservedAnalyses run(llvm::Function &F,
                              llvm::FunctionAnalysisManager &AM);
};

/// Whether \p Root is a variable whose addresses have 32 bits; see
/// WrappedOffsets.cpp.
bool isNarrowVariable(const llvm::Value &Root);

/// Gives an access of such a variable the constant offset that it wraps to, if
/// that is in bounds.
bool wrapConstantOffset(const Access &A);

/// Make unsigned indices wrap in the accesses of \p F that need a check: those
/// of such variables, and those of local arrays.
void wrapVariableIndices(llvm::Function &F);
void wrapLocalIndices(llvm::Function &F);

/// Makes \p A happen only if \p Condition holds; see SkippedAccesses.cpp.
void skipUnless(llvm::Value *Condition, const Access &A);

/// Places.cpp says how the line of an access is kept.
void pinPlaces(llvm::Function &F);
void unpinPlaces(llvm::Function &F);

/// The user's places that \p I stands for: none without line tables, and more
/// than one if accesses were merged.
llvm::SmallVector<SourceLocation, 1> placesOf(const llvm::Instruction &I);

/// See ClusterRanks.cpp. Returns whether anything changed.
bool addRankWitnesses(llvm::Function &F);

/// See ExchangedPointers.cpp.
void rebaseExchangedPointers(llvm::Function &F);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PRESERVE_PRESERVE_H
