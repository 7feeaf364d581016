//===- FlatModule.h - Kernels with their calls inlined --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Unoptimised C++ passes nearly every value through memory: `this`, references,
// captures, returned structs. No summary of a function says much about it, so
// kernels are analysed as scratch copies with their calls inlined, which also
// judges each call site by itself. Callees are cleaned once, before they are
// inlined, and a budget keeps the work linear in the size of the module.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_FLATTEN_FLATMODULE_H
#define PTXGUARD_FLATTEN_FLATMODULE_H

#include "Analysis/Failures.h"
#include "Support/Diagnostics.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ValueMapper.h"
#include <vector>

namespace ptxguard {

/// Whether \p F belongs to one of the toolkit's C++ libraries. Goes by name, so
/// that the answer does not depend on line tables.
bool isLibraryFunction(const llvm::Function &F);

/// One level of the calls that lead to an instruction.
struct CallLevel {
  /// The instruction or call, in the user's module.
  const llvm::Instruction *Site;
  /// Null without line tables. Code that was inlined before the pass ran has
  /// several levels with one Site.
  const llvm::DILocation *Loc;

  /// Library code is trusted to synchronise correctly.
  bool isLibrary() const;
  /// Whether this is a place to show to the user.
  bool isUsers() const;

  /// A note at this place or, without line tables, one that names its function.
  Diagnostics::Note note(const Diagnostics &Output,
                         const llvm::Twine &Message) const;

  bool operator==(const CallLevel &Other) const {
    return Site == Other.Site && Loc == Other.Loc;
  }
};

/// From the instruction out to the kernel.
using CallChain = llvm::SmallVector<CallLevel, 4>;

/// The innermost level that the user wrote, or failing that the outermost.
const CallLevel &usersLevel(const CallChain &Chain);

/// Whether \p I is a store that a compiler added to clear a variable which its
/// language leaves undefined, as with `-ftrivial-auto-var-init`.
bool isAutoInit(const llvm::Instruction &I);

/// Whether \p F is the identity function behind PTXGUARD_UNIFORM.
inline bool isUniformMarker(const llvm::Function &F) {
  return F.getName() == "__ptxguard_uniform";
}

/// Whether \p I is a pin. Its operand is an alloca, and its origin the user's.
bool isPin(const llvm::Instruction &I);

class FlatModule final : llvm::ValueMaterializer {
public:
  /// Copies the code that leads to the user's barriers.
  explicit FlatModule(llvm::Module &M);

  /// Copies the code that leads to \p Wanted, with every write that its source
  /// has and no auto-init. Each of \p Pinned stays in memory, and a pin stands
  /// where a call of its function creates it.
  FlatModule(llvm::Module &M,
             const llvm::DenseSet<const llvm::Function *> &Wanted,
             llvm::DenseSet<const llvm::AllocaInst *> Pinned);

  /// The copies at which execution can start and reach that code.
  llvm::ArrayRef<llvm::Function *> entries() const { return Entries; }

  /// What stands for \p Variable in the copies; null if none uses it.
  llvm::Value *findCopy(const llvm::GlobalVariable &Variable) const {
    return Copies.lookup(&Variable);
  }

  /// Readies \p Copy for analysis, if that has not been done.
  void finish(llvm::Function &Copy);

  /// The callee of \p I, if it is a call that was left in place and may
  /// synchronise.
  llvm::Function *syncingCallee(const llvm::Instruction &I) const;

  /// Whether \p Copy, or a function that it calls, waits for the whole block.
  bool hasBlockBarrier(const llvm::Function &Copy) const {
    return WithBlockBarrier.contains(&Copy);
  }

  /// Where an instruction of a copy came from. Exact for calls, branches and
  /// accesses of memory other than the stack; empty if unknown.
  CallChain chainOf(const llvm::Instruction &I) const;

  /// chainOf() as text, for a printer.
  std::string placeOf(const llvm::Instruction &I) const;

  /// The first level of chainOf(), at a constant cost.
  std::optional<CallLevel> innermostLevel(const llvm::Instruction &I) const;

private:
  void build(llvm::Module &M,
             llvm::function_ref<bool(llvm::Function &)> IsWanted);
  bool isDroppable(const llvm::Instruction &I) const;
  bool needsOrigin(const llvm::Instruction &I) const;
  llvm::Value *materialize(llvm::Value *V) override;
  llvm::Function &copyOf(llvm::Function &F);
  void flatten(llvm::Function &F);
  void copyBody(llvm::Function &F);
  bool inlineCalls(llvm::Function &Copy);
  bool maySync(llvm::Instruction &I) const;

  llvm::Module Scratch;
  llvm::ValueToValueMapTy Copies;
  std::vector<llvm::Function *> Entries;
  /// In a module for barriers, a copy has a trap in place of each of these.
  std::optional<FailurePaths> Failures;

  llvm::DenseSet<const llvm::AllocaInst *> Pinned;
  /// An unknown function, which keeps SROA from the alloca that it is passed.
  /// Null in a module for barriers.
  llvm::Function *Pin = nullptr;

  /// In a copy, the line of a debug location is an index into this table. The
  /// inliner then records the chain of calls, with or without line tables.
  std::vector<const llvm::Instruction *> Sites;
  llvm::DISubprogram *SiteScope = nullptr;

  /// The functions that may synchronise, and their copies.
  llvm::DenseSet<const llvm::Function *> Syncing;
  llvm::DenseSet<const llvm::Function *> Recursive, Finished, WithBlockBarrier;

  struct InlinedSize {
    size_t Instructions = 0;
    unsigned Depth = 0;
  };
  /// Has an entry for each copy that is ready to be inlined.
  llvm::DenseMap<const llvm::Function *, InlinedSize> InlinedSizes;
  size_t InlineBudget = 0;
};

// The steps that each copy goes through, in Cleanup.cpp.

using InstructionFilter = llvm::function_ref<bool(llvm::Instruction &)>;

/// Undoes the front end's own control flow in a fresh copy. \p MaySync tells
/// which instructions must not be duplicated.
void normalizeCopy(llvm::Function &F, InstructionFilter MaySync);

/// Turns stack slots into values, and drops dead code.
void simplifyCopy(llvm::Function &F);

/// Also drops the paths that the ranges of values rule out.
void removeDeadPaths(llvm::Function &F);

/// Unrolls the short loops that only compute, such as that of Numba's `x ** 2`.
/// Their results then no longer seem to be their starting values on some path.
void unrollArithmetic(llvm::Function &F);

/// Readies \p F for analysis: no path ends in a trap, every loop has an exit,
/// and values leave loops through phis.
void finishCopy(llvm::Function &F, InstructionFilter MaySync);

} // namespace ptxguard

#endif // PTXGUARD_FLATTEN_FLATMODULE_H
