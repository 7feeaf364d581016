//===- Main.cpp - A stand-in for nvcc -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVCC/Cache.h"
#include "NVCC/Plan.h"
#include "Toolchain/Exhaustion.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/WithColor.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::nvcc;

static constexpr const char *ProgramName = "ptxguard-nvcc";

static constexpr StringLiteral Help =
    R"(Usage: ptxguard-nvcc [[CACHE] NVCC] [nvcc's options] FILE...

Takes the command line of nvcc, and compiles with clang and the ptxguard plugin.
A flag that it cannot honour draws a warning or an error.

Options of its own:
  --ptxguard-NAME=VALUE   Set an option of the passes, or a warning's severity
  -Xcompiler FLAG         Give a flag to clang, for host code
  -v, --dryrun            Print the commands; with --dryrun, run none
  NVCC                    Use the toolkit of this nvcc, as a compiler launcher
  CACHE                   Compile through this ccache or sccache

Environment:
  CUDA_HOME, CUDA_PATH    The toolkit
  PTXGUARD_CLANG          The clang
  NVCC_PREPEND_FLAGS, NVCC_APPEND_FLAGS

Examples:
  ptxguard-nvcc -arch=sm_90 -O2 saxpy.cu -o saxpy
  ptxguard-nvcc -arch=sm_90 -rdc=true main.cu tables.cu --ptxguard-warnings=error
  make NVCC=ptxguard-nvcc
  cmake -B build -DCMAKE_CUDA_COMPILER_LAUNCHER=ptxguard-nvcc
)";

static CommandLine flagsFromEnvironment(StringRef Variable) {
  return splitCommand(sys::Process::GetEnv(Variable).value_or(""));
}

/// Answers a request for information. Returns false for any other.
static bool answer(Goal Stop, const Installation &Tools) {
  if (Stop == Goal::Version) {
    // Build scripts look for the toolkit's version in this form.
    VersionTuple CUDA = Tools.CUDAVersion;
    outs() << ProgramName << " " PTXGUARD_VERSION "\n"
           << "Cuda compilation tools, release " << CUDA.getMajor() << '.'
           << CUDA.getMinor().value_or(0) << ", V" << CUDA << '\n';
    return true;
  }
  if (Stop != Goal::ListCodes && Stop != Goal::ListArchitectures)
    return false;
  for (unsigned Number : allArchitectures(Tools))
    outs() << (Stop == Goal::ListCodes ? "sm_" : "compute_") << Number << '\n';
  return true;
}

/// Runs the steps up to the first that fails.
static Expected<Outcome> build(const Invocation &Request,
                               const Installation &Tools) {
  auto Scratch = ScratchFolder::create();
  if (!Scratch)
    return Scratch.takeError();
  Expected<std::vector<Step>> Steps = plan(Request, Tools, **Scratch);
  if (!Steps)
    return Steps.takeError();
  for (const Step &Next : *Steps) {
    if (Request.PrintCommands)
      printCommand(errs() << "#$ ", Next.Line);
    if (Request.DryRun)
      continue;
    Expected<Outcome> Result = Next.run();
    if (!Result || Result->Status)
      return Result;
  }
  return Outcome();
}

/// Code that knows both compilers may hold, for nvcc, what clang cannot take.
static Expected<int> buildAsNVCCOrClang(Invocation Request,
                                        const Installation &Tools) {
  Expected<Outcome> AsNVCC = build(Request, Tools);
  if (!AsNVCC)
    return AsNVCC.takeError();
  if (AsNVCC->HasBranchForClang) {
    Request.SourceFlags.emplace_back("-U__NVCC__");
    Expected<Outcome> AsClang = build(Request, Tools);
    if (!AsClang)
      return AsClang.takeError();
    if (AsClang->Errors.empty()) {
      WithColor::warning(errs(), ProgramName)
          << "this does not compile with __NVCC__ defined, so its branches "
             "for clang were taken; -U__NVCC__ takes them at once\n";
      return AsClang->Status;
    }
  }
  errs() << AsNVCC->Errors;
  return AsNVCC->Status;
}

static Expected<int> run(ArrayRef<const char *> Given) {
  if (Given.size() > 1 && sys::path::filename(Given[1]) == "nvcc" &&
      is_contained({"ccache", "sccache"}, sys::path::filename(Given[0])))
    return runThroughCache(Given[0], Given[1], Given.drop_front(2));
  StringRef NVCC;
  if (!Given.empty() && sys::path::filename(Given.front()) == "nvcc")
    NVCC = Given.consume_front();
  CommandLine Arguments = flagsFromEnvironment("NVCC_PREPEND_FLAGS");
  append_range(Arguments, Given);
  append(Arguments, flagsFromEnvironment("NVCC_APPEND_FLAGS"));

  if (is_contained(Arguments, "--help") || is_contained(Arguments, "-h")) {
    outs() << Help;
    return 0;
  }
  Expected<Installation> Tools = Installation::find(NVCC);
  if (!Tools)
    return Tools.takeError();
  Expected<Invocation> Request = Invocation::parse(Arguments, *Tools);
  if (!Request)
    return Request.takeError();
  if (answer(Request->Stop, *Tools))
    return 0;
  // It would leave out the steps that it does not know, and hash host code
  // without the device code that it embeds.
  if (Request->DryRun && callingCache() == Cache::SCCache)
    return createStringError(
        "this sccache runs the steps of nvcc by itself, and cannot run those "
        "of ptxguard; use ccache, or no cache");
  for (const std::string &Text : Request->Warnings)
    WithColor::warning(errs(), ProgramName) << Text << '\n';
  return buildAsNVCCOrClang(std::move(*Request), *Tools);
}

int main(int Argc, const char **Argv) {
  InitLLVM Process(Argc, Argv);
  exitOnExhaustion(ProgramName, 1);
  Expected<int> Status = run(ArrayRef(Argv, Argc).drop_front());
  if (Status)
    return *Status;
  WithColor::error(errs(), ProgramName) << toString(Status.takeError()) << '\n';
  return 1;
}
