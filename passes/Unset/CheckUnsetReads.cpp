//===- CheckUnsetReads.cpp - Warn of arrays that nothing has set ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A local or shared array starts with whatever its memory held before:
//
//   int spent[7];
//   for (int k = 0; k < n; ++k)
//     spent[day[k]] += cost[k];   // warning
//
// The optimiser takes such a read for `undef` and deletes the array, so the
// check runs before it. findCandidates passes over the arrays that are plainly
// filled, FlatModule inlines the kernels that have others, and forEachVerdict
// looks for reads that no write can come before. The module is not changed.
//
// Wherever the analysis cannot tell, it stays quiet.
//
//===----------------------------------------------------------------------===//

#include "NVPTX/Target.h"
#include "Support/SourcePlace.h"
#include "Unset/Unset.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::unset;

std::string unset::describe(const Value &Array, LocalNames &Names,
                            const FrontEnd &Language) {
  std::string Kind, Name;
  if (auto *Alloca = dyn_cast<AllocaInst>(&Array)) {
    Kind = Alloca->getAllocatedType()->isArrayTy() ? "local array"
                                                   : "local variable";
    Name = Names.nameOf(*Alloca);
  } else {
    auto &Variable = cast<GlobalVariable>(Array);
    Kind = Variable.getValueType()->isArrayTy() ? "shared array"
                                                : "shared variable";
    Name = displayName(Variable);
  }
  return Name.empty() ? "a " + Kind : Kind + " '" + Language.nameOf(Name) + "'";
}

static std::string repairFor(const Verdict &Found) {
  bool IsLocal = isa<AllocaInst>(Found.Array);
  return formatv("{0}{1} memory starts with undefined contents; {2}{3}",
                 Found.IsUpdate ? "an update needs the old value, and " : "",
                 IsLocal ? "local" : "shared",
                 Found.IsUpdate ? "first store a starting value, such as zero"
                                : "store its values first",
                 IsLocal ? "" : ", and then wait at a barrier");
}

static SmallVector<Diagnostics::Note> notesFor(const Verdict &Found,
                                               const CallChain &Chain,
                                               const FlatModule &Flat,
                                               const Diagnostics &Output) {
  SmallVector<Diagnostics::Note> Notes;
  auto *Local = dyn_cast<AllocaInst>(Found.Array);
  const CallLevel &Place = usersLevel(Chain);
  // The calls that lead to the array's own function have no part in the fault.
  for (const CallLevel *Call = &Place; Call != Chain.end(); ++Call) {
    if (Call != &Place && Call->isUsers())
      Notes.push_back(Call->note(Output, "reached through this call"));
    if (Local && Call->Site->getFunction() == Local->getFunction())
      break;
  }
  if (Found.OtherWrite)
    if (CallChain Write = Flat.chainOf(*Found.OtherWrite); !Write.empty())
      Notes.push_back(usersLevel(Write).note(
          Output, Found.IsPartlySet
                      ? "this write sets another part of it"
                      : "this write cannot come before the read"));
  if (!Place.Loc)
    Notes.push_back({nullptr, formatv("{0} to see lines",
                                      Output.language().Spelling.LineTables)});
  Notes.push_back({nullptr, repairFor(Found)});
  return Notes;
}

PreservedAnalyses CheckUnsetReadsPass::run(Module &M, ModuleAnalysisManager &) {
  if (!isDeviceModule(M) ||
      Opts.severityOf(Warning::UnsetRead) == Severity::Off)
    return PreservedAnalyses::all();
  Diagnostics Output(M, Opts);
  LocalNames Names;
  DenseSet<std::pair<const Value *, const Instruction *>> Reported;
  forEachVerdict(M, [&](const Verdict &Found, const FlatModule &Flat) {
    CallChain Chain = Found.Read ? Flat.chainOf(*Found.Read) : CallChain();
    if (Chain.empty())
      return;
    const CallLevel &Place = usersLevel(Chain);
    if ((Place.Loc && isInLibraryPaths(Place.Loc->getFile())) ||
        !Reported.insert({Found.Array, Place.Site}).second)
      return;
    Output.warn(Warning::UnsetRead, Place.Site->getFunction(), Place.Loc,
                formatv("this reads {0}{1}, which nothing has set",
                        Found.IsPartlySet ? "a part of " : "",
                        describe(*Found.Array, Names, Opts.Language)),
                notesFor(Found, Chain, Flat, Output));
  });
  return PreservedAnalyses::all();
}
