//===- Baseline.cpp - The findings that a project has accepted ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Command/Baseline.h"
#include "Command/Report.h"
#include "Compiler/Input.h"
#include "Toolchain/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include <filesystem>
#include <map>

using namespace llvm;
using namespace ptxguard;
using Entry = Baseline::Entry;

static constexpr StringLiteral Heading = "# ptxguard baseline";
static constexpr StringLiteral Version = "1";

static constexpr std::pair<StringLiteral, std::string Entry::*> Fields[] = {
    {"file", &Entry::File},     {"function", &Entry::Function},
    {"name", &Entry::Name},     {"message", &Entry::Text},
    {"source", &Entry::Source}, {"after", &Entry::After}};

static std::string folderOf(StringRef Path) {
  return canonicalPath(resolvePath(".", sys::path::parent_path(Path)));
}

static std::string asUTF8(StringRef Text) {
  return json::isUTF8(Text) ? Text.str() : json::fixUTF8(Text);
}

/// Without the return type, template arguments and parameters, which change
/// while a finding stays.
static std::string shortName(StringRef Function) {
  std::string Outside;
  int Depth = 0;
  for (char C : Function) {
    bool IsOperator = StringRef(Outside).rtrim("<>-=").ends_with("operator");
    if (C == '(' || (C == '<' && (Depth || !IsOperator)))
      ++Depth;
    else if (Depth)
      Depth -= C == ')' || C == '>';
    else
      Outside += C;
  }
  StringRef Name = Outside;
  Name.consume_back(" const");
  return asUTF8(Name.substr(Name.rfind(' ') + 1).ltrim(':'));
}

static std::string codeAt(Message Place, unsigned Line) {
  Place.Line = Line;
  std::string Text = sourceLine(Place);
  StringRef Code = StringRef(Text).split("//").first;
  Code.consume_front("\xEF\xBB\xBF");
  return asUTF8(Code.trim().take_front(200));
}

/// \p Folder is the baseline's.
static Entry describe(const Message &M, StringRef Folder) {
  namespace fs = std::filesystem;
  auto From = [](StringRef Root, StringRef Path) {
    return fs::path(Path.str()).lexically_relative(Root.str()).string();
  };
  auto IsInside = [](StringRef Path) { return !Path.starts_with(".."); };
  Entry E{"", M.Name, shortName(M.Function), asUTF8(M.Text), codeAt(M, M.Line),
          ""};
  for (unsigned Line = M.Line; Line > 1 && E.After.empty();)
    E.After = codeAt(M, --Line);
  if (M.File.empty())
    return E;
  // A baseline that is kept outside the checkout does not move with it.
  std::string Path = canonicalPath(M.path()), Here = canonicalPath(".");
  bool GoesByHere = IsInside(From(Here, Path)) && !IsInside(From(Here, Folder));
  E.File = asUTF8(From(GoesByHere ? StringRef(Here) : Folder, Path));
  return E;
}

Error Baseline::checkReplaceable(StringRef Path) {
  if (!sys::fs::is_regular_file(Path))
    return Error::success();
  auto File = MemoryBuffer::getFile(Path);
  if (!File || (*File)->getBuffer().trim().empty() ||
      (*File)->getBuffer().contains(Heading))
    return Error::success();
  return errorIn(Path, "it is no baseline, and was left as it is");
}

Error Baseline::write(StringRef Path, ArrayRef<Finding> Findings) {
  std::vector<std::string> Lines;
  for (const Finding &F : Findings) {
    if (F.Said.Level == Message::Remark)
      continue;
    Entry E = describe(F.Said, folderOf(Path));
    E.Function = shortName(*F.Functions.begin());
    raw_string_ostream OS(Lines.emplace_back());
    json::OStream Line(OS);
    Line.object([&] {
      for (auto [Name, Field] : Fields)
        Line.attribute(Name, E.*Field);
    });
    OS << '\n';
  }
  sort(Lines);
  return writeFile(Path,
                   (Heading + " " + Version + "\n" + join(Lines, "")).str());
}

static Expected<Entry> parseEntry(StringRef Line) {
  if (Line.starts_with("<<<<<<<") || Line.starts_with("=======") ||
      Line.starts_with(">>>>>>>"))
    return createStringError("a merge has left a conflict here");
  if (Error Deep = checkNesting("", Line))
    return createStringError(toMessage(std::move(Deep)).Text);
  Expected<json::Value> Value = json::parse(Line);
  const json::Object *Members = Value ? Value->getAsObject() : nullptr;
  if (!Value)
    consumeError(Value.takeError());
  if (!Members)
    return createStringError("expected one whole JSON object on this line, as "
                             "--write-baseline writes them");
  Entry E;
  for (auto [Name, Field] : Fields) {
    std::optional<StringRef> Text = Members->getString(Name);
    if (!Text)
      return createStringError("the string '" + Name + "' is missing");
    E.*Field = *Text;
  }
  return E;
}

Expected<Baseline> Baseline::read(StringRef Path) {
  Expected<std::unique_ptr<MemoryBuffer>> File = readFile(Path);
  if (!File)
    return File.takeError();
  Expected<StringRef> Text = asText(**File, "a baseline");
  if (!Text)
    return Text.takeError();

  Baseline Result;
  Result.Folder = folderOf(Path);
  StringRef Rest = *Text;
  for (unsigned Number = 1; !Rest.empty(); ++Number) {
    StringRef Line = Rest.take_front(Rest.find_first_of("\r\n"));
    Rest = Rest.drop_front(Line.size());
    Rest.consume_front("\r");
    Rest.consume_front("\n");
    auto Malformed = [&](const Twine &Problem) {
      Message M = Message::error(Path, "malformed baseline: " + Problem);
      M.Line = Number;
      return make_error<LocatedError>(std::move(M));
    };
    Line = Line.trim();
    if (StringRef Given = Line;
        Given.consume_front(Heading) && Given.trim() != Version)
      return Malformed("this ptxguard reads version " + Version);
    if (Line.empty() || Line.starts_with("#"))
      continue;
    Expected<Entry> E = parseEntry(Line);
    if (!E)
      return Malformed(toString(E.takeError()));
    Result.Entries.push_back(std::move(*E));
  }
  return Result;
}

/// What has to be the same, apart from the file. Blanks are left out of code,
/// and numbers out of the message, where some are sums over a whole module.
static std::string keyOf(const Entry &E, bool WithLineBefore) {
  std::string Key = E.Name + '\n' + E.Function + '\n';
  bool IsInName = false;
  for (char C : E.Text) {
    IsInName ^= C == '\'';
    if (IsInName || !(isDigit(C) || C == ','))
      Key += C;
  }
  std::string Code = '\0' + E.Source + '\0' + (WithLineBefore ? E.After : "");
  erase_if(Code, isSpace);
  return Key + Code;
}

std::vector<std::string> Baseline::locate(const Entry &E) const {
  std::vector<std::string> Paths;
  for (StringRef Root : {StringRef(Folder), StringRef(".")})
    if (std::string Path = resolvePath(Root, E.File);
        !E.File.empty() && sys::fs::exists(Path))
      Paths.push_back(canonicalPath(Path));
  return Paths;
}

std::vector<Message>
Baseline::compare(MutableArrayRef<Finding> Findings,
                  function_ref<bool(StringRef)> WasChecked) const {
  std::vector<bool> IsTaken(Entries.size());
  std::vector<std::vector<std::string>> Paths(Entries.size());
  transform(Entries, Paths.begin(), [&](const Entry &E) { return locate(E); });
  std::vector<Entry> Described;
  for (Finding &F : Findings) {
    Described.push_back(describe(F.Said, Folder));
    if (F.Said.Level != Message::Remark)
      F.IsKnown = false;
  }

  // Each entry stands for one finding. The closest are paired first, so that of
  // two that are alike, the one that was added is the one that is new.
  for (bool WithLineBefore : {true, false}) {
    std::multimap<std::string, size_t> ByKey;
    for (auto [Index, E] : enumerate(Entries))
      ByKey.emplace(keyOf(E, WithLineBefore), Index);
    for (auto [F, Now] : zip_equal(Findings, Described)) {
      std::string Path =
          F.Said.File.empty() ? "" : canonicalPath(F.Said.path());
      // A file that is gone may be this one, in another folder.
      auto IsFree = [&, &Now = Now](size_t Index) {
        return !IsTaken[Index] &&
               (Paths[Index].empty()
                    ? sys::path::filename(Entries[Index].File) ==
                          sys::path::filename(Now.File)
                    : is_contained(Paths[Index], Path));
      };
      for (const std::string &Function : F.Functions) {
        Now.Function = shortName(Function);
        auto Alike = make_second_range(
            make_range(ByKey.equal_range(keyOf(Now, WithLineBefore))));
        if (auto Found = find_if(Alike, IsFree);
            F.IsKnown == false && Found != Alike.end())
          F.IsKnown = IsTaken[*Found] = true;
      }
    }
  }

  std::vector<Message> Fixed;
  for (auto [E, Taken, Where] : zip_equal(Entries, IsTaken, Paths)) {
    auto Checked = find_if(Where, WasChecked);
    if (Taken || (!Where.empty() && Checked == Where.end()))
      continue;
    Message &M = Fixed.emplace_back(Message::error(E.File, E.Text));
    M.Level = Message::Warning;
    M.Name = E.Name;
    M.Function = E.Function;
    if (Where.empty() || canonicalPath(E.File) != *Checked)
      M.Directory = Folder;
  }
  return Fixed;
}
