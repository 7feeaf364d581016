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

#ifndef PTXGUARD_BARRIERS_FLATTEN_FLATMODULE_H
#define PTXGUARD_BARRIERS_FLATTEN_FLATMODULE_H

#include "Barriers/Flatten/CallChain.h"
#include "Barriers/Flatten/Cleanup.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ValueMapper.h"
#include <vector>

namespace ptxguard::barriers {

class FlatModule final : llvm::ValueMaterializer {
public:
  explicit FlatModule(llvm::Module &M);
  ~FlatModule();

  /// The copies at which execution can start and reach the user's barriers.
  llvm::ArrayRef<llvm::Function *> entries() const { return Entries; }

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

  /// The first level of chainOf(), at a constant cost.
  std::optional<CallLevel> innermostLevel(const llvm::Instruction &I) const;

private:
  llvm::Value *materialize(llvm::Value *V) override;
  llvm::Function &copyOf(llvm::Function &F);
  void flatten(llvm::Function &F);
  void copyBody(llvm::Function &F);
  bool inlineCalls(llvm::Function &Copy);
  bool maySync(llvm::Instruction &I) const;

  llvm::Module Scratch;
  llvm::ValueToValueMapTy Copies;
  Cleanup Cleaner;
  std::vector<llvm::Function *> Entries;

  /// In a copy, the line of a debug location is an index into this table. The
  /// inliner then records the chain of calls, with or without line tables.
  std::vector<const llvm::Instruction *> Sites;
  llvm::DISubprogram *SiteScope;

  /// The functions that may synchronise, and their copies.
  llvm::DenseSet<const llvm::Function *> Syncing;
  llvm::DenseSet<const llvm::Function *> Recursive, Finished, WithBlockBarrier;

  struct InlinedSize {
    size_t Instructions = 0;
    unsigned Depth = 0;
  };
  /// Has an entry for each copy that is ready to be inlined.
  llvm::DenseMap<const llvm::Function *, InlinedSize> InlinedSizes;
  size_t InlineBudget;
};

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_FLATTEN_FLATMODULE_H
