//===- Unit.cpp - One file, and how to read it ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Command/Unit.h"
#include "Compiler/Input.h"
#include "NVCC/Plan.h"
#include "llvm/Support/CommandLine.h"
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
  return U;
}

Expected<Unit> Unit::ofFile(StringRef Path, const Settings &Given) {
  static constexpr StringRef Sources[] = {".cu", ".cuh", ".cpp", ".cxx",
                                          ".cc", ".h",   ".hpp"};
  if (!is_contained(Sources, sys::path::extension(Path).lower()))
    return withSettings({Path.str(), {}, {}, {}, {}}, Given);
  return ofNVCC(Path, {"-forward-unknown-to-host-compiler"}, "", Given);
}

Expected<Unit> Unit::ofNVCC(StringRef Path, CommandLine Arguments,
                            StringRef Directory, const Settings &Given) {
  Expected<Installation> Tools = Installation::find();
  if (!Tools)
    return Tools.takeError();
  append(Arguments, Given.SourceFlags);
  auto Request =
      nvcc::Invocation::parse(Arguments, Tools->CUDAVersion, Directory);
  if (!Request)
    return errorIn(Path, toString(Request.takeError()));

  Unit U{Path.str(),
         Request->Device,
         nvcc::frontEnd(*Request, *Tools, nvcc::Input::CUDA),
         Request->PTXASFlags,
         {}};
  for (const std::string &Text : Request->Warnings)
    U.Warnings.emplace_back(Message::error("", Text)).Level = Message::Warning;
  if (!Request->Architectures.back().IsDefault)
    U.Options.Arch = Request->Architectures.back().name();
  if (!Directory.empty())
    append(U.FrontEnd, {"-working-directory", Directory.str()});
  U.FrontEnd.push_back(Path.starts_with("-") ? resolvePath(".", Path) : U.Path);
  return withSettings(std::move(U), Given);
}

/// Takes what concerns ptxguard out of the front of \p Words, and drops what
/// would make clang write files. Returns false if the front is neither.
static bool takeClangFlag(ArrayRef<const char *> &Words,
                          CompileOptions &Options) {
  StringRef Word = Words.front(), Next = Words.size() > 1 ? Words[1] : "";
  size_t Count = 1;
  if (is_contained({"-o", "-MF", "-MT", "-MQ", "-MJ"}, Word)) {
    Count = 2;
  } else if (Word == "-mllvm" && Next.consume_front("-ptxguard-")) {
    // The build itself refuses a bad one.
    consumeError(Options.set(Next));
    Count = 2;
  } else if (Word.consume_front("-mllvm=-ptxguard-")) {
    consumeError(Options.set(Word));
  } else if (Word.consume_front("--cuda-gpu-arch=") ||
             Word.consume_front("--offload-arch=")) {
    if (Word != "native")
      Options.Arch = Word.substr(Word.rfind(',') + 1);
  } else if (!is_contained({"-c", "-S", "-MD", "-MMD", "-MP", "--"}, Word) &&
             !Word.starts_with("-fpass-plugin=") &&
             !Word.starts_with("-save-temps")) {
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
  SmallVector<const char *> Expanded;
  for (const std::string &Argument : Arguments)
    Expanded.push_back(Argument.c_str());
  BumpPtrAllocator Storage;
  if (Error E = cl::ExpansionContext(Storage, cl::TokenizeGNUCommandLine)
                    .setCurrentDir(Directory)
                    .expandResponseFiles(Expanded))
    return errorIn(Path, toString(std::move(E)));

  Unit U{Path.str(),
         {},
         {Tools->Clang, "-Qunused-arguments", "--cuda-path=" + Tools->CUDA.Root,
          "-working-directory", Directory.str()},
         {},
         {}};
  for (ArrayRef<const char *> Words = Expanded; !Words.empty();)
    if (!takeClangFlag(Words, U.Options))
      U.FrontEnd.emplace_back(Words.consume_front());
  U.FrontEnd.emplace_back("-gline-tables-only");
  return withSettings(std::move(U), Given);
}

Expected<std::unique_ptr<MemoryBuffer>> Unit::load(bool Quiet) const {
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
  append(Line,
         {"--cuda-device-only",
          "--cuda-gpu-arch=" +
              (Options.Arch.empty() ? Options.FallbackArch : Options.Arch),
          "-O" + std::to_string(Options.OptLevel),
          "-fbracket-depth=" + std::to_string(MaxNesting), "-Xclang",
          "-disable-llvm-passes", "-emit-llvm", "-c", "-o", Bitcode});
  if (Quiet) {
    Line.emplace_back("-w");
    if (Error E = captureProgram(Line).takeError())
      return errorIn(Path, toString(std::move(E)));
  } else if (Expected<int> Status = runProgram(Line); !Status || *Status) {
    return errorIn(Path, Status ? "clang cannot compile it"
                                : toString(Status.takeError()));
  }
  File = readFile(Bitcode);
  if (!File)
    return File;
  return MemoryBuffer::getMemBufferCopy((*File)->getBuffer(), Path);
}
