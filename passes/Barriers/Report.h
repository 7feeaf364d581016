//===- Report.h - Findings in the user's terms ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_REPORT_H
#define PTXGUARD_BARRIERS_REPORT_H

#include "Barriers/Finding.h"
#include "Barriers/Flatten/FlatModule.h"
#include "Barriers/Silencing.h"
#include "Support/Diagnostics.h"
#include "llvm/ADT/StringMap.h"

namespace ptxguard::barriers {

/// Issues at most one warning for each line of the user's source.
class Reporter {
public:
  Reporter(llvm::Module &M, const Options &Opts, const FlatModule &Flat)
      : Opts(Opts), Flat(Flat), Silenced(M), Output(M, Opts) {}

  void add(const Divergence &Found);
  void add(const Shortfall &Found);
  void add(const CrossBlockRace &Found);

  /// Issues the warnings, in the order in which their lines were first added.
  void flush();

private:
  using Notes = llvm::SmallVector<Diagnostics::Note, 0>;

  struct Entry {
    Warning Id;
    CallLevel Place;
    std::string Message;
    Notes Details;
  };

  Entry *claim(Warning Id, const CallChain &Chain);
  Diagnostics::Note noteAt(const CallLevel &Place,
                           const llvm::Twine &Message) const;
  void addCalls(Notes &Details, const CallChain &Chain,
                const CallChain &Other) const;
  void addNote(Notes &Details, const llvm::Instruction &I,
               const llvm::Twine &Message) const;
  void addCause(Notes &Details, const Divergence &Found) const;

  const Options &Opts;
  const Terms &Spelling = Opts.Language.Spelling;
  const FlatModule &Flat;
  SilencedCode Silenced;
  Diagnostics Output;
  llvm::SmallVector<Entry, 0> Entries;
  llvm::StringMap<size_t> EntryAt;
};

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_REPORT_H
