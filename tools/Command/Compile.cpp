//===- Compile.cpp - ptxguard compile -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Command/Commands.h"
#include "Command/Report.h"
#include "Compiler/Toolkit.h"
#include "Toolchain/Files.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace ptxguard;

Expected<Program> ptxguard::compileProgram(ArrayRef<std::string> Paths,
                                           const Settings &Given,
                                           Examiner Examine) {
  std::optional<Unit> Lead;
  std::vector<std::unique_ptr<MemoryBuffer>> Files;
  std::vector<MemoryBufferRef> Inputs;
  for (const std::string &Path : Paths) {
    Expected<Unit> U = Unit::ofFile(Path, Given);
    if (!U)
      return U.takeError();
    // Otherwise clang would take each source for a whole program.
    if (Paths.size() > 1 && !U->FrontEnd.empty())
      U->FrontEnd.emplace_back("-fgpu-rdc");
    if (Error E = U->load(/*Quiet=*/false).moveInto(Files.emplace_back()))
      return E;
    Inputs.push_back(*Files.back());
    if (!Lead || (Lead->FrontEnd.empty() && !U->FrontEnd.empty()))
      Lead = std::move(*U);
  }
  if (Lead->FrontEnd.empty() && !Given.SourceFlags.empty())
    return createStringError("'" + Given.SourceFlags.front() +
                             "' is for CUDA source, and every input is IR");

  Program Whole{compile(Inputs, Lead->Options, Examine), *Lead};
  for (const Message &M : Lead->Warnings)
    printText(errs(), M);
  for (const Message &M : Whole.Result.Messages)
    if (M.Level != Message::Remark)
      printText(errs(), M);
  return Whole;
}

/// Assembles the program's PTX.
static Expected<std::string> assemble(const Program &Whole) {
  Expected<Toolkit> CUDA = Toolkit::find();
  if (!CUDA)
    return CUDA.takeError();
  auto Scratch = ScratchFolder::create();
  if (!Scratch)
    return Scratch.takeError();
  std::string PTX = (*Scratch)->newPath("guarded.ptx");
  std::string Cubin = (*Scratch)->newPath("guarded.cubin");
  if (Error E = writeFile(PTX, Whole.Result.Output))
    return E;

  CommandLine Line = {CUDA->path("bin/ptxas"), "-arch=" + Whole.Result.Arch,
                      PTX, "-o", Cubin};
  if (StringRef(Whole.Result.Output).contains(", debug\n"))
    Line.emplace_back("-g");
  else
    append(Line,
           {"-lineinfo", "-O" + std::to_string(Whole.Lead.Options.OptLevel)});
  if (Whole.Lead.Options.Relocatable)
    Line.emplace_back("-c");
  append(Line, Whole.Lead.PTXASFlags);
  if (Expected<int> Status = runProgram(Line); !Status || *Status)
    return errorIn(Whole.Lead.Path, Status ? "ptxas refuses its PTX"
                                           : toString(Status.takeError()));
  Expected<std::unique_ptr<MemoryBuffer>> Image = readFile(Cubin);
  if (!Image)
    return Image.takeError();
  return (*Image)->getBuffer().str();
}

int ptxguard::runCompile(ArrayRef<std::string> Inputs, Settings Given,
                         StringRef Output, StringRef Kind) {
  if (Kind.empty())
    Kind = Output == "-" ? "ptx" : sys::path::extension(Output).substr(1);
  StringRef Emit = StringSwitch<StringRef>(Kind)
                       .Case("ptx", "emit=ptx")
                       .Case("cubin", "emit=ptx")
                       .Case("ll", "emit=ir")
                       .Case("bc", "emit=bitcode")
                       .Default("");
  if (Emit.empty())
    return reportError(errorIn(Output,
                               "cannot tell what to write; end the name "
                               "in .ptx, .cubin, .ll or .bc, or give "
                               "one of those to --emit"),
                       ExitTrouble);

  Given.Options.push_back(Emit.str());
  Expected<Program> Whole = compileProgram(Inputs, Given);
  if (!Whole)
    return reportError(Whole.takeError(), ExitTrouble);
  for (const Message &M : Whole->Result.Messages)
    if (M.Level == Message::Remark)
      printText(errs(), M);
  if (int Status = exitStatusOf(Whole->Result))
    return Status;
  if (Kind == "cubin")
    if (Error E = assemble(*Whole).moveInto(Whole->Result.Output))
      return reportError(std::move(E), ExitFindings);
  if (Error E = writeFile(Output, Whole->Result.Output))
    return reportError(std::move(E), ExitTrouble);
  return ExitSuccess;
}
