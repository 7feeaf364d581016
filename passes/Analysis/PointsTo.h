//===- PointsTo.h - Where the addresses of local objects go ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An interleaved array is correct only if every access that may reach it is
// rewritten. This analysis finds those accesses in all that a kernel calls. It
// is inclusion-based, blind to order, fields and calling context, and follows
// addresses through memory and through integers of any width.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ANALYSIS_POINTSTO_H
#define PTXGUARD_ANALYSIS_POINTSTO_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/SparseBitVector.h"
#include "llvm/IR/Instructions.h"
#include <deque>

namespace ptxguard {

class CallTree;

/// How often a pointer points into some set of objects.
enum class Pointing { Never, Sometimes, Always };

class PointsTo {
public:
  explicit PointsTo(const CallTree &Tree);

  Pointing
  pointsInto(const llvm::Value &Pointer,
             llvm::function_ref<bool(const llvm::AllocaInst &)> InSet) const;

  /// A call that lets code which cannot be rewritten access \p Alloca.
  const llvm::Instruction *escape(const llvm::AllocaInst &Alloca) const {
    return Objects[Numbers.at(&Alloca)].Escape;
  }

  /// An instruction that relies on \p Alloca being in the local address space.
  const llvm::Instruction *localUse(const llvm::AllocaInst &Alloca) const {
    return Objects[Numbers.at(&Alloca)].LocalUse;
  }

private:
  /// Numbers of objects. Number 0 stands for all memory that is not an alloca.
  using Set = llvm::SparseBitVector<>;

  struct Object {
    const llvm::AllocaInst *Alloca = nullptr;
    /// What the values stored in the object may point into.
    Set Contents;
    const llvm::Instruction *Escape = nullptr;
    const llvm::Instruction *LocalUse = nullptr;
  };

  Set targets(const llvm::Value &V) const;
  Set operandTargets(const llvm::Instruction &I) const;
  Set contents(const Set &Containers) const;
  void flow(const llvm::Value &To, const Set &From);
  void store(const Set &Containers, const Set &Stored);
  void store(const llvm::Value &Pointer, const llvm::Value &Stored);
  void expose(Set Exposed, const llvm::CallBase &Call, bool FollowPointers);
  void requireLocal(const llvm::Instruction &User);
  void visit(const llvm::Instruction &I);
  void visitCall(const llvm::CallBase &Call);

  std::deque<Object> Objects;
  llvm::DenseMap<const llvm::AllocaInst *, unsigned> Numbers;
  /// A function stands for the value that it returns.
  llvm::DenseMap<const llvm::Value *, Set> Targets;
  Set Elsewhere;
  bool Changed = true;
};

} // namespace ptxguard

#endif // PTXGUARD_ANALYSIS_POINTSTO_H
