//===- CheckBarriers.cpp - Warn of barriers that threads miss -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A barrier must be reached by all the threads that it waits for, or by none:
//
//   if (threadIdx.x < half) {     // differs within a block
//     part[threadIdx.x] += part[threadIdx.x + half];
//     __syncthreads();            // warning
//   }
//
// FlatModule makes a scratch copy of each kernel, Uniformity finds between
// which threads its branches differ, DivergenceCheck and the trial launches
// decide, and Reporter explains. The module itself is not changed.
//
// A false warning is worse than a missed one, since it gets the check switched
// off. Wherever the analysis cannot tell, it stays quiet.
//
//===----------------------------------------------------------------------===//

#include "Barriers/Trial/Trial.h"
#include "NVPTX/Target.h"
#include "Support/Annotations.h"
#include "Support/Diagnostics.h"
#include "Support/IgnoreList.h"
#include "Support/SourcePlace.h"
#include "ptxguard/Annotations.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

static StringRef operationName(const SyncOp &Op) {
  switch (Op.Kind) {
  case SyncOp::BlockBarrier:
  case SyncOp::CountedBarrier:
    return "barrier";
  case SyncOp::ClusterBarrier:
    return "cluster barrier";
  case SyncOp::GridSync:
    return "grid sync";
  case SyncOp::Arrival:
    return "mbarrier";
  case SyncOp::Matrix:
    return "matrix operation";
  case SyncOp::WarpSync:
    return "warp barrier";
  case SyncOp::Shuffle:
    return "shuffle";
  case SyncOp::Vote:
  case SyncOp::Match:
    return "warp operation";
  }
  llvm_unreachable("unknown kind of operation");
}

/// Those who part at the branch.
static StringRef membersOf(const Divergence &Found) {
  if (Found.Id == Warning::UnevenGridSync)
    return "blocks";
  return Found.Id == Warning::DivergentWarpOp ? "lanes" : "threads";
}

static std::string messageFor(const Divergence &Found) {
  StringRef Name = operationName(Found.Op);
  if (Found.Id == Warning::ExitBeforeBarrier)
    return formatv("some threads of a block may exit before this {0}", Name);
  if (Found.Op.Kind == SyncOp::Matrix)
    return formatv("only some lanes of a warp may reach this {0}", Name);
  if (Found.Id == Warning::DivergentWarpOp)
    return formatv("the mask of this {0} names lanes that may not reach it",
                   Name);
  StringRef Group = "block";
  if (Found.Id == Warning::UnevenGridSync)
    Group = Found.Op.Kind == SyncOp::GridSync ? "grid" : "cluster";
  if (Found.BranchEndsLoop)
    return formatv("the {0} of a {1} may not reach this {2} equally often",
                   membersOf(Found), Group, Name);
  return formatv("only some {0} of a {1} may reach this {2}", membersOf(Found),
                 Group, Name);
}

static std::string repairFor(const Divergence &Found, const Terms &Spelling) {
  if (Found.BranchEndsLoop)
    return formatv(
        "let all {0} make the same number of iterations, and guard the "
        "work inside the loop instead",
        membersOf(Found));
  if (Found.Id == Warning::ExitBeforeBarrier)
    return "keep every thread until the last barrier, and guard its work with "
           "the condition instead";
  if (Found.Op.Kind == SyncOp::Matrix)
    return "let the condition depend on the warp alone, and pad the matrix";
  if (Found.Op.Kind == SyncOp::Arrival)
    return "let every thread arrive, or drop out before it leaves; an mbarrier "
           "waits even for threads that have exited";
  if (Found.Id == Warning::DivergentWarpOp)
    return formatv("let every lane take part, with a neutral value, or compute "
                   "the mask with {0} before the branch",
                   Spelling.Ballot);
  return formatv(
      "move the {0} out of the branch, and leave only the work in it",
      operationName(Found.Op));
}

/// What the user calls the source of a difference.
static std::string sourceName(const Instruction &I, const Terms &Spelling) {
  if (isAtomicUpdate(I))
    return "the result of this atomic operation";
  StringRef Register = specialRegister(I);
  if (Register.consume_front("tid"))
    return (Spelling.ThreadIndex + Register).str();
  if (Register.consume_front("ctaid"))
    return (Spelling.BlockIndex + Register).str();
  return Register.empty() ? "this value" : ("%" + Register).str();
}

/// Whether \p Found comes of a bound on an index, which the launch may settle.
static bool dependsOnLaunch(const Divergence &Found) {
  auto *Bound = dyn_cast<ICmpInst>(branchCondition(*Found.Branch->getParent()));
  return Bound && Bound->isRelational() &&
         all_of(Found.Cause, [](const Instruction *I) {
           return isa<BinaryOperator, CastInst, ICmpInst, PHINode>(I) ||
                  specialRegister(*I).contains("id.");
         });
}

/// Tells places apart by line or, without line tables, by instruction.
static std::string lineKey(const CallLevel &Place) {
  if (Place.Loc && Place.Loc->getLine())
    return formatv("{0}:{1}", Place.Loc->getFilename(), Place.Loc->getLine());
  return formatv("{0}", static_cast<const void *>(Place.Site));
}

/// \p Point, along the axes that \p Block has.
static std::string spell(const Dim3 &Point, const Dim3 &Block) {
  size_t Rank = Block[2] > 1 ? 3 : Block[1] > 1 ? 2 : 1;
  return formatv(Rank == 1 ? "{0}" : "({0})",
                 make_range(Point.begin(), Point.begin() + Rank));
}

namespace {
/// Issues at most one warning for each line of the user's source, and a few for
/// each branch.
class Reporter {
public:
  Reporter(Module &M, const Options &Opts, const FlatModule &Flat)
      : M(M), Opts(Opts), Flat(Flat), Output(M, Opts),
        Silenced(findAnnotated(M, PTXGUARD_IGNORE_BARRIERS_ANNOTATION)) {}

  void add(const Divergence &Found) {
    CallChain Chain = Flat.chainOf(*Found.Op.Call);
    Entry *New = claim(Found.Id, Chain);
    if (!New)
      return;
    New->Message = messageFor(Found);
    CallChain Branch = Flat.chainOf(*Found.Branch);
    if (!Branch.empty())
      New->Cause = warningName(Found.Id).str() + lineKey(usersLevel(Branch));
    New->Operation = operationName(Found.Op);
    addCalls(New->Details, Chain, Branch);
    addNote(New->Details, *Found.Branch,
            membersOf(Found) +
                (Found.BranchEndsLoop
                     ? " may leave the loop here at different times"
                     : " may go different ways here"));
    addCause(New->Details, Found);
    if (*Spelling.Assume && dependsOnLaunch(Found))
      New->Details.push_back(
          {nullptr, formatv("if the launch rules this out, say so in the "
                            "kernel, as with {0}",
                            Spelling.Assume)});
    New->Details.push_back({nullptr, repairFor(Found, Spelling)});
  }

  void add(const Shortfall &Found) {
    CallChain Chain = Flat.chainOf(*Found.Op.Call);
    Entry *New = claim(Warning::DivergentBarrier, Chain);
    if (!New)
      return;
    New->Message = formatv(
        "this barrier waits for {0} threads, and at most {1} can reach it",
        Found.Expected, Found.Reaching);
    addCalls(New->Details, Chain, {});
    New->Details.push_back({nullptr,
                            "count the threads of the warps that arrive "
                            "at a barrier with this number"});
  }

  void add(const Outsider &Found) {
    CallChain Chain = Flat.chainOf(*Found.Op.Call);
    Entry *New = claim(Warning::DivergentWarpOp, Chain);
    if (!New)
      return;
    New->Message =
        formatv("lane {0} reaches this {1}, and is not in its mask, {2:x}",
                Found.Lane, operationName(Found.Op), Found.Mask);
    addCalls(New->Details, Chain, {});
    New->Details.push_back(
        {nullptr, "set a bit for each lane that takes part, as 0xffffffff does "
                  "for a whole warp, or keep the other lanes out with a branch "
                  "or with launch bounds"});
  }

  void add(const CrossBlockRace &Found) {
    Entry *New =
        claim(Warning::CrossBlockBarrier, Flat.chainOf(*Found.Barrier));
    if (!New)
      return;
    New->Message =
        "this barrier waits only for its own block, but what follows "
        "it reads what other blocks write before it";
    auto AddAccess = [&](const Instruction &Access, StringRef Message) {
      addNote(New->Details, Access, Message);
      addCalls(New->Details, Flat.chainOf(Access), {});
    };
    AddAccess(*Found.Write, "one block writes global memory here");
    AddAccess(*Found.Access, "another block reads the same address here");
    New->Details.push_back(
        {nullptr, formatv("split the kernel in two at the barrier, or {0}",
                          Spelling.GridSync)});
  }

  void add(const SharedRace &Found) {
    CallChain Later = Flat.chainOf(*Found.Later.Access);
    CallChain Earlier = Flat.chainOf(*Found.Earlier.Access);
    Entry *New = claim(Warning::MissingBarrier, Later);
    if (!New)
      return;
    New->Message = formatv("no barrier separates this {0} of shared memory "
                           "from another thread's {1}",
                           Found.Later.Writes ? "write" : "read",
                           Found.Earlier.Writes ? "write" : "read");
    addCalls(New->Details, Later, Earlier);
    addNote(New->Details, *Found.Earlier.Access,
            formatv("in a block of {0} threads, thread {1} {2} here{3} what "
                    "thread {4} then {5}",
                    spell(Found.Block, Found.Block),
                    spell(Found.Earlier.Thread, Found.Block),
                    Found.Earlier.Writes ? "writes" : "reads",
                    Found.CrossesIterations ? ", one iteration earlier," : "",
                    spell(Found.Later.Thread, Found.Block),
                    Found.Later.Writes ? "overwrites" : "reads"));
    addCalls(New->Details, Earlier, Later);
    New->Details.push_back(
        {nullptr,
         formatv("put {0} {1}, where all threads reach it", Spelling.Barrier,
                 Found.FollowsCopy         ? "after the wait for the copy"
                 : Found.CrossesIterations ? "at the end of the loop"
                                           : "between the two")});
  }

  /// Issues the warnings, in the order in which their lines were first added.
  void flush() {
    foldRepeats();
    for (Entry &E : Entries) {
      if (!E.Place.Loc)
        E.Details.insert(
            std::prev(E.Details.end()),
            {nullptr, formatv("{0} to see lines", Spelling.LineTables)});
      Output.warn(E.Id, E.Place.Site->getFunction(), E.Place.Loc, E.Message,
                  E.Details);
    }
    Entries.clear();
    EntryAt.clear();
  }

private:
  using Notes = SmallVector<Diagnostics::Note, 0>;

  struct Entry {
    Warning Id;
    CallLevel Place;
    std::string Message;
    Notes Details;
    /// The same for the warnings that one change would remove; may be empty.
    std::string Cause = {};
    StringRef Operation = {};
  };

  /// Makes notes of all but the first few warnings that have one cause.
  void foldRepeats() {
    constexpr unsigned MaxPerCause = 3;
    StringMap<SmallVector<size_t, MaxPerCause>> Issued;
    SmallVector<Entry, 0> Kept;
    for (Entry &E : Entries) {
      // One that is left out must not take the others along.
      if (isIgnoredWarning(Opts.Ignored, E.Id, M, E.Place.Site->getFunction(),
                           E.Place.Loc))
        continue;
      auto &Same = Issued[E.Cause];
      if (E.Cause.empty() || Same.size() < MaxPerCause) {
        Same.push_back(Kept.size());
        Kept.push_back(std::move(E));
        continue;
      }
      Notes &Details = Kept[Same.back()].Details;
      Details.insert(
          std::prev(Details.end()),
          E.Place.note(Output, "the same goes for this " + E.Operation));
    }
    Entries = std::move(Kept);
  }

  Entry *claim(Warning Id, const CallChain &Chain) {
    // By PTXGUARD_IGNORE_BARRIERS, or by PTXGUARD_IGNORE_BARRIER.
    auto IsSilenced = [&](const CallLevel &Level) {
      const Function *F = Level.Site->getFunction();
      return Silenced.contains(F) ||
             F->getName().contains("__ptxguard_ignore_barrier");
    };
    if (Chain.empty() || Opts.severityOf(Id) == Severity::Off ||
        any_of(Chain, IsSilenced))
      return nullptr;
    const CallLevel &Place = usersLevel(Chain);
    // The user has no part in this, and cannot change the front end's kernels.
    if (Place.Loc && isInLibraryPaths(Place.Loc->getFile()))
      return nullptr;
    auto [Known, IsNew] = EntryAt.try_emplace(lineKey(Place), Entries.size());
    if (IsNew)
      return &Entries.emplace_back(Entry{Id, Place, {}, {}});
    // A warning must not hide one that was made an error.
    Entry &Earlier = Entries[Known->second];
    if (Opts.severityOf(Id) <= Opts.severityOf(Earlier.Id))
      return nullptr;
    return &(Earlier = {Id, Place, {}, {}});
  }

  void addNote(Notes &Details, const Instruction &I,
               const Twine &Message) const {
    if (CallChain Chain = Flat.chainOf(I); !Chain.empty())
      Details.push_back(usersLevel(Chain).note(Output, Message));
  }

  /// Adds the calls between an operation and the function that holds \p Other.
  void addCalls(Notes &Details, const CallChain &Chain,
                const CallChain &Other) const {
    const CallLevel *End = std::mismatch(Chain.rbegin(), Chain.rend(),
                                         Other.rbegin(), Other.rend())
                               .first.base();
    for (const CallLevel *Call = &usersLevel(Chain) + 1; Call < End; ++Call)
      if (Call->isUsers())
        Details.push_back(Call->note(Output, "reached through this call"));
  }

  void addCause(Notes &Details, const Divergence &Found) const {
    if (Found.Cause.empty())
      return;
    constexpr unsigned MaxSteps = 3;
    unsigned Steps = 0;
    StringRef Members = membersOf(Found);
    for (const Instruction *I : drop_end(Found.Cause)) {
      std::optional<CallLevel> Place = Flat.innermostLevel(*I);
      if (!Place || Place->isLibrary() || Steps == MaxSteps)
        continue;
      if (I->isTerminator())
        addNote(Details, *I,
                "the condition depends on which way " + Members + " went here");
      else if (isa<LoadInst>(I) && !isa<AllocaInst>(I->getOperand(0)) &&
               isa<LoadInst>(Place->Site))
        addNote(Details, *I, Members + " may read different values here");
      else
        continue;
      ++Steps;
    }
    const Instruction &Source = *Found.Cause.back();
    addNote(Details, Source,
            sourceName(Source, Spelling) + " differs between " + Members);
  }

  const Module &M;
  const Options &Opts;
  const Terms &Spelling = Opts.Language.Spelling;
  const FlatModule &Flat;
  Diagnostics Output;
  SmallPtrSet<GlobalValue *, 4> Silenced;
  SmallVector<Entry, 0> Entries;
  StringMap<size_t> EntryAt;
};
} // namespace

PreservedAnalyses CheckBarriersPass::run(Module &M, ModuleAnalysisManager &) {
  if (!isDeviceModule(M))
    return PreservedAnalyses::all();
  FlatModule Flat(M);
  Reporter Report(M, Opts, Flat);
  StringMap<int64_t> TrialSteps;
  forEachContext(Flat, [&](const CallContext &Context) {
    DivergenceCheck Check(Context);
    for (const SyncVerdict &Verdict : Check.checkOperations())
      if (Verdict.Found)
        Report.add(*Verdict.Found);
    for (const Shortfall &Found : Check.findShortfalls())
      Report.add(Found);
    for (const Outsider &Found : Check.findOutsiders())
      Report.add(Found);
    if (Opts.severityOf(Warning::CrossBlockBarrier) != Severity::Off)
      for (const CrossBlockRace &Found : findCrossBlockRaces(Context))
        Report.add(Found);
    if (Opts.severityOf(Warning::MissingBarrier) != Severity::Off)
      for (const SharedRace &Found : findMissingBarriers(Context, TrialSteps))
        Report.add(Found);
  });
  Report.flush();
  return PreservedAnalyses::all();
}
