//===- Suppressions.cpp - The faults that the user knows of ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/core/Suppressions.h"
#include "host/core/Patterns.h"
#include "host/core/Text.h"
#include <cerrno>
#include <cinttypes>
#include <cstdio>

using namespace ptxguard;
using namespace ptxguard::host;
using Rule = Suppressions::Rule;

/// A path may name a device that has no end.
static constexpr size_t MaxFileBytes = 16 << 20;
static constexpr char Blanks[] = " \t\f\v";

static constexpr char Kernel[] = "kernel", Function[] = "function",
                      File[] = "file", Refused[] = "refused";

/// Null if \p Word is no type. `fun` and `src` are those of an ignore list.
static const char *typeNamed(const char *Word) {
  if (!strcasecmp(Word, "fun"))
    return Function;
  if (!strcasecmp(Word, "src"))
    return File;
  for (const char *Each : {+Kernel, +Function, +File, +Refused, "out-of-bounds",
                           "misaligned", "use-after-free", "null-pointer",
                           "host-pointer", "race", "stack-overflow"})
    if (!strcasecmp(Word, Each))
      return Each;
  return nullptr;
}

static char *trim(char *Words) {
  Words += std::strspn(Words, Blanks);
  for (size_t End = std::strlen(Words);
       End && std::strchr(Blanks, Words[End - 1]);)
    Words[--End] = 0;
  return Words;
}

/// Takes `:NUMBER` off the end of \p Pattern. Returns 0 if it has none.
static uint32_t takeNumber(char *Pattern) {
  char *Colon = std::strrchr(Pattern, ':');
  if (!Colon || Colon[1 + std::strspn(Colon + 1, "0123456789")])
    return 0;
  uint32_t Number =
      std::min<uint64_t>(std::strtoull(Colon + 1, nullptr, 10), UINT32_MAX);
  if (Number)
    *Colon = 0;
  return Number;
}

static bool hasOpenClass(const char *Pattern) {
  const char *Open = std::strrchr(Pattern, '[');
  return Open && (Open == Pattern || Open[-1] != '\\') &&
         !std::strchr(Open, ']');
}

bool Suppressions::parseLine(char *Line, uint32_t Number, char *Spare,
                             Text &Error) {
  // The name of a lambda has a `#` too, but after no blank.
  for (char *At = Line; (At = std::strchr(At, '#')); ++At)
    if (At == Line || std::strchr(Blanks, At[-1])) {
      *At = 0;
      break;
    }
  Line = trim(Line);
  if (!*Line)
    return true;
  auto Refuse = [&](auto... Parts) {
    Error.add("%s:%u: ", Storage.begin(), Number);
    (Error.add("%s", Parts), ...);
    return false;
  };

  char *Colon = std::strchr(Line, ':');
  if (!Colon || Colon[1] == ':')
    return Refuse("expected TYPE:PATTERN, such as kernel:NAME, function:NAME "
                  "or file:PATH, not '",
                  Line, "'");
  *Colon = 0;
  Rule New{typeNamed(Line = trim(Line)), trim(Colon + 1), "", 0, Number, 0, 0};
  if (!New.Type)
    return Refuse("unknown type '", Line,
                  "'; the types are kernel, function, file, refused, and the "
                  "causes of a fault, such as out-of-bounds");

  // A pattern is always the whole name, so a sanitizer's anchors add nothing.
  size_t Length = std::strlen(New.Written);
  char *Pattern =
      static_cast<char *>(std::memcpy(Spare, New.Written, Length + 1));
  if (Length && Pattern[Length - 1] == '$')
    Pattern[Length - 1] = 0;
  New.Pattern = Pattern += *Pattern == '^';
  New.SourceLine = takeNumber(Pattern);
  // What was taken is the column of a place that is copied from a report.
  if (uint32_t Before = takeNumber(Pattern))
    New.SourceLine = Before;

  bool IsOfName = New.Type == Kernel || New.Type == Function;
  const char *Last = std::strrchr(Pattern, ':');
  if (!*Pattern)
    return Refuse("'", Line, ":' has no pattern");
  if (IsOfName && New.SourceLine)
    return Refuse("only a file has lines, as in file:PATH:LINE, not '",
                  New.Written, "'");
  if (!IsOfName && Last && (Last == Pattern || Last[-1] != ':') &&
      !Last[1 + std::strspn(Last + 1, "0123456789-, ")])
    return Refuse(
        "expected one line number from 1 on after the last colon of '",
        New.Written, "'");
  if (IsOfName && !std::strncmp(Pattern, "_Z", 2))
    return Refuse("'", New.Written,
                  "' is mangled; give the name as a report or c++filt does");
  if (*Pattern == '"' || (*Pattern == '\'' && !std::strstr(Pattern, "lambda")))
    return Refuse("a pattern takes no quotes, even if it has blanks: ",
                  New.Written);
  if (hasOpenClass(Pattern))
    return Refuse("the '[' of '", New.Written, "' has no ']'");
  return Rules.append(New) || Refuse("out of memory");
}

bool Suppressions::parse(const char *Path, const char *Contents, size_t Size,
                         Text &Error) {
  Rules.clear();
  size_t NameBytes = std::strlen(Path) + 1;
  if (!Storage.resize(NameBytes + 2 * (Size + 1))) {
    Error.add("%s: out of memory", Path);
    return false;
  }
  std::copy_n(Path, NameBytes, Storage.begin());
  char *Line = Storage.begin() + NameBytes;
  char *End = std::copy_n(Contents, Size, Line);
  *End = 0;
  if (!std::strncmp(Line, "\xef\xbb\xbf", 3))
    Line += 3;
  for (uint32_t Number = 1; Line < End; ++Number) {
    char *Break = Line + std::strcspn(Line, "\r\n");
    if (!*Break && Break != End) {
      Error.add("%s:%u: this is UTF-16 or binary data; save it as UTF-8", Path,
                Number);
      return false;
    }
    char *Next = Break + (std::strncmp(Break, "\r\n", 2) ? 1 : 2);
    *Break = 0;
    if (!parseLine(Line, Number, Line + Size + 1, Error))
      return false;
    Line = Next;
  }
  return true;
}

bool Suppressions::read(const char *Path, Text &Error) {
  if (!*Path)
    return true;
  Array<char> Contents;
  FILE *Stream = std::fopen(Path, "re");
  int Problem = Stream ? 0 : errno;
  while (!Problem && !std::feof(Stream)) {
    constexpr size_t Step = 64 << 10;
    size_t Before = Contents.size();
    if (Before > MaxFileBytes || !Contents.resize(Before + Step)) {
      Problem = EFBIG;
      break;
    }
    size_t Got = std::fread(&Contents[Before], 1, Step, Stream);
    Problem = std::ferror(Stream) ? errno : 0;
    Contents.erase(Contents.begin() + Before + Got, Contents.end());
  }
  if (Stream)
    std::fclose(Stream);
  if (Problem)
    Error.add("cannot read suppressions '%s': %s", Path,
              std::strerror(Problem));
  return !Problem && parse(Path, Contents.begin(), Contents.size(), Error);
}

static bool isAbout(const Rule &R, const Fault &F, const char *Type) {
  return R.Type == Type || !std::strcmp(R.Type, nameOf(F.cause()));
}

static bool matchesPlace(const Rule &R, const char *Path, uint32_t Line) {
  return (!R.SourceLine || R.SourceLine == Line) &&
         matchesFile(R.Pattern, Path);
}

/// \p Name is that of a kernel, or of the function with the fault.
static bool matchesName(const Rule &R, const Fault &F, const char *Name) {
  return (R.Type == Kernel || isAbout(R, F, Function)) && !R.SourceLine &&
         matchesFunction(R.Pattern, Name);
}

static bool matchesFrames(const Rule &R, const Fault &F,
                          const FaultingAccess &A) {
  const ABI::Frame *Outermost = nullptr;
  for (const ABI::Frame *Each = A.Frames; Each != A.Frames + A.NumFrames;
       ++Each) {
    // It may as well have been the access that the report names.
    if (Each->Role == ABI::FrameRole::Merged)
      continue;
    if (isAbout(R, F, File) && matchesPlace(R, Each->File, Each->Line))
      return true;
    if (!*Each->Function)
      continue;
    // The last is the fault's own function, whose whole name is known.
    if (const ABI::Frame *Inlined = std::exchange(Outermost, Each);
        Inlined && isAbout(R, F, Function) && !R.SourceLine &&
        matchesBareFunction(R.Pattern, Inlined->Function))
      return true;
  }
  return false;
}

Rule *Suppressions::match(const Fault &F) const {
  auto IsNamed = [&](const Rule &R, const char *Name) {
    const char *Other = UsersName ? UsersName(Name) : "";
    return matchesName(R, F, Name) || (*Other && matchesName(R, F, Other));
  };
  for (Rule &Each : Rules)
    if ((!(Each.Type == Kernel && *F.Kernels) && IsNamed(Each, F.Function)) ||
        matchesFrames(Each, F, F) ||
        (F.Rival && matchesFrames(Each, F, *F.Rival)))
      return &Each;

  // A function does not know which kernel called it, so each has to match.
  Rule *First = nullptr;
  for (const char *Rest = F.Kernels; *Rest;) {
    size_t Length = std::strcspn(Rest, "\n");
    Text Name;
    Name.add("%.*s", int(Length), Rest);
    Rest += Length + !!Rest[Length];
    Rule *Found = std::find_if(Rules.begin(), Rules.end(), [&](const Rule &R) {
      return IsNamed(R, Name.str());
    });
    if (Found == Rules.end())
      return nullptr;
    First = First ? std::min(First, Found) : Found;
  }
  return First;
}

void Suppressions::count(Rule &Matched, uint64_t Threads) {
  __atomic_fetch_add(&Matched.Threads, Threads, __ATOMIC_RELAXED);
}

void Suppressions::noteFirst(Rule &Matched, const Fault &F) {
  count(Matched, 1);
  if (!F.Recovers && !F.Rival)
    HasStoppedThread = true;
  if (!F.CanStopAlone)
    Fatal = &Matched;
}

bool Suppressions::takeRefusal(const char *Path, uint32_t Line) {
  for (Rule &Each : Rules)
    if ((Each.Type == File || Each.Type == Refused) &&
        matchesPlace(Each, *Path ? Path : "?", Line)) {
      __atomic_fetch_add(&Each.Calls, 1, __ATOMIC_RELAXED);
      return true;
    }
  return false;
}

bool Suppressions::takeLostContext(Text &Message) {
  const Rule *Matched = Fatal ? Fatal.exchange(nullptr) : nullptr;
  if (Matched)
    Message.add(
        "a fault that %s:%s (%s:%u) suppresses has cost the CUDA context, "
        "since the threads of its kernel wait for each other and all were "
        "stopped; build that code with the option recover, or leave it out "
        "with ignorelist=FILE",
        Matched->Type, Matched->Written, Storage.begin(), Matched->Line);
  return Matched;
}

static void describeCount(const Rule &R, const char *Path, bool AsJSON,
                          Text &Out) {
  Text Whole;
  Whole.add("%s:%s", R.Type, R.Written);
  if (AsJSON) {
    Out.add("{\"version\":1,\"event\":\"suppressed\",\"suppression\":");
    Out.addQuoted(Whole.str());
    Out.add(",\"file\":");
    Out.addQuoted(Path);
    Out.add(",\"line\":%u,\"count\":%" PRIu64 ",\"calls\":%" PRIu64 "}\n",
            R.Line, R.Threads + R.Calls, R.Calls);
    return;
  }
  Out.add("ptxguard: suppressed: ");
  if (R.Threads)
    Out.add("%" PRIu64 " fault%s ", R.Threads, R.Threads == 1 ? "" : "s");
  if (R.Calls)
    Out.add("%s%" PRIu64 " refused call%s ", R.Threads ? "and " : "", R.Calls,
            R.Calls == 1 ? "" : "s");
  Out.add("%sby %s (%s:%u)\n", R.Threads || R.Calls ? "" : "nothing ",
          Whole.str(), Path, R.Line);
}

void Suppressions::summarize(const RuntimeOptions &Options,
                             FunctionRef<void(Text &)> Emit) const {
  for (const Rule &Each : Rules) {
    Rule Now{Each.Type,
             Each.Written,
             Each.Pattern,
             Each.SourceLine,
             Each.Line,
             __atomic_load_n(&Each.Threads, __ATOMIC_RELAXED),
             __atomic_load_n(&Each.Calls, __ATOMIC_RELAXED)};
    if (!(Now.Threads || Now.Calls ? Options.PrintSuppressions
                                   : Options.PrintUnusedSuppressions))
      continue;
    Text Line;
    describeCount(Now, Storage.begin(), Options.JSON, Line);
    Emit(Line);
  }
  if (!HasStoppedThread || !Options.PrintSuppressions)
    return;
  Text Line;
  Line.addEvent("note",
                "a suppressed fault still stopped its thread, so results may "
                "be missing; build with the option recover to have the thread "
                "go on, or with ignorelist=FILE to let the access happen",
                Options.JSON);
  Emit(Line);
}
