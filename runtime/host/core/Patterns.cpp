//===- Patterns.cpp - Globs for the names of functions and files ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Patterns.h"
#include "host/core/Standard.h"
#include "host/core/Text.h"
#include <cctype>
#include <fnmatch.h>

using namespace ptxguard;
using namespace ptxguard::host;

static bool startsWith(const char *Whole, const char *Start) {
  return !std::strncmp(Whole, Start, std::strlen(Start));
}

/// Names have brackets of their own, so a pattern also stands for itself.
static bool matchesGlob(const char *Pattern, const char *Name, int Flags = 0) {
  return !std::strcmp(Pattern, Name) || !fnmatch(Pattern, Name, Flags);
}

static void addWithoutBlanks(const char *Words, size_t Length, Text &Out) {
  for (size_t At = 0; At < Length; ++At)
    if (Words[At] != ' ')
      Out.add("%c", Words[At]);
}

/// The length of what starts \p Name: a word, an operator's name, a group in
/// brackets, or else one character.
static size_t tokenLength(const char *Name) {
  size_t Length = 0;
  while (std::isalnum(static_cast<unsigned char>(Name[Length])) ||
         Name[Length] == '_')
    ++Length;
  if (Length == 8 && startsWith(Name, "operator"))
    return Length + (startsWith(Name + Length, "()")
                         ? 2
                         : std::strspn(Name + Length, " <>=!+-*/%&|^~[],"));
  if (Length || !std::strchr("<([{", *Name))
    return std::max<size_t>(Length, 1);

  // Within parentheses, `<` and `>` may be operators.
  int Angles = 0, Others = 0;
  do {
    char Each = Name[Length++];
    Others += !!std::strchr("([{", Each) - !!std::strchr(")]}", Each);
    if (!Others)
      Angles += (Each == '<') - (Each == '>');
  } while (Name[Length] && (Angles > 0 || Others > 0));
  return Length;
}

namespace {
/// A demangled name without its return type, its blanks, and some other parts.
struct ShortName {
  enum Part { Arguments = 1, Parameters = 2, Both = Arguments | Parameters };

  ShortName(const char *Name, int Dropped) {
    Starts.append(0);
    bool IsPastParameters = false;
    for (size_t Length = 0; *Name; Name += Length) {
      Length = tokenLength(Name);
      bool IsOfName = startsWith(Name, "(anonymous namespace)") ||
                      !std::strcmp(Spelling.str(), "decltype");
      if (*Name == '(' && !IsOfName)
        IsPastParameters = true;
      if (startsWith(Name, "::")) {
        Length = 2;
        IsPastParameters = false;
        Starts.append(Spelling.size() + Length);
      } else if (*Name == ' ' && !IsPastParameters) {
        Spelling.truncate(0);
        Starts.clear();
        Starts.append(0);
      }
      int Kind = IsPastParameters ? Parameters : *Name == '<' ? Arguments : 0;
      if (!(Dropped & Kind) && !startsWith(Name, "[abi:"))
        addWithoutBlanks(Name, Length, Spelling);
    }
  }

  const char *bare() const {
    return Spelling.str() + (Starts.empty() ? 0 : Starts.end()[-1]);
  }

  Text Spelling;
  /// Where the name and each of its inner scopes start.
  Array<size_t> Starts;
};
} // namespace

bool host::matchesFunction(const char *Pattern, const char *Name) {
  // The return type of a template's instance is in a report, but `v*` does not
  // mean it.
  ShortName Wanted(Pattern, 0);
  for (int Dropped = 0; Dropped <= ShortName::Both; ++Dropped) {
    ShortName Short(Name, Dropped);
    for (size_t Start : Short.Starts)
      if (matchesGlob(Wanted.Spelling.str(), Short.Spelling.str() + Start))
        return true;
  }
  return false;
}

bool host::matchesBareFunction(const char *Pattern, const char *Name) {
  ShortName Wanted(Pattern, ShortName::Both);
  return *Name &&
         (matchesFunction(Pattern, Name) || !std::strcmp(Wanted.bare(), Name));
}

/// Takes out `.`, `FOLDER/..`, and slashes that are doubled or final.
static void addNormalPath(const char *Path, Text &Out) {
  bool IsAbsolute = *Path == '/';
  for (size_t Length = 0; *(Path += std::strspn(Path, "/")); Path += Length) {
    Length = std::strcspn(Path, "/");
    const char *Last = std::strrchr(Out.str(), '/');
    if (Length == 2 && startsWith(Path, ".."))
      Out.truncate(Last ? Last - Out.str() : 0);
    else if (Length != 1 || *Path != '.')
      Out.add("%s%.*s", IsAbsolute || Out.size() ? "/" : "", int(Length), Path);
  }
}

/// Whether \p Test holds for \p Path, or for what follows one of its slashes.
static bool anyTail(const char *Path, FunctionRef<bool(const char *)> Test) {
  while (!Test(Path)) {
    const char *Slash = std::strchr(Path, '/');
    if (!Slash)
      return false;
    Path = Slash + 1;
  }
  return true;
}

bool host::matchesFile(const char *Pattern, const char *Path) {
  Text Wanted, Rooted;
  addNormalPath(Pattern, Wanted);
  auto Matches = [&](const char *Whole) {
    return anyTail(Whole, [&](const char *Tail) {
      return matchesGlob(Wanted.str(), Tail, FNM_LEADING_DIR);
    });
  };
  if (!*Path || !Wanted.size())
    return false;
  if (*Path == '/') {
    addNormalPath(Path, Rooted);
    return Matches(Rooted.str());
  }

  Text Relative;
  addNormalPath(Path, Relative);
  // With a folder in front, for `*/vendor/*`.
  Rooted.add("./%s", Relative.str());
  if (Matches(Rooted.str() + (*Wanted.str() == '*' ? 0 : 2)))
    return true;
  if (*Pattern != '/')
    return false;
  if (char *OnDisk = realpath(Path, nullptr)) {
    bool IsHere = Matches(OnDisk);
    std::free(OnDisk);
    return IsHere;
  }
  // Every project has an `include` of its own, so the whole path has to be
  // spelt out.
  return anyTail(Wanted.str(), [&](const char *Tail) {
    return !std::strcmp(Tail, Relative.str());
  });
}
