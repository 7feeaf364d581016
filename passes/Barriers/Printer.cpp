//===- Printer.cpp - print<ptxguard-barriers> -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Printer.h"
#include "Barriers/Trial/Trial.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

static constexpr StringLiteral KindNames[] = {
    "block barrier", "counted barrier", "cluster barrier",
    "grid sync",     "arrival",         "matrix operation",
    "warp barrier",  "shuffle",         "vote",
    "match"};
static_assert(std::size(KindNames) == SyncOp::Match + 1);

static std::string coordinates(Variation V) {
  std::string Text;
  raw_string_ostream OS(Text);
  ListSeparator Comma;
  for (auto [Bits, Name] :
       {std::pair(varies::ByLane, "lane"),
        {Variation(varies::InBlock & ~varies::ByLane), "warp"},
        {varies::ByClusterRank, "rank in the cluster"},
        {varies::ByBlock, "block"},
        {varies::ByConvergence, "convergence"}})
    if (V & Bits)
      OS << Comma << Name;
  return V ? Text : "nothing";
}

static void print(const SyncVerdict &Verdict, const CallContext &Context,
                  raw_ostream &OS) {
  const SyncOp &Op = Verdict.Op;
  OS << "  " << KindNames[Op.Kind] << " at " << Context.Flat.placeOf(*Op.Call)
     << "\n    waits across: " << coordinates(Verdict.Scope)
     << "\n    control differs by: "
     << coordinates(Context.Values.ofControl(Op.Call->getParent())) << '\n';
  if (!Verdict.Found) {
    OS << "    quiet: " << Verdict.Reason << '\n';
    return;
  }
  const Divergence &Found = *Verdict.Found;
  OS << "    " << warningName(Found.Id) << ": threads part at the "
     << (Found.BranchEndsLoop ? "loop exit" : "branch") << " at "
     << Context.Flat.placeOf(*Found.Branch) << '\n';
  for (const Instruction *Step : Found.Cause) {
    OS << "      through ";
    if (StringRef Register = specialRegister(*Step); !Register.empty())
      OS << '%' << Register;
    else
      OS << Step->getOpcodeName();
    if (!Step->getType()->isVoidTy())
      OS << ", which differs by " << coordinates(Context.Values.of(Step));
    OS << '\n';
  }
}

void ptxguard::printBarriers(Module &M, const Options &,
                             ModuleAnalysisManager &) {
  raw_ostream &OS = errs();
  FlatModule Flat(M);
  StringMap<int64_t> TrialSteps;
  forEachContext(Flat, [&](const CallContext &Context) {
    const BlockShape &Shape = Context.Shape;
    OS << "Barriers of '" << Context.F.getName() << "':\n  block: at most "
       << Shape.MaxThreads << " threads, "
       << (Shape.WidthIsExact ? "exactly " : "at most ") << Shape.MaxWidth
       << " wide" << (Shape.HasRows ? ", in rows\n" : "\n");
    for (const Argument &Parameter : Context.F.args())
      if (Variation V = Context.Values.of(&Parameter))
        OS << "  argument " << Parameter.getArgNo() + 1 << " differs by "
           << coordinates(V) << '\n';

    DivergenceCheck Check(Context);
    for (const SyncVerdict &Verdict : Check.checkOperations())
      print(Verdict, Context, OS);
    for (const Shortfall &Found : Check.findShortfalls())
      OS << "  shortfall at " << Flat.placeOf(*Found.Op.Call) << ": "
         << Found.Reaching << " of " << Found.Expected << " threads arrive\n";
    for (const Outsider &Found : Check.findOutsiders())
      OS << "  lane " << Found.Lane << " is not in its mask at "
         << Flat.placeOf(*Found.Op.Call) << '\n';
    for (const CrossBlockRace &Found : findCrossBlockRaces(Context))
      OS << "  race across the barrier at " << Flat.placeOf(*Found.Barrier)
         << "\n    written at " << Flat.placeOf(*Found.Write)
         << "\n    read by another block at " << Flat.placeOf(*Found.Access)
         << '\n';
    for (const SharedRace &Found : findMissingBarriers(Context, TrialSteps))
      OS << "  no barrier before " << Flat.placeOf(*Found.Later.Access)
         << "\n    after " << Flat.placeOf(*Found.Earlier.Access) << '\n';
  });
}
