//===- Process.cpp - Running other programs -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Toolchain/Process.h"
#include "Compiler/Input.h"
#include "Toolchain/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/StringSaver.h"

using namespace llvm;
using namespace ptxguard;

CommandLine ptxguard::splitCommand(StringRef Text) {
  BumpPtrAllocator Storage;
  StringSaver Saver(Storage);
  SmallVector<const char *> Words;
  cl::TokenizeGNUCommandLine(Text, Saver, Words);
  return {Words.begin(), Words.end()};
}

Expected<CommandLine> ptxguard::readWords(StringRef Path) {
  Expected<std::unique_ptr<MemoryBuffer>> File = readFile(Path);
  if (!File)
    return File.takeError();
  Expected<StringRef> Text = asText(**File, "a file of options");
  if (!Text)
    return Text.takeError();
  return splitCommand(*Text);
}

void ptxguard::printCommand(raw_ostream &OS, const CommandLine &Line) {
  ListSeparator Space(" ");
  for (StringRef Argument : Line) {
    OS << Space;
    auto IsPlain = [](char C) {
      return isAlnum(C) || StringRef("_-+=,./:@").contains(C);
    };
    if (!Argument.empty() && all_of(Argument, IsPlain))
      OS << Argument;
    else
      OS << '\'' << join(split(Argument, '\''), "'\\''") << '\'';
  }
  OS << '\n';
}

static Expected<int> execute(const CommandLine &Line,
                             ArrayRef<std::optional<StringRef>> Redirects) {
  SmallVector<StringRef> Arguments(Line.begin(), Line.end());
  std::string Problem;
  int Status = sys::ExecuteAndWait(Line.front(), Arguments, std::nullopt,
                                   Redirects, 0, 0, &Problem);
  if (Status < 0)
    return createStringError("'" + Line.front() + "' failed: " + Problem);
  return Status;
}

Expected<int> ptxguard::runProgram(const CommandLine &Line,
                                   std::optional<StringRef> ErrorLog) {
  return execute(Line, {std::nullopt, std::nullopt, ErrorLog});
}

Expected<std::string> ptxguard::captureProgram(const CommandLine &Line) {
  auto Scratch = ScratchFolder::create();
  if (!Scratch)
    return Scratch.takeError();
  std::string Log = (*Scratch)->newPath("log");
  Expected<int> Status = execute(Line, {StringRef(""), Log, Log});
  if (!Status)
    return Status.takeError();
  Expected<std::unique_ptr<MemoryBuffer>> Printed = readFile(Log);
  if (!Printed)
    return Printed.takeError();
  StringRef Text = (*Printed)->getBuffer().rtrim();
  if (*Status)
    return createStringError("'" + Line.front() + "' ended with status " +
                             Twine(*Status) + (Text.empty() ? "" : ":\n") +
                             Text);
  return Text.str();
}
