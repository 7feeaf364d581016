//===- IndexWitness.h - An index and the extent of its axis ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A marked index, or a subscript of C++, gets a witness of its own, which is
// proved and checked as an access of one byte at that index, in an object of as
// many bytes as the axis has elements:
//
//   %j = call i64 @llvm.annotation(i64 %index, ...)
//            ["ptxguard.index"(i64 %extent, i64 %others, ptr %array)]
//
// Most addresses go on using %index, so that the optimiser sees them as before.
// One whose index comes from memory uses %j instead. The prover knows that to
// be within the axis, so the address then needs no second check, and no load
// can move above the check that it relies on.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PRESERVE_INDEXWITNESS_H
#define PTXGUARD_BOUNDS_PRESERVE_INDEXWITNESS_H

#include "Bounds/Preserve/Preserve.h"

namespace ptxguard::bounds {

struct IndexWitness {
  llvm::Value *Index, *Extent;
  /// The other indices of the subscript, as in ABI::Subscript. May be null.
  llvm::Value *Others;
  /// The array's first element. Null once the Witness names its object.
  llvm::Value *Array;
  ABI::Subscript Indexed;
  /// The line is 0 if it is the witness's own.
  SourceLocation AccessPlace;
  /// As in ABI::SiteRecord.
  llvm::StringRef Part = "";
  /// A thread may go on after this fails, so it implies no other witness.
  bool Recovers = false;
};

bool isIndexWitness(const llvm::Value &V);
std::optional<IndexWitness> readIndexWitness(const llvm::Value &V);
llvm::CallInst *emitIndexWitness(llvm::IRBuilderBase &Builder,
                                 const IndexWitness &W, const Access &For);

/// Whether \p V is the witness of an index into an argument of its kernel. Like
/// the address, only the entries that the host starts check that.
bool isIndexOfArgument(const llvm::Value &V);

/// Names the arrays that inlining has shown, and removes the witnesses that
/// cannot fail. Returns whether anything changed.
bool simplifyIndexWitnesses(llvm::Function &F,
                            llvm::FunctionAnalysisManager &FAM);

/// Moves witnesses out of loops, to before the loads that have left them, so
/// that a bad index is still found before its address.
void hoistIndexWitnesses(llvm::Function &F, llvm::FunctionAnalysisManager &FAM);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PRESERVE_INDEXWITNESS_H
