//===- IndexRanges.h - The range of an index over a launch ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Turns an index into steps that compute its range from a launch's arguments
// and shape. Under `if (i < n)`, the offset `4 * i + 4` is `4 * (i - n + 1)`,
// which is at most 0, plus `4 * n`; so it is at most `4 * n`, however far the
// grid was rounded up.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PROVE_INDEXRANGES_H
#define PTXGUARD_BOUNDS_PROVE_INDEXRANGES_H

#include "Bounds/Prove/Conditions.h"
#include "Bounds/Prove/RangeProgram.h"
#include "Bounds/Prove/Remainders.h"
#include "llvm/ADT/UniqueVector.h"

namespace ptxguard::bounds {

class IndexRanges {
public:
  IndexRanges(llvm::Function &F, Origins &Sources,
              const llvm::DominatorTree &DT, const llvm::LoopInfo &Loops,
              const FailurePaths *Ignored);

  /// The range of \p Form where \p Known holds; Any where its needs do not.
  StepId rangeOf(const LinearForm &Form, const Fact *Known);
  StepId unsignedRange(llvm::Value *V, const Fact *Known);
  /// \p Values, or none in a launch whose arguments fail a test in \p Known,
  /// as when an optional buffer is null.
  StepId ifReached(StepId Values, const Fact *Known);
  /// How many elements lie between an index and the nearer end of its axis. It
  /// is negative for an index that is out of bounds.
  StepId roomInAxis(llvm::Value *Index, llvm::Value *Extent, const Fact *Known);

  /// Whether \p Block runs only if a pointer among the arguments is not null.
  bool needsOptionalBuffer(const llvm::BasicBlock *Block);

  /// From now on, each index that is loaded is taken to lie in a window.
  void supposeWindows();
  /// Those that a range has met since, by their numbers in the program.
  llvm::UniqueVector<llvm::LoadInst *> Supposed;

  RangeProgram Program;
  LinearForms Forms;
  Conditions Facts;

private:
  /// The result holds if Tested fits in Bits.
  struct Precondition {
    ABI::Op Test;
    StepId Tested;
    unsigned Bits;
  };
  using Preconditions = llvm::SmallVector<Precondition, 4>;

  enum class End { Low, High, Both };

  StepId signedRange(Quantity Q, const Fact *Known);
  StepId narrow(const LinearForm &Form, const Fact *Known, End Wanted,
                unsigned Depth);
  unsigned countVarying(const LinearForm &Form);
  StepId sum(const LinearForm &Form, const Fact *Known);
  StepId atomRange(unsigned Atom, const Fact *Known);
  StepId derivedRange(unsigned Atom, const Fact *Known);
  StepId operationRange(Quantity Q, const Fact *Known);
  StepId checkedRange(llvm::Value *Index, llvm::Value *Extent,
                      const Fact *Known);
  StepId opaqueRange(Quantity Q);

  Preconditions preconditionsOf(const LinearForm &Form, const Fact *Known);
  Preconditions preconditionsOf(const Fact &F);
  StepId provided(StepId Result, const Preconditions &All);

  // In Choices.cpp.
  /// An arm of a select or an input of a phi, and what holds if it is taken.
  struct Choice {
    Quantity Value;
    const Fact *Given;
  };
  StepId choiceRange(llvm::ArrayRef<Choice> All, const Fact *Common);
  llvm::SmallVector<const Fact *> launchTests(const Fact *Known,
                                              const Fact *Common);
  llvm::Value *testedArgument(const Fact &F);
  StepId ifPassed(StepId Values, llvm::ArrayRef<const Fact *> Tests);

  // In Remainders.cpp.
  StepId operandRange(const Remainder &R, llvm::Value *V, const Fact *Known);
  StepId remainderRange(const Remainder &R, const Fact *Known);
  StepId alignedRange(unsigned Atom, StepId Values, const Fact *Known);
  StepId rangeByMultiples(const LinearForm &Form, const Fact *Known);
  std::optional<StepId> multipleRange(Quantity Q, const Fact *Known);

  // In LoopRanges.cpp.
  struct Recurrence;
  std::optional<Recurrence> recurrenceOf(unsigned Atom);
  StepId phiRange(unsigned Atom);
  StepId rangeByExitTest(const Recurrence &R);
  StepId rangeByTripCount(const Recurrence &R, StepId Start, const Fact *Known);
  StepId rangeByGuardedStart(unsigned Atom, const Fact *Known);
  std::optional<StepId> distanceAtStart(const Recurrence &R,
                                        const Fact &ExitTest);
  Preconditions confirm(const Recurrence &R, StepId Guess,
                        const Fact *ExitTest);

  Origins &Sources;
  const llvm::DominatorTree &DT;
  const llvm::LoopInfo &Loops;
  llvm::DenseMap<std::pair<unsigned, const Fact *>, StepId> AtomRanges;
  llvm::DenseMap<std::pair<unsigned, const Fact *>, StepId> GuardedRanges;
  llvm::DenseMap<const Fact *, Preconditions> FactPreconditions;
  /// Keeps the time linear in the size of the function.
  int64_t Budget;
  unsigned Nesting = 0;
  bool SupposesWindows = false;
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PROVE_INDEXRANGES_H
