//===- Check.cpp - ptxguard check -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Command/Commands.h"
#include "Command/CompilationDatabase.h"
#include "Command/Report.h"
#include "Toolchain/Files.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ThreadPool.h"

using namespace llvm;
using namespace ptxguard;

namespace {
struct Task {
  std::string Path;
  std::function<Expected<Unit>()> Describe;
};

struct Verdict {
  std::vector<Message> Findings;
  /// Why the file could not be checked.
  std::vector<Message> Failures;
  /// The files that were read. IR does not tell.
  std::optional<std::vector<std::string>> Sources;
};
} // namespace

static Expected<std::vector<Task>> listTasks(ArrayRef<std::string> Inputs,
                                             const Settings &Given) {
  std::vector<Task> Tasks;
  for (std::string Path : Inputs) {
    if (sys::fs::is_directory(Path))
      Path = resolvePath(Path, "compile_commands.json");
    if (!StringRef(Path).ends_with_insensitive(".json")) {
      Tasks.push_back(
          {Path, [=, &Given] { return Unit::ofFile(Path, Given); }});
      continue;
    }
    auto Commands = readCompilationDatabase(Path);
    if (!Commands)
      return Commands.takeError();
    for (const RecordedCommand &Command : *Commands)
      Tasks.push_back(
          {Command.File, [=, &Given] { return Command.toUnit(Given); }});
  }
  return Tasks;
}

static Verdict check(const Task &Work) {
  Expected<Unit> U = Work.Describe();
  if (!U)
    return {{}, {toMessage(U.takeError())}, {}};
  std::vector<std::string> Sources{U->Path};
  Expected<std::unique_ptr<MemoryBuffer>> IR =
      U->load(/*Quiet=*/true, &Sources);
  if (!IR)
    return {{}, {toMessage(IR.takeError())}, {}};

  Verdict Result;
  if (!U->FrontEnd.empty())
    Result.Sources = std::move(Sources);
  for (Message &M : compile({**IR}, U->Options).Messages) {
    bool IsFailure = M.Level == Message::Error && M.Name.empty();
    (IsFailure ? Result.Failures : Result.Findings).push_back(std::move(M));
  }
  return Result;
}

static std::string counted(size_t Count, StringRef Noun) {
  return formatv("{0} {1}{2}", Count, Noun, Count == 1 ? "" : "s");
}

namespace {
/// What all files have come to.
struct Outcome {
  /// Returns the findings that no earlier file had.
  ArrayRef<Finding> add(const Verdict &One) {
    size_t Before = Findings.size();
    for (const Message &M : One.Findings) {
      // A finding in a header comes up once for each file that includes it.
      std::string Identity = formatv("{0}:{1}:{2}:{3}", canonicalPath(M.path()),
                                     M.Line, M.Column, M.taggedText());
      auto [Known, IsNew] = IndexOf.try_emplace(Identity, Findings.size());
      if (IsNew)
        Findings.push_back({M, {}, {}});
      Findings[Known->second].Functions.insert(M.Function);
    }
    append_range(Failures, One.Failures);
    ++(One.Failures.empty() ? Checked : Unchecked);
    HasIR |= !One.Sources;
    if (One.Sources)
      Sources.insert_range(*One.Sources);
    return ArrayRef(Findings).drop_front(Before);
  }

  void compareWith(const Baseline &Known) {
    StringSet<> Read;
    for (StringRef Path : Sources.keys())
      Read.insert(canonicalPath(Path));
    Fixed = Known.compare(
        Findings, [&](StringRef Path) { return HasIR || Read.contains(Path); });
    // They may be in what could not be checked.
    if (Unchecked)
      Fixed.clear();
  }

  std::vector<Finding> Findings;
  std::vector<Message> Fixed, Failures;
  size_t Checked = 0, Unchecked = 0;

private:
  StringMap<size_t> IndexOf;
  StringSet<> Sources;
  bool HasIR = false;
};
} // namespace

static Error checkOutputs(const CheckOptions &Opts) {
  // As after `-o *.cu`, which takes the first source out of the inputs.
  if (Unit::isSource(Opts.Output) && sys::fs::exists(Opts.Output))
    return errorIn(Opts.Output, "a report does not replace a source file");
  if (Opts.NewBaseline.empty())
    return Error::success();
  if (canonicalPath(Opts.NewBaseline) == canonicalPath(Opts.Output))
    return errorIn(Opts.Output, "it is both the report and the baseline");
  return Baseline::checkReplaceable(Opts.NewBaseline);
}

static void printComparison(raw_ostream &OS, const Outcome &All) {
  for (const Finding &F : All.Findings)
    if (F.IsKnown != true)
      printText(OS, F.Said);
  for (Message M : All.Fixed) {
    M.Level = Message::Note;
    M.Text = "fixed since the baseline: " + M.Text;
    printText(OS, M);
  }
}

int ptxguard::runCheck(ArrayRef<std::string> Inputs, Settings Given,
                       const CheckOptions &Opts) {
  if (Error E = checkOutputs(Opts))
    return reportError(std::move(E), ExitTrouble);
  std::optional<Baseline> Known;
  if (!Opts.OldBaseline.empty())
    if (Error E = Baseline::read(Opts.OldBaseline).moveInto(Known))
      return reportError(std::move(E), ExitTrouble);
  Given.Options.emplace_back("emit=none");
  Expected<std::vector<Task>> Tasks = listTasks(Inputs, Given);
  if (!Tasks)
    return reportError(Tasks.takeError(), ExitTrouble);

  DefaultThreadPool Pool(hardware_concurrency(Opts.Jobs));
  std::vector<std::shared_future<Verdict>> Pending;
  for (const Task &Work : *Tasks)
    Pending.push_back(Pool.async([&Work] { return check(Work); }));

  // Text for the terminal is printed as it comes, anything else at the end.
  std::string Report;
  raw_string_ostream Collected(Report);
  bool Streams = Opts.Style == Format::Text && Opts.Output == "-";
  raw_ostream &OS = Streams ? static_cast<raw_ostream &>(outs()) : Collected;
  Outcome All;
  for (auto [Index, Work, Future] : enumerate(*Tasks, Pending)) {
    if (!Opts.Quiet && Tasks->size() > 1)
      errs() << formatv("[{0}/{1}] {2}\n", Index + 1, Tasks->size(), Work.Path);
    const Verdict &One = Future.get();
    for (const Finding &F : All.add(One))
      if (Opts.Style == Format::Text && !Known)
        printText(OS, F.Said);
    OS.flush();
    for (const Message &M : One.Failures)
      printText(errs(), M);
  }

  if (Known)
    All.compareWith(*Known);
  if (Known && Opts.Style == Format::Text)
    printComparison(OS, All);
  if (Opts.Style == Format::SARIF)
    OS << formatv("{0:2}\n", toSARIF(All.Findings, All.Fixed, All.Failures));
  if (Opts.Style == Format::JSON) {
    json::Object Whole{{"checked", All.Checked},
                       {"findings", All.Findings},
                       {"failures", All.Failures}};
    if (Known)
      Whole["fixed"] = All.Fixed;
    OS << formatv("{0:2}\n", json::Value(std::move(Whole)));
  }
  OS.flush();
  // With nothing checked, a file would read as a clean report.
  if (!Streams && (All.Checked || Opts.Output == "-"))
    if (Error E = writeFile(Opts.Output, Report))
      return reportError(std::move(E), ExitTrouble);
  if (!Opts.NewBaseline.empty())
    if (Error E = All.Unchecked
                      ? errorIn(Opts.NewBaseline,
                                "it was not written, since it would lack the "
                                "findings of what could not be checked")
                      : Baseline::write(Opts.NewBaseline, All.Findings))
      return reportError(std::move(E), ExitTrouble);

  size_t Problems = count_if(All.Findings, [](const Finding &F) {
    return F.Said.Level != Message::Remark && F.IsKnown != true;
  });
  std::string Summary = counted(Problems, Known ? "new finding" : "finding") +
                        " in " + counted(All.Checked, "file");
  if (Known)
    Summary +=
        formatv("; {0} in the baseline, {1} fixed",
                count_if(All.Findings,
                         [](const Finding &F) { return F.IsKnown == true; }),
                All.Fixed.size());
  if (All.Unchecked)
    Summary += "; " + counted(All.Unchecked, "file") + " could not be checked";
  if (!Opts.NewBaseline.empty())
    Summary += "; wrote " + Opts.NewBaseline;
  if (!Opts.Quiet)
    errs() << "ptxguard: " << Summary << '\n';
  if (All.Unchecked)
    return ExitTrouble;
  return Problems && Opts.NewBaseline.empty() ? ExitFindings : ExitSuccess;
}
