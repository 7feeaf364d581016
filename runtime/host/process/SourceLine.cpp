//===- SourceLine.cpp - Quoting the line of a fault -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "host/process/SourceLine.h"
#include "host/core/Standard.h"
#include "host/core/Text.h"
#include <clocale>
#include <cstdio>
#include <cwchar>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace ptxguard;
using namespace ptxguard::host;

/// Of a longer line, this many columns around the caret are shown.
static constexpr int MaxWidth = 100;

/// When the newest part of the program was linked.
static time_t timeOfBuild() {
  time_t Newest = 0;
  dl_iterate_phdr(
      [](dl_phdr_info *Object, size_t, void *Time) {
        auto &Newest = *static_cast<time_t *>(Time);
        if (struct stat Status = {};
            !stat(*Object->dlpi_name ? Object->dlpi_name : "/proc/self/exe",
                  &Status))
          Newest = std::max(Newest, Status.st_mtime);
        return 0;
      },
      &Newest);
  return Newest;
}

/// clang records an absolute path from the folder that it shares with the
/// build's, which is mostly one of those above the program.
static int openSource(const char *Path) {
  // Opening a pipe must not wait.
  constexpr int Flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  int File = open(Path, Flags);
  if (File >= 0 || *Path == '/')
    return File;
  char *Folder = realpath("/proc/self/exe", nullptr);
  for (char *Slash = nullptr;
       File < 0 && Folder && (Slash = std::strrchr(Folder, '/'));) {
    *Slash = 0;
    Text Whole;
    Whole.add("%s/%s", Folder, Path);
    File = open(Whole.str(), Flags);
  }
  std::free(Folder);
  return File;
}

static bool readLine(const char *Path, uint32_t Wanted, Array<char> &Out) {
  int File = openSource(Path);
  if (File < 0)
    return false;
  struct stat Status = {};
  FILE *Stream = !fstat(File, &Status) && S_ISREG(Status.st_mode) &&
                         Status.st_mtime <= timeOfBuild()
                     ? fdopen(File, "r")
                     : nullptr;
  if (!Stream) {
    close(File);
    return false;
  }
  uint32_t Line = 1;
  for (int Each = 0, Last = 0;
       Line <= Wanted && (Each = getc_unlocked(Stream)) != EOF; Last = Each)
    if (Each == '\r' || Each == '\n')
      Line += Each == '\r' || Last != '\r';
    else if (Line == Wanted)
      Out.append(char(Each));
  std::fclose(Stream);
  return !Out.empty();
}

namespace {
/// One character of the line, as a terminal is to show it.
struct Glyph {
  size_t Bytes = 1;
  int Width = 0;
  char Shown[12] = "";

  /// \p At is the number of columns before it.
  Glyph(const char *Rest, size_t Left, int At) {
    mbstate_t State{};
    wchar_t Code = 0;
    size_t Length = std::mbrtowc(&Code, Rest, Left, &State);
    if (*Rest == '\t') {
      Width = std::snprintf(Shown, sizeof Shown, "%*s", 8 - At % 8, "");
    } else if (Length > Left) {
      Width = std::snprintf(Shown, sizeof Shown, "<%02X>", *Rest & 0xff);
    } else {
      Bytes = std::max<size_t>(Length, 1);
      bool TurnsText = (Code >= 0x202a && Code <= 0x202e) ||
                       (Code >= 0x2066 && Code <= 0x2069);
      if (Width = wcwidth(Code); Width < 0 || !Code || TurnsText)
        Width = std::snprintf(Shown, sizeof Shown, "<U+%04X>", unsigned(Code));
      else
        std::memcpy(Shown, Rest, Bytes);
    }
  }
};
} // namespace

static void addQuote(const Array<char> &Source, size_t First, uint32_t Line,
                     uint32_t Column, Text &Out) {
  auto ForEachGlyph = [&](auto Visit) {
    int At = 0;
    for (size_t Byte = First; Byte < Source.size();) {
      Glyph Each(&Source[Byte], Source.size() - Byte, At);
      Visit(Each, Byte, At);
      Byte += Each.Bytes;
      At += Each.Width;
    }
    return At;
  };
  int Caret = 0;
  int Width = ForEachGlyph([&](const Glyph &, size_t Byte, int At) {
    if (Byte < Column)
      Caret = At;
  });

  int Begin = std::max(std::min(Caret - MaxWidth / 2, Width - MaxWidth), 0);
  const char *Cut = Begin ? "..." : "";
  int Indent = int(std::strlen(Cut));
  size_t Before = Out.size();
  Out.add("%5u", Line);
  int Margin = int(Out.size() - Before);
  Out.add(" | %s", Cut);
  ForEachGlyph([&](const Glyph &Each, size_t, int At) {
    if (At < Begin || At >= Begin + MaxWidth)
      return;
    Out.add("%s", Each.Shown);
    Indent += At < Caret ? Each.Width : 0;
  });
  Out.add("%s\n", Width > Begin + MaxWidth ? "..." : "");
  if (Column)
    Out.add("%*s | %*s^\n", Margin, "", Indent, "");
}

void host::quoteSourceLine(const char *Path, uint32_t Line, uint32_t Column,
                           Text &Out) {
  Array<char> Source;
  // No access starts at a blank.
  if (!readLine(Path, Line, Source) || Column > Source.size() ||
      (Column && (Source[Column - 1] == ' ' || Source[Column - 1] == '\t')))
    return;
  bool HasMark = Line == 1 && Source.size() >= 3 &&
                 !std::memcmp(Source.begin(), "\xef\xbb\xbf", 3);
  // Source is UTF-8 whatever the program's locale is.
  locale_t UTF8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t Own = uselocale(UTF8);
  addQuote(Source, HasMark ? 3 : 0, Line, Column, Out);
  uselocale(Own);
  if (UTF8)
    freelocale(UTF8);
}
