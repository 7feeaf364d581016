//===- CompilationDatabase.cpp - Reading compile_commands.json ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Command/CompilationDatabase.h"
#include "Compiler/Input.h"
#include "Compiler/Message.h"
#include "Toolchain/Files.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace ptxguard;

/// Linux starts no command that is longer.
static constexpr size_t MaxEntryBytes = 6 << 20;

namespace {
struct Entry {
  std::string Directory, File;
  CommandLine Arguments;
};

bool fromJSON(const json::Value &Value, Entry &Result, json::Path Where) {
  json::ObjectMapper Fields(Value, Where);
  std::string Command;
  if (!Fields || !Fields.map("directory", Result.Directory) ||
      !Fields.map("file", Result.File) ||
      !Fields.mapOptional("arguments", Result.Arguments) ||
      !Fields.mapOptional("command", Command))
    return false;
  if (Result.Arguments.empty())
    Result.Arguments = splitCommand(Command);
  if (Result.Arguments.empty())
    Where.report("expected \"arguments\" or \"command\"");
  return !Result.Arguments.empty();
}
} // namespace

static bool compilesCUDA(const Entry &E) {
  for (auto [Flag, Value] : zip(E.Arguments, drop_begin(E.Arguments)))
    if (is_contained({"-x", "--x"}, Flag))
      return Value == "cu" || Value == "cuda";
  return sys::path::extension(E.File) == ".cu" ||
         any_of(E.Arguments, [](StringRef Flag) {
           return is_contained({"-xcu", "-xcuda", "-x=cu", "--x=cu"}, Flag);
         });
}

static RecordedCommand interpret(const Entry &E) {
  // Launchers may come before the compiler.
  ArrayRef<std::string> Words = E.Arguments;
  auto Name = [&](size_t Index) { return sys::path::filename(Words[Index]); };
  while (Words.size() > 1 &&
         (is_contained({"ccache", "sccache", "distcc"}, Name(0)) ||
          Name(1) == "nvcc"))
    Words = Words.drop_front();
  return {E.File, E.Directory, Name(0).contains("nvcc"),
          Words.drop_front().vec()};
}

/// The length of the first element of \p Elements, the inside of an array.
static size_t firstElementSize(StringRef Elements) {
  size_t At = 0;
  for (int Depth = 0; At < Elements.size(); ++At) {
    char C = Elements[At];
    if (C == '"')
      for (++At; At < Elements.size() && Elements[At] != '"'; ++At)
        At += Elements[At] == '\\';
    Depth += (C == '[' || C == '{') - (C == ']' || C == '}');
    if (Depth < 0 || (Depth == 0 && C == ','))
      break;
  }
  return std::min(At, Elements.size());
}

static Expected<Entry> parseEntry(StringRef Text, size_t Index) {
  std::string Name = "entries[" + std::to_string(Index) + "]";
  if (Text.size() > MaxEntryBytes)
    return createStringError(Name + " is over the limit of " +
                             Twine(MaxEntryBytes >> 20) + " MiB");
  Expected<json::Value> Value = json::parse(Text);
  if (!Value)
    return createStringError("within " + Name + ", " +
                             toString(Value.takeError()));
  Entry Result;
  if (json::Path::Root Root(Name); !fromJSON(*Value, Result, Root))
    return Root.getError();
  return Result;
}

Expected<std::vector<RecordedCommand>>
ptxguard::readCompilationDatabase(StringRef Path) {
  Expected<std::unique_ptr<MemoryBuffer>> File = readFile(Path);
  if (!File)
    return File.takeError();
  Expected<StringRef> Text = asText(**File, "JSON");
  if (!Text)
    return Text.takeError();
  if (Error E = checkSize(Path, Text->trim().size()))
    return E;
  if (Error E = checkNesting(Path, *Text))
    return E;

  StringRef Rest = Text->ltrim();
  auto Malformed = [&](const Twine &Problem) {
    Message M = Message::error(Path, "not a compilation database: " + Problem);
    M.Line = Text->drop_back(Rest.size()).count('\n') + 1;
    return make_error<LocatedError>(std::move(M));
  };
  if (!Rest.consume_front("["))
    return Malformed("expected an array");
  // One entry at a time, as a tree of JSON takes many times the text's memory.
  std::vector<RecordedCommand> Commands;
  for (size_t Index = 0; !(Rest = Rest.ltrim()).consume_front("]"); ++Index) {
    if (Index && !Rest.consume_front(","))
      return Malformed("expected ',' or ']'; is the input cut off?");
    Rest = Rest.ltrim();
    size_t Size = firstElementSize(Rest);
    Expected<Entry> E = parseEntry(Rest.take_front(Size), Index);
    if (!E)
      return Malformed(toString(E.takeError()));
    Rest = Rest.drop_front(Size);
    E->Directory =
        absolutePath(resolvePath(sys::path::parent_path(Path), E->Directory));
    E->File = resolvePath(E->Directory, E->File);
    if (Error Clash = claimInput(E->File))
      return Clash;
    if (compilesCUDA(*E))
      Commands.push_back(interpret(*E));
  }
  Rest = Rest.ltrim();
  if (!Rest.empty())
    return Malformed("there is text after the array");
  if (Commands.empty())
    return errorIn(Path, "none of its commands compiles CUDA");
  return Commands;
}
