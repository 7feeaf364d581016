//===- Diagnostics.h - Issuing warnings -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_SUPPORT_DIAGNOSTICS_H
#define PTXGUARD_SUPPORT_DIAGNOSTICS_H

#include "ptxguard/Options.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/Module.h"

namespace ptxguard {

/// Issues the warnings of one run of a pass, at the severity the options give.
class Diagnostics {
public:
  struct Note {
    const llvm::DILocation *Loc;
    std::string Message;
    llvm::StringRef Name = {};
  };

  Diagnostics(llvm::Module &M, const Options &Opts) : M(M), Opts(Opts) {}

  /// Warns at the user's line for \p Loc. \p F and \p Loc may be null. The same
  /// text at the same place is issued once.
  void warn(Warning Id, const llvm::Function *F, const llvm::DILocation *Loc,
            const llvm::Twine &Message, llvm::ArrayRef<Note> Notes = {});

  /// An error, whatever the severity of \p Id, for code that cannot run.
  void fail(Warning Id, const llvm::Function *F, const llvm::DILocation *Loc,
            const llvm::Twine &Message);

  /// What a message is to call \p Symbol.
  std::string nameOf(const llvm::GlobalValue &Symbol) const;
  const FrontEnd &language() const { return Opts.Language; }

private:
  void issue(Warning Id, Severity Given, const llvm::Function *F,
             const llvm::DILocation *Loc, const llvm::Twine &Message,
             llvm::ArrayRef<Note> Notes);

  llvm::Module &M;
  const Options &Opts;
  llvm::StringSet<> Issued;
};

} // namespace ptxguard

#endif // PTXGUARD_SUPPORT_DIAGNOSTICS_H
