//===- Verdicts.h - What has been settled so far --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The bounds pass works in three stages, with the optimiser between them. Each
// leaves its results in the IR, in forms that are safe to lose: an access whose
// verdict the optimiser drops is checked.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_VERDICTS_H
#define PTXGUARD_BOUNDS_VERDICTS_H

#include "NVPTX/MemoryAccess.h"

namespace ptxguard::bounds {

enum class Stage { Untouched, Preserved, Proved, Checked };

Stage stageOf(const llvm::Function &F);
void setStage(llvm::Function &F, Stage Reached);

/// What kind of code \p M is, if it is a kind that gets no checks.
llvm::StringRef unsupportedCode(const llvm::Module &M);

/// The user's functions that have not yet reached \p Next.
llvm::SmallVector<llvm::Function *> functionsBefore(llvm::Module &M,
                                                    Stage Next);

/// Why an instruction's accesses need no check, or less of one.
enum class Verdict {
  None,
  /// In bounds and aligned in every launch.
  Proved,
  /// The same, in the launches that start this entry.
  Assumed,
  /// The same, in code that only threads within their windows run.
  InWindow,
  /// In bounds wherever this code runs, but it may be misaligned.
  InBounds,
  /// See isOptedOut().
  Exempt
};

Verdict verdictOf(const llvm::Instruction &I);
void setVerdict(llvm::Instruction &I, Verdict V);

bool isExempt(const llvm::Function &F);

/// Has the threads of \p F go on after a witness has failed.
void letRecover(llvm::Function &F);
bool recovers(const llvm::Function &F);

/// Spares the shared memory, locals and variables of \p F their checks.
void checkBuffersOnly(llvm::Function &F);
/// Whether \p A is spared so.
bool isFrontEnds(const Access &A);

/// The accesses of \p I whose bounds or alignment are in question. A witness
/// counts as one. Any other kind of check starts from describeAccesses().
InstructionAccesses accessesToCheck(llvm::Instruction &I);

/// The value whose origin decides the bounds of \p A.
llvm::Value *addressOf(const Access &A);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_VERDICTS_H
