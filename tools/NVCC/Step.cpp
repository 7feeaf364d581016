//===- Step.cpp - One step of a build -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVCC/Step.h"
#include "Compiler/Message.h"
#include "Compiler/NarrowStores.h"
#include "Toolchain/Files.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::nvcc;

/// Unlike readFile(), takes a file of any size.
static Error appendFile(StringRef Path, std::string &Contents) {
  auto File = MemoryBuffer::getFile(Path);
  if (!File)
    return errorIn(Path, "cannot read it: " + File.getError().message());
  Contents += (*File)->getBuffer();
  return Error::success();
}

static Error makeExecutable(StringRef Path) {
  sys::fs::file_status Status;
  if (Path == "-" || sys::fs::status(Path, Status) || !is_regular_file(Status))
    return Error::success();
  auto Wanted = sys::fs::perms(sys::fs::all_exe & ~sys::fs::getUmask());
  if (std::error_code Problem =
          sys::fs::setPermissions(Path, Status.permissions() | Wanted))
    return errorIn(Path, "cannot make it executable: " + Problem.message());
  return Error::success();
}

Step Step::deliver(const CommandLine &Parts, const std::string &Output,
                   bool Executable) {
  CommandLine Line = {"sed", "-n", "w " + Output};
  append(Line, Parts);
  if (Parts.size() == 1)
    Line = {"cp", Parts.front(), Output};
  return {Line, [=]() -> Error {
            std::string Contents;
            for (const std::string &Part : Parts)
              if (Error E = appendFile(Part, Contents))
                return E;
            if (Error E = writeFile(Output, Contents))
              return E;
            return Executable ? makeExecutable(Output) : Error::success();
          }};
}

Step Step::fitToToolkit(const std::string &PTX, const CommandLine &Directives) {
  auto NameOf = [](StringRef Directive) {
    return Directive.split(' ').first.str() + " ";
  };
  CommandLine Line = {"sed", "-i", PTX, "-e", ""};
  for (const std::string &Directive : Directives)
    append(Line,
           {"-e", "s/^" + NameOf(Directive) + "[^,]*/" + Directive + "/"});
  return {Line, [=]() -> Error {
            std::string Text;
            if (Error E = appendFile(PTX, Text))
              return E;
            for (const std::string &Directive : Directives) {
              size_t Start = Text.find("\n" + NameOf(Directive));
              if (Start++ == std::string::npos)
                return errorIn(PTX, "clang wrote no " + NameOf(Directive));
              Text.replace(Start, Text.find_first_of(",\n", Start) - Start,
                           Directive);
            }
            return writeFile(PTX, copyBeforeNarrowStores(Text));
          }};
}

Expected<Outcome> Step::run() const {
  Outcome Result;
  if (Marker.empty()) {
    if (Error E = Work ? Work()
                       : (Runner ? Runner() : runProgram(Line))
                             .moveInto(Result.Status))
      return E;
    return Result;
  }

  CommandLine Coloured = Line;
  if (errs().has_colors())
    Coloured.insert(Coloured.begin() + 1, "-fcolor-diagnostics");
  std::string Log = Marker + ".log";
  if (Error E = runProgram(Coloured, Log).moveInto(Result.Status))
    return E;
  if (Error E = appendFile(Log, Result.Errors))
    return E;
  if (!Result.Status)
    errs() << std::exchange(Result.Errors, "");
  else if (Result.Errors.empty())
    Result.Errors = "clang failed and left no message; is TMPDIR full?\n";
  Result.HasBranchForClang = sys::fs::exists(Marker);
  return Result;
}
