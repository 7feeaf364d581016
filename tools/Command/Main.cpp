//===- Main.cpp - The ptxguard command ------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Command/Commands.h"
#include "Command/Report.h"
#include "Command/ResponseFiles.h"
#include "Toolchain/Exhaustion.h"
#include "Toolchain/Files.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"

using namespace llvm;
using namespace ptxguard;

static cl::SubCommand
    Compile("compile", "Compile CUDA or IR to guarded PTX, a cubin or IR");
static cl::SubCommand
    Check("check",
          "Report what the passes find in files or a compile_commands.json");
static cl::SubCommand
    Inspect("inspect",
            "Show each kernel's memory, what moves and what is checked");
static cl::SubCommand Doctor("doctor",
                             "Show the clang, toolkit, driver and GPU in use");
static cl::SubCommandGroup Reading = {&Compile, &Check, &Inspect};
static cl::OptionCategory Category("Options");

static cl::list<std::string>
    Inputs(cl::Positional, cl::desc("FILE... [-- flags of nvcc or clang]"),
           cl::sub(Reading));
static cl::opt<std::string>
    Arch("arch", cl::value_desc("sm_NN"),
         cl::desc("The GPU architecture (default: the input's, else sm_75 to "
                  "compile and sm_90 otherwise)"),
         cl::sub(Reading), cl::cat(Category));
static cl::opt<std::string>
    Level("O", cl::Prefix, cl::value_desc("level"),
          cl::desc("The optimisation level, 0 to 3 (default: 3)"),
          cl::sub(Reading), cl::cat(Category));
static cl::list<std::string> Includes("I", cl::Prefix, cl::value_desc("folder"),
                                      cl::desc("Look for headers here"),
                                      cl::sub(Reading), cl::cat(Category));
static cl::list<std::string> Macros("D", cl::Prefix, cl::value_desc("macro"),
                                    cl::desc("Define a macro"),
                                    cl::sub(Reading), cl::cat(Category));
static cl::list<std::string> Named(
    "option", cl::value_desc("name=value"),
    cl::desc(
        "Set an option of the passes or the compiler, or a warning's severity"),
    cl::sub(Reading), cl::cat(Category));
static cl::opt<std::string>
    Output("o", cl::value_desc("file"), cl::init("-"),
           cl::desc("Write here instead of standard output"), cl::sub(Compile),
           cl::sub(Check), cl::cat(Category));
static cl::opt<std::string>
    Emit("emit", cl::value_desc("kind"),
         cl::desc("ptx, cubin, ll or bc (default: the output's extension)"),
         cl::sub(Compile), cl::cat(Category));
static cl::opt<Format>
    Style("format", cl::desc("The form of the report"), cl::init(Format::Text),
          cl::values(clEnumValN(Format::Text, "text", "For people (default)"),
                     clEnumValN(Format::JSON, "json", "For scripts"),
                     clEnumValN(Format::SARIF, "sarif",
                                "For code-scanning services; check only")),
          cl::sub(Check), cl::sub(Inspect), cl::cat(Category));
static cl::opt<unsigned> Jobs(
    "j", cl::Prefix, cl::value_desc("count"),
    cl::desc("Check this many files at once (default: one for each processor)"),
    cl::sub(Check), cl::cat(Category));
static cl::opt<bool> Quiet("quiet", cl::desc("Print no progress or summary"),
                           cl::sub(Check), cl::cat(Category));
static cl::opt<std::string>
    OldBaseline("baseline", cl::value_desc("file"),
                cl::desc("Fail only on the findings that this file lacks"),
                cl::sub(Check), cl::cat(Category));
static cl::opt<std::string>
    NewBaseline("write-baseline", cl::value_desc("file"),
                cl::desc("Accept all findings, and write them to this file"),
                cl::sub(Check), cl::cat(Category));
static cl::opt<uint64_t>
    ResidentThreads("resident-threads", cl::value_desc("count"),
                    cl::desc("The threads that the GPU holds at once (default: "
                             "this machine's GPU, else an H100)"),
                    cl::sub(Inspect), cl::cat(Category));

static cl::extrahelp Examples(R"(
EXAMPLES:
  ptxguard compile saxpy.cu -o saxpy.ptx --arch sm_90
  ptxguard compile kernel.ll helpers.bc -o kernel.cubin --arch sm_80
  ptxguard check src/*.cu -Iinclude -- -std=c++20 --extended-lambda
  ptxguard check build/compile_commands.json --format sarif -o findings.sarif
  ptxguard check scan.cu --option constant-demoted=off
  ptxguard check build --baseline ptxguard.baseline
  ptxguard inspect solver.cu
  ptxguard doctor

Messages are in colour on a terminal; --color and --color=false decide otherwise.

EXIT STATUS:
  0  success
  1  check has findings, compile met an error, or doctor cannot build
  2  the command line or an input is bad
)");

static Expected<Settings> readSettings(ArrayRef<const char *> Trailing) {
  Settings Given{Named, {}, {}, Compile ? "sm_75" : "sm_90"};
  if (Arch.getNumOccurrences())
    Given.Options.push_back("arch=" + Arch);
  if (Level.getNumOccurrences())
    Given.Options.push_back("opt-level=" + Level);
  CompileOptions Trial;
  for (const std::string &Setting : Given.Options)
    if (Error E = Trial.set(Setting))
      return E;
  for (const std::string &Folder : Includes)
    Given.ClangFlags.push_back("-I" + Folder);
  for (const std::string &Macro : Macros)
    Given.ClangFlags.push_back("-D" + Macro);
  append_range(Given.SourceFlags, Trailing);
  if (Inputs.empty())
    return createStringError("no input files; see --help");
  for (const cl::opt<std::string> *Flag : {&OldBaseline, &NewBaseline})
    if (Flag->getNumOccurrences() && (Flag->empty() || *Flag == "-"))
      return createStringError("--" + Flag->ArgStr + " takes a file");
  if (Inspect && Style == Format::SARIF)
    return createStringError("inspect writes text or json");
  return Given;
}

int main(int Argc, const char **Argv) {
  InitLLVM Process(Argc, Argv);
  exitOnExhaustion("ptxguard", ExitTrouble);
  cl::HideUnrelatedOptions(Category);
  cl::SetVersionPrinter([](raw_ostream &OS) {
    OS << "ptxguard " PTXGUARD_VERSION " (LLVM " LLVM_VERSION_STRING ")\n";
  });
  ArrayRef<const char *> All(Argv, Argc);
  size_t Own = find(All, StringRef("--")) - All.begin();
  // LLVM would read them itself, to any length.
  CommandLine Words(Argv, Argv + Own);
  Expected<std::vector<std::string>> ResponseFiles =
      expandResponseFiles(Words, "");
  if (!ResponseFiles)
    return reportError(ResponseFiles.takeError(), ExitTrouble);
  auto Expanded =
      map_to_vector(Words, [](const std::string &W) { return W.c_str(); });
  if (!cl::ParseCommandLineOptions(
          Expanded.size(), Expanded.data(),
          "Guards GPU code against bad memory use and wrong barriers\n",
          &errs()))
    return ExitTrouble;
  if (Doctor)
    return runDoctor();
  if (!Compile && !Check && !Inspect)
    return reportError(createStringError("name one of compile, check, inspect "
                                         "and doctor; see --help"),
                       ExitTrouble);

  Expected<Settings> Given =
      readSettings(All.drop_front(std::min(Own + 1, All.size())));
  if (!Given)
    return reportError(Given.takeError(), ExitTrouble);
  reserveOutput(Output);
  for (const std::string &Path : concat<std::string>(*ResponseFiles, Inputs))
    if (Error E = claimInput(Path))
      return reportError(std::move(E), ExitTrouble);
  if (Compile)
    return runCompile(Inputs, *Given, Output, Emit);
  if (Check)
    return runCheck(Inputs, *Given,
                    {Style, Output, Jobs, Quiet, OldBaseline, NewBaseline});
  return runInspect(Inputs, *Given, Style, ResidentThreads);
}
