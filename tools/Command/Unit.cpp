//===- Unit.cpp - One file, and how to read it ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Command/Unit.h"
#include "Command/ResponseFiles.h"
#include "Compiler/Input.h"
#include "NVCC/FrontEnd.h"
#include "Toolchain/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace ptxguard;

static Expected<Unit> withSettings(Unit U, const Settings &Given) {
  U.Options.FallbackArch = Given.FallbackArch;
  if (!U.FrontEnd.empty())
    append(U.FrontEnd, Given.ClangFlags);
  for (const std::string &Setting : Given.Options)
    if (Error E = U.Options.set(Setting))
      return E;
  if (Error E = claimInput(U.Options.Libdevice))
    return E;
  for (const std::string &List : nvcc::ignoreLists(U.Options))
    if (Error E = claimInput(List))
      return E;
  return U;
}

bool Unit::isSource(StringRef Path) {
  static constexpr StringRef Sources[] = {".cu", ".cuh", ".cpp", ".cxx",
                                          ".cc", ".h",   ".hpp"};
  return is_contained(Sources, sys::path::extension(Path).lower());
}

Expected<Unit> Unit::ofFile(StringRef Path, const Settings &Given) {
  if (!isSource(Path))
    return withSettings({Path.str(), "", {}, {}, {}, {}}, Given);
  return ofNVCC(Path, {"-forward-unknown-to-host-compiler"}, "", Given);
}

Expected<Unit> Unit::ofNVCC(StringRef Path, CommandLine Arguments,
                            StringRef Directory, const Settings &Given) {
  Expected<Installation> Tools = Installation::find();
  if (!Tools)
    return Tools.takeError();
  append(Arguments, Given.SourceFlags);
  auto Request = nvcc::Invocation::parse(Arguments, *Tools, Directory);
  if (!Request)
    return errorIn(Path, toString(Request.takeError()));

  Unit U{Path.str(),          Directory.str(),
         Request->Device,     nvcc::deviceFrontEnd(*Request, *Tools),
         Request->PTXASFlags, {}};
  for (const std::string &Text : Request->Warnings)
    U.Warnings.emplace_back(Message::error("", Text)).Level = Message::Warning;
  if (!Request->Architectures.back().IsDefault)
    U.Options.Arch = Request->Architectures.back().name();
  if (!Directory.empty())
    append(U.FrontEnd, {"-working-directory", Directory.str()});
  U.FrontEnd.push_back(Path.starts_with("-") ? resolvePath(".", Path) : U.Path);
  return withSettings(std::move(U), Given);
}

/// Whether \p Flag names or makes a file of the user's build.
static bool writesFile(StringRef Flag) {
  static constexpr StringRef Prefixes[] = {"-MF",
                                           "-MJ",
                                           "-Wp,-MD,",
                                           "-Wp,-MMD,",
                                           "-save-temps",
                                           "--save-temps",
                                           "-save-stats",
                                           "--save-stats",
                                           "-ftime-trace",
                                           "-fproc-stat-report",
                                           "-foptimization-record-file"};
  return any_of(Prefixes, [&](StringRef P) { return Flag.starts_with(P); });
}

/// Takes what concerns ptxguard out of the front of \p Words, and drops what
/// would make clang write files. Returns false if the front is neither.
static bool takeClangFlag(ArrayRef<std::string> &Words, StringRef Directory,
                          CompileOptions &Options) {
  StringRef Word = Words.front(),
            Next = Words.size() > 1 ? StringRef(Words[1]) : "";
  size_t Count = 1;
  if (is_contained({"-o", "-MF", "-MT", "-MQ", "-MJ", "--serialize-diagnostics",
                    "-serialize-diagnostics"},
                   Word)) {
    Count = 2;
  } else if (Word == "-mllvm" && Next.consume_front("-ptxguard-")) {
    // The build itself refuses a bad one.
    consumeError(Options.set(nvcc::resolveSetting(Directory, Next)));
    Count = 2;
  } else if (Word.consume_front("-mllvm=-ptxguard-")) {
    consumeError(Options.set(nvcc::resolveSetting(Directory, Word)));
  } else if (Word.consume_front("--cuda-gpu-arch=") ||
             Word.consume_front("--offload-arch=")) {
    if (Word != "native")
      Options.Arch = Word.substr(Word.rfind(',') + 1);
  } else if (!is_contained({"-c", "-S", "-MD", "-MMD", "-MP", "--"}, Word) &&
             !Word.starts_with("-fpass-plugin=") &&
             !(Word.starts_with("-fplugin=") &&
               Word.ends_with("libPTXGuard.so")) &&
             !writesFile(Word)) {
    Options.Relocatable |= Word == "-fgpu-rdc";
    return false;
  }
  Words = Words.drop_front(std::min(Count, Words.size()));
  return true;
}

Expected<Unit> Unit::ofClang(StringRef Path, CommandLine Arguments,
                             StringRef Directory, const Settings &Given) {
  Expected<Installation> Tools = Installation::find();
  if (!Tools)
    return Tools.takeError();
  append(Arguments, Given.SourceFlags);
  if (Error E = expandResponseFiles(Arguments, Directory).takeError())
    return errorIn(Path, toString(std::move(E)));

  Unit U{Path.str(),
         Directory.str(),
         {},
         {Tools->Clang, "-Qunused-arguments",
          "--cuda-path=" + Tools->CUDA.target(), "-working-directory",
          Directory.str()},
         {},
         {}};
  for (ArrayRef<std::string> Words = Arguments; !Words.empty();)
    if (!takeClangFlag(Words, Directory, U.Options))
      U.FrontEnd.emplace_back(Words.consume_front());
  U.FrontEnd.emplace_back("-gline-tables-only");
  return withSettings(std::move(U), Given);
}

static Error runClang(CommandLine Line, bool Quiet) {
  if (Quiet) {
    Line.emplace_back("-w");
    return captureProgram(Line).takeError();
  }
  Expected<int> Status = runProgram(Line);
  if (!Status)
    return Status.takeError();
  return *Status ? createStringError("clang cannot compile it")
                 : Error::success();
}

/// Claims each file in \p List, where clang has named the headers that it read.
static Error claimHeaders(StringRef List, StringRef Directory,
                          std::vector<std::string> *Read) {
  Expected<std::unique_ptr<MemoryBuffer>> File = readFile(List);
  if (!File)
    return File.takeError();
  for (StringRef Line : split((*File)->getBuffer(), '\n')) {
    // Each is the inside of a C string.
    std::string Header;
    for (size_t At = 0; At < Line.size(); ++At)
      if (Line[At] != '\\' || At + 1 == Line.size())
        Header += Line[At];
      else
        Header += Line[++At] == 'n' ? '\n' : Line[At];
    if (Error E = claimInput(resolvePath(Directory, Header)))
      return E;
    if (Read && !Header.empty())
      Read->push_back(resolvePath(Directory, Header));
  }
  return Error::success();
}

Expected<std::unique_ptr<MemoryBuffer>>
Unit::load(bool Quiet, std::vector<std::string> *Included) const {
  if (sys::fs::file_status Status; !FrontEnd.empty() &&
                                   !sys::fs::status(Path, Status) &&
                                   sys::fs::is_other(Status))
    return errorIn(Path, "CUDA source must be a file, not a pipe or a device");
  Expected<std::unique_ptr<MemoryBuffer>> File = readFile(Path);
  if (!File || FrontEnd.empty())
    return File;
  Expected<StringRef> Text = asText(**File, "CUDA source");
  if (!Text)
    return Text.takeError();
  if (Error E = checkSize(Path, Text->trim().size()))
    return E;

  auto Scratch = ScratchFolder::create();
  if (!Scratch)
    return Scratch.takeError();
  std::string Bitcode = (*Scratch)->newPath("device.bc");
  CommandLine Line = FrontEnd;
  StringRef Arch = Options.Arch.empty() ? Options.FallbackArch : Options.Arch;
  append(Line, nvcc::targetFlags(Arch.split('_').second));
  append(Line, {"-O" + std::to_string(Options.OptLevel),
                "-fbracket-depth=" + std::to_string(MaxNesting), "-Xclang",
                "-disable-llvm-passes", "-emit-llvm", "-c", "-o", Bitcode});
  std::string Headers = (*Scratch)->newPath("headers");
  append(Line, {"-Xclang", "-sys-header-deps", "-Xclang",
                "-header-include-file", "-Xclang", Headers});
  Error Failure = runClang(std::move(Line), Quiet);
  // Also after a failure, since `check` then goes on to write its report.
  if (sys::fs::exists(Headers))
    if (Error E = claimHeaders(Headers, Directory, Included)) {
      consumeError(std::move(Failure));
      return E;
    }
  if (Failure)
    return errorIn(Path, toString(std::move(Failure)));
  File = readFile(Bitcode);
  if (!File)
    return File;
  return MemoryBuffer::getMemBufferCopy((*File)->getBuffer(), Path);
}
