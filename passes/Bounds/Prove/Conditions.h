//===- Conditions.h - What the branches above a block establish -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PROVE_CONDITIONS_H
#define PTXGUARD_BOUNDS_PROVE_CONDITIONS_H

#include "Analysis/Failures.h"
#include "Bounds/Prove/LinearForms.h"
#include "llvm/IR/Dominators.h"
#include <deque>

namespace ptxguard::bounds {

/// `Form <= 0`, and through Outer, the facts that held before it. A null
/// pointer stands for no facts at all.
struct Fact {
  /// The facts under which to judge the needs below.
  const Fact *Outer;
  LinearForm Form;
  /// The comparison's operands are in Form.Needs. An unsigned one also needs
  /// its larger side to be no negative number.
  llvm::Value *NonNegative = nullptr;
  /// From `!=`: holds only where `Form - 1 <= 0` is already known.
  bool IsFromInequality = false;
  /// The block that ends in the comparison's branch.
  const llvm::BasicBlock *Where = nullptr;
  /// Follows from a later fact, which is at least as tight.
  bool IsImplied = false;
};

/// How many facts, from the latest outwards, are tried on one range.
inline constexpr unsigned MaxLatestFacts = 24;

class Conditions {
public:
  /// A branch to one of \p Ignored, such as an assertion's, gives no facts.
  Conditions(LinearForms &Forms, const llvm::DominatorTree &DT,
             const FailurePaths *Ignored = nullptr)
      : Forms(Forms), DT(DT), Ignored(Ignored) {}

  const Fact *at(const llvm::BasicBlock *Block);
  const Fact *onEdge(const llvm::BasicBlock *From, const llvm::BasicBlock *To);
  /// \p Outer and that \p Condition is \p Truth.
  const Fact *given(const Fact *Outer, llvm::Value *Condition, bool Truth,
                    const llvm::BasicBlock *Where, unsigned Depth = 0);

private:
  const Fact *derive(const Fact *Outer, llvm::Value *Condition, bool Truth,
                     const llvm::BasicBlock *Where, unsigned Depth);
  const Fact *compare(const Fact *Outer, llvm::CmpInst::Predicate Relation,
                      llvm::Value *Left, llvm::Value *Right,
                      const llvm::BasicBlock *Where, unsigned Depth = 0);
  llvm::Value *decidingInput(const llvm::PHINode &Phi, bool Truth) const;

  LinearForms &Forms;
  const llvm::DominatorTree &DT;
  const FailurePaths *Ignored;
  std::deque<Fact> Storage;
  llvm::DenseMap<const llvm::BasicBlock *, const Fact *> AtBlock;
  llvm::DenseMap<std::tuple<const Fact *, llvm::Value *, unsigned>,
                 const Fact *>
      Given;
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PROVE_CONDITIONS_H
