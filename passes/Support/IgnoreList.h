//===- IgnoreList.h - The code that the user leaves out -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An access belongs to the function in whose source it stands. Library code
// that is inlined there, such as atomicAdd, belongs to that function too, since
// that is where a report would place it. Functions are still inlined as without
// a list.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_SUPPORT_IGNORELIST_H
#define PTXGUARD_SUPPORT_IGNORELIST_H

#include "ptxguard/Passes.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/DebugInfoMetadata.h"

namespace llvm {
class SpecialCaseList;
} // namespace llvm

namespace ptxguard {

/// One file in the format of clang's `-fsanitize-ignorelist`.
class IgnoreList {
public:
  /// An error names the file, and the line that is malformed.
  static llvm::Expected<std::shared_ptr<const IgnoreList>>
  read(llvm::StringRef Path);

  IgnoreList();
  IgnoreList(const IgnoreList &) = delete;
  IgnoreList &operator=(const IgnoreList &) = delete;
  ~IgnoreList();

  /// The last line with \p Prefix and \p Category that matches \p Name in
  /// \p Section, or 0.
  unsigned lastMatch(llvm::StringRef Section, llvm::StringRef Prefix,
                     llvm::StringRef Name, llvm::StringRef Category) const;

  /// The lines, without their comments and blanks.
  std::string Text;
  /// The absolute path of the file's folder, with a final slash.
  std::string Folder;
  llvm::StringSet<> Prefixes;

private:
  std::unique_ptr<llvm::SpecialCaseList> Lines;
};

/// Records in the module which functions and variables the lists leave out of
/// the bounds checks, while the functions still have their names.
struct MarkIgnoredPass : ConfiguredPass<MarkIgnoredPass> {
  explicit MarkIgnoredPass(Options O) : ConfiguredPass(std::move(O)) {}
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
};

/// Whether MarkIgnoredPass has left out the code that \p I came from, wherever
/// it has since been inlined.
bool isInIgnoredCode(const llvm::Instruction &I);

/// Whether \p Lists leave out a warning at \p Loc in \p F. Both may be null.
bool isIgnoredWarning(const IgnoreLists &Lists, Warning Id,
                      const llvm::Module &M, const llvm::Function *F,
                      const llvm::DILocation *Loc);

} // namespace ptxguard

#endif // PTXGUARD_SUPPORT_IGNORELIST_H
