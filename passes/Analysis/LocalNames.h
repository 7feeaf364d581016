//===- LocalNames.h - The names of local variables ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// clang discards the names of values, and line tables describe no variables.
// What is left is the source itself, where a use of a variable has the line and
// column of its name.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_ANALYSIS_LOCALNAMES_H
#define PTXGUARD_ANALYSIS_LOCALNAMES_H

#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

namespace ptxguard {

class LocalNames {
public:
  /// The name that \p Alloca has in the source; empty if nothing tells.
  std::string nameOf(const llvm::AllocaInst &Alloca);

  /// The source before \p Loc and from it on. Both are empty if it is unknown.
  std::pair<llvm::StringRef, llvm::StringRef>
  textAround(const llvm::DILocation *Loc);

private:
  llvm::StringRef nameAtUse(const llvm::Instruction &User,
                            const llvm::AllocaInst &Alloca);

  llvm::SourceMgr Sources;
  /// Buffers of Sources by path; 0 for a file that cannot be read.
  llvm::StringMap<unsigned> Buffers;
};

/// Has LocalNames call \p Alloca by \p Name, whatever the optimiser does.
void recordLocalName(llvm::AllocaInst &Alloca, llvm::StringRef Name);

/// Where \p Alloca is declared or, failing that, first used. May be null.
const llvm::DILocation *placeOfLocal(const llvm::AllocaInst &Alloca);

/// Notes the names and places of arrays and structs on their allocas, before
/// inlining puts a callee's at their uses.
void recordLocalNames(llvm::Module &M);

} // namespace ptxguard

#endif // PTXGUARD_ANALYSIS_LOCALNAMES_H
