//===- Unset.h - The stages of the check of unset reads -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_UNSET_UNSET_H
#define PTXGUARD_UNSET_UNSET_H

#include "Analysis/ControlFlow.h"
#include "Analysis/LocalNames.h"
#include "Flatten/FlatModule.h"
#include "Unset/ArrayUses.h"

namespace ptxguard::unset {

// Candidates.cpp

/// The arrays that are not plainly filled before all else that is done to them.
struct Candidates {
  llvm::DenseSet<const llvm::AllocaInst *> Locals;
  /// Each has the names of one array. All `extern` arrays are the same memory.
  llvm::SmallVector<llvm::SmallVector<llvm::Value *, 1>> Shared;
  /// Where those are used in a way that needs a closer look.
  llvm::DenseSet<const llvm::Function *> Functions;
};

Candidates findCandidates(llvm::Module &M);

// UnsetValues.cpp

using Instructions = llvm::SmallPtrSet<const llvm::Instruction *, 8>;

/// The values that are made from one of some unset reads, on every path.
class UnsetValues {
public:
  UnsetValues(llvm::ArrayRef<ArrayUse> Reads, const ControlFlow &Flow);

  /// Whether \p Write stores such a value, or runs because of one.
  bool decide(const llvm::Instruction &Write) const;

private:
  /// The reads of the array that \p Write goes to, if all its writes are known.
  /// They bring a value back in `next[i] = f(now[i]); ... now[i] = next[i];`.
  llvm::SmallVector<llvm::Instruction *> readsBehind(llvm::Instruction &Write);
  bool isUnset(const llvm::Instruction &I) const;
  bool contains(const llvm::Value *V) const { return Values.contains(V); }

  const ControlFlow &Flow;
  llvm::SmallPtrSet<const llvm::Value *, 32> Values;
  llvm::SmallVector<llvm::BasicBlock *> Branches;
  /// For those arrays, all that is stored; null for what is not known.
  llvm::DenseMap<const llvm::Value *, llvm::SmallVector<const llvm::Value *, 2>>
      Contents;
  llvm::DenseMap<const llvm::Instruction *, const llvm::Value *> ReadFrom;
};

/// What becomes of the value of a read.
enum class Fate {
  /// Nothing that is known to matter.
  Discarded,
  /// It goes back into its array.
  WrittenBack,
  /// It is output, or decides what the kernel does.
  Used,
};

/// \p Writes are those to the same array, and \p Updates those of them that
/// UnsetValues decide. If the array \p IsPartlySet, the value may be padding,
/// and merely copying it is no use.
Fate fateOf(llvm::Instruction &Read, const Instructions &Writes,
            const Instructions &Updates, bool IsPartlySet,
            const ControlFlow &Flow);

// Verdicts.cpp

struct Verdict {
  /// The alloca or variable in the user's module.
  const llvm::Value *Array;
  /// The copy in which it was judged. The instructions below lie in it.
  const llvm::Function *Copy;
  /// Why there is no finding.
  llvm::StringRef Reason = {};
  /// The first read of what nothing can have set; null if there is none.
  const llvm::Instruction *Read = nullptr;
  /// The read is part of `+=`, an atomic operation or the like.
  bool IsUpdate = false;
  /// A write that comes too late, or goes to other elements. May be null.
  const llvm::Instruction *OtherWrite = nullptr;
  bool IsPartlySet = false;
};

/// Judges each candidate of \p M, in each kernel and each call that has it.
void forEachVerdict(
    llvm::Module &M,
    llvm::function_ref<void(const Verdict &, const FlatModule &)> Visit);

// CheckUnsetReads.cpp

/// "local array 'spent'"
std::string describe(const llvm::Value &Array, LocalNames &Names,
                     const FrontEnd &Language);

} // namespace ptxguard::unset

#endif // PTXGUARD_UNSET_UNSET_H
