//===- CheckPlan.h - Where to check what ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A branch before each access would keep loads from overlapping, and that is
// what makes a naive checker slow. So the plan has few checks and fewer
// branches:
//
//  - accesses at constant distances from each other share a check;
//  - a check that an earlier one implies is dropped;
//  - a check that every iteration of a counted loop makes is made once, before
//  it;
//  - checks share a branch once their offsets are known, and the loads that
//    those offsets need move up to it.
//
// Each check is exact. It fails only if one of its accesses is certain to run
// and to be bad, so there is no slow path to fall back on.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_CHECKPLAN_H
#define PTXGUARD_BOUNDS_INSTRUMENT_CHECKPLAN_H

#include "Bounds/Instrument/AlignmentCheck.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"

namespace ptxguard::bounds {

struct BoundedAccess {
  Access A;
  Shadow Bounds;
  /// The size as an i64, if it is not a small constant. It may be 0.
  llvm::Value *Bytes;
  /// For an index, the others of its subscript, which only a report needs.
  llvm::Value *Others = nullptr;
  AlignmentNeed Alignment = {};
};

/// The offset is `Base + Scale * (First + Iteration * Step)`, all in 64 bits,
/// while the index fits 32.
struct NarrowIndex {
  const llvm::SCEV *Base, *First, *Step;
  int64_t Scale;
  bool IsSigned;
};

/// Bytes [Begin, End) from the offset of the first member are within its
/// object.
struct Check {
  struct Member {
    const BoundedAccess *Of;
    int64_t Begin;
  };

  llvm::SmallVector<Member, 1> Members;
  int64_t Begin, End;
  /// The member whose alignment is checked, and implies that of the others.
  std::optional<Member> Aligned = std::nullopt;
  /// Nothing else is in question.
  bool IsInBounds = false;
  /// Begin and the offset add up to an `int`, in any iteration.
  bool IsNarrow = false;

  /// For a check before a loop: the offset in the first iteration and, if it
  /// moves, its step and the number of later iterations.
  const llvm::SCEV *First = nullptr, *Step = nullptr,
                   *LaterIterations = nullptr;
  /// Set if the offset moves by an index that must not overflow.
  std::optional<NarrowIndex> Index = std::nullopt;
  /// How many of those iterations one iteration of the unrolled loop makes.
  unsigned Copies = 1;
  /// First and Step for the other indices, if those can be followed.
  const llvm::SCEV *FirstOthers = nullptr, *OthersStep = nullptr;

  /// A check of \p C alone.
  static Check of(const BoundedAccess &C);
  const BoundedAccess &leader() const { return *Members.front().Of; }
  /// What Aligned needs, or no need at all.
  AlignmentNeed alignment() const {
    return Aligned ? Aligned->Of->Alignment : AlignmentNeed{};
  }
  /// Only a thread that has left a window needs the check.
  bool isWindowed() const;
};

/// The checks that share one branch.
struct Batch {
  llvm::Instruction *Before;
  /// What the checks need from further down the block, in order.
  llvm::SmallVector<llvm::Instruction *> Moved;
  llvm::SmallVector<Check, 2> Checks;
  /// See DeferredCheck.cpp.
  bool IsDeferred = false;

  bool isWindowed() const { return !IsDeferred && Checks.front().isWindowed(); }
};

struct FunctionAnalyses {
  llvm::DominatorTree &DT;
  llvm::LoopInfo &Loops;
  llvm::ScalarEvolution &SE;
  llvm::AAResults &AA;
};

/// \p Accesses are in the order of their blocks, dominators first.
std::vector<Batch> planChecks(llvm::ArrayRef<BoundedAccess> Accesses,
                              const FunctionAnalyses &Analyses);

/// A branch for each access, at the access itself.
std::vector<Batch> planSingleChecks(llvm::ArrayRef<BoundedAccess> Accesses,
                                    const FunctionAnalyses &Analyses);

/// The parameter of a kernel from which \p Pointer is derived, or null.
const llvm::Argument *kernelParameterOf(const llvm::Value *Pointer);

/// Whether a thread may end in \p I, or in \p L, and so not run what follows.
bool mayStop(const llvm::Instruction &I);
bool mayStopIn(const llvm::Loop &L);

/// The answers of mayStopIn() so far.
using LoopStops = llvm::DenseMap<llvm::Loop *, bool>;

/// Whether each iteration of \p L that starts also runs \p Block.
bool runsInEachIteration(llvm::BasicBlock *Block, llvm::Loop &L,
                         const llvm::DominatorTree &DT, LoopStops &StopsIn);

/// Makes \p T cover all iterations of as many loops as it can. Returns the
/// preheader where it then belongs, or null.
llvm::BasicBlock *hoistCheck(Check &T, const FunctionAnalyses &Analyses,
                             LoopStops &StopsIn);

/// Gives the copies of each unrolled access one check before their loop.
void reroll(Batch &B, llvm::ScalarEvolution &SE);

/// Marks the batches whose branch can follow their loop. \p Accesses are all of
/// the function's.
void planDeferrals(llvm::MutableArrayRef<Batch> Batches,
                   llvm::ArrayRef<BoundedAccess> Accesses,
                   const FunctionAnalyses &Analyses);

struct DeferredCheck {
  /// Where the loop is left.
  llvm::Instruction *Before;
  /// The largest offset of any iteration.
  llvm::Value *Offset;
};

/// Makes the loads of \p B harmless unless \p Passes.
DeferredCheck defer(const Batch &B, llvm::Value *Passes, llvm::Value *Offset);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_CHECKPLAN_H
