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
    return {{}, {toMessage(U.takeError())}};
  Expected<std::unique_ptr<MemoryBuffer>> IR = U->load(/*Quiet=*/true);
  if (!IR)
    return {{}, {toMessage(IR.takeError())}};

  Verdict Result;
  for (Message &M : compile({**IR}, U->Options).Messages) {
    bool IsFailure = M.Level == Message::Error && M.Name.empty();
    (IsFailure ? Result.Failures : Result.Findings).push_back(std::move(M));
  }
  return Result;
}

static std::string counted(size_t Count, StringRef Noun) {
  return formatv("{0} {1}{2}", Count, Noun, Count == 1 ? "" : "s");
}

/// A finding in a header comes up once for each file that includes it.
static std::string identityOf(const Message &M) {
  SmallString<128> Path;
  if (sys::fs::real_path(M.path(), Path))
    Path = M.path();
  return formatv("{0}:{1}:{2}:{3}", Path, M.Line, M.Column, M.taggedText());
}

int ptxguard::runCheck(ArrayRef<std::string> Inputs, Settings Given,
                       const CheckOptions &Opts) {
  // As after `-o *.cu`, which takes the first source out of the inputs.
  if (Unit::isSource(Opts.Output) && sys::fs::exists(Opts.Output))
    return reportError(
        errorIn(Opts.Output, "a report does not replace a source file"),
        ExitTrouble);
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
  Verdict All;
  StringSet<> Seen;
  size_t Unchecked = 0;
  for (auto [Index, Work, Future] : enumerate(*Tasks, Pending)) {
    if (!Opts.Quiet && Tasks->size() > 1)
      errs() << formatv("[{0}/{1}] {2}\n", Index + 1, Tasks->size(), Work.Path);
    const Verdict &One = Future.get();
    for (const Message &M : One.Findings) {
      if (!Seen.insert(identityOf(M)).second)
        continue;
      All.Findings.push_back(M);
      if (Opts.Style == Format::Text)
        printText(OS, M);
    }
    OS.flush();
    for (const Message &M : One.Failures)
      printText(errs(), M);
    append_range(All.Failures, One.Failures);
    Unchecked += !One.Failures.empty();
  }

  size_t Checked = Tasks->size() - Unchecked;
  if (Opts.Style == Format::SARIF)
    OS << formatv("{0:2}\n", toSARIF(All.Findings, All.Failures));
  if (Opts.Style == Format::JSON)
    OS << formatv("{0:2}\n",
                  json::Value(json::Object{{"checked", Checked},
                                           {"findings", All.Findings},
                                           {"failures", All.Failures}}));
  // With nothing checked, a file would read as a clean report.
  if (!Streams && (Checked || Opts.Output == "-"))
    if (Error E = writeFile(Opts.Output, Report))
      return reportError(std::move(E), ExitTrouble);

  size_t Problems = count_if(All.Findings, [](const Message &M) {
    return M.Level != Message::Remark;
  });
  if (!Opts.Quiet)
    errs() << "ptxguard: " << counted(Problems, "finding") << " in "
           << counted(Checked, "file")
           << (Unchecked ? "; " + counted(Unchecked, "file") +
                               " could not be checked\n"
                         : "\n");
  if (Unchecked)
    return ExitTrouble;
  return Problems ? ExitFindings : ExitSuccess;
}
