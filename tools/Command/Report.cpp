//===- Report.cpp - Messages for people and for programs ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Command/Report.h"
#include "Toolchain/Files.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/LineIterator.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;
using namespace ptxguard;

/// A longer line was generated, and quoting it would bury the message.
static constexpr size_t MaxQuotedLine = 400;

std::string ptxguard::canonicalPath(StringRef Path) {
  SmallString<128> Result;
  if (sys::fs::real_path(Path, Result)) {
    Result = absolutePath(Path);
    sys::path::remove_dots(Result, /*remove_dot_dot=*/true);
  }
  return std::string(Result);
}

std::string ptxguard::sourceLine(const Message &M) {
  if (!M.Line || !sys::fs::is_regular_file(M.path()))
    return "";
  auto File = expectedToOptional(readFile(M.path()));
  if (!File)
    return "";
  for (line_iterator Line(**File, /*SkipBlanks=*/false); !Line.is_at_end();
       ++Line)
    if (Line.line_number() == M.Line)
      return Line->str();
  return "";
}

void ptxguard::printText(raw_ostream &OS, const Message &M) {
  static constexpr SourceMgr::DiagKind Kinds[] = {
      SourceMgr::DK_Error, SourceMgr::DK_Warning, SourceMgr::DK_Note,
      SourceMgr::DK_Remark};
  std::string Line = sourceLine(M);
  if (Line.empty() || Line.size() > MaxQuotedLine) {
    SMDiagnostic(M.place(), Kinds[M.Level], M.taggedText())
        .print(M.File.empty() ? "ptxguard" : nullptr, OS);
  } else {
    int Column = std::clamp<size_t>(M.Column, 1, Line.size() + 1) - 1;
    SMDiagnostic(SourceMgr(), SMLoc(), M.File, M.Line, Column, Kinds[M.Level],
                 M.taggedText(), Line, {})
        .print(nullptr, OS);
  }
  for (const Message &Note : M.Notes)
    printText(OS, Note);
}

int ptxguard::reportError(Error E, int Status) {
  printText(errs(), toMessage(std::move(E)));
  return Status;
}

json::Value ptxguard::jsonText(StringRef Text) {
  return json::isUTF8(Text) ? Text.str() : json::fixUTF8(Text);
}

json::Value ptxguard::toJSON(const Message &M) {
  json::Object Result{{"severity", M.levelName()},
                      {"message", jsonText(M.Text)},
                      {"file", jsonText(M.path())},
                      {"line", M.Line},
                      {"column", M.Column}};
  if (M.Level == Message::Note)
    return Result;
  Result["name"] = M.Name;
  Result["function"] = jsonText(M.Function);
  Result["notes"] = M.Notes;
  return Result;
}

json::Value ptxguard::toJSON(const Finding &F) {
  json::Value Result = toJSON(F.Said);
  if (F.IsKnown)
    (*Result.getAsObject())["baseline"] = *F.IsKnown ? "unchanged" : "new";
  return Result;
}
