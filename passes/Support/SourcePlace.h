//===- SourcePlace.h - From IR to the user's source -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_SUPPORT_SOURCEPLACE_H
#define PTXGUARD_SUPPORT_SOURCEPLACE_H

#include "ptxguard/Passes.h"
#include "llvm/IR/DebugInfoMetadata.h"

namespace ptxguard {

/// Records in the module which of its files lie in the library paths.
struct MarkLibrariesPass : ConfiguredPass<MarkLibrariesPass> {
  explicit MarkLibrariesPass(Options O) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
};

/// Whether MarkLibrariesPass has recorded \p File.
bool isInLibraryPaths(const llvm::DIFile *File);

/// Whether \p File belongs to the front end, the CUDA toolkit, the compiler,
/// the system or ptxguard, and so is not where the user looks for a mistake.
bool isSystemFile(const llvm::DIFile *File);

/// Walks out of inlined system code to the innermost place that the user wrote.
/// Returns null if there is none.
const llvm::DILocation *usersLine(const llvm::DILocation *Loc);
/// The same, but returns \p Loc if there is none.
const llvm::DILocation *userPlace(const llvm::DILocation *Loc);

/// The first line of \p F; null without line tables.
llvm::DILocation *headOf(const llvm::Function &F);

/// Copies \p Loc, which may be null, out of the IR.
SourceLocation toSourceLocation(const llvm::DILocation *Loc);

/// The path by which this process can open the file of \p Location.
std::string pathOnDisk(const SourceLocation &Location);

/// The demangled name of a function, or a variable's name as it was declared.
std::string displayName(const llvm::GlobalValue &Symbol);
std::string displayName(llvm::StringRef Symbol, bool IsFunction);
/// Without its scope and parameters.
std::string displayName(const llvm::DISubprogram &Function);

/// "1 byte", "1,696,176 bytes"
std::string formatBytes(uint64_t Bytes);

} // namespace ptxguard

#endif // PTXGUARD_SUPPORT_SOURCEPLACE_H
