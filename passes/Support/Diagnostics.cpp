//===- Diagnostics.cpp - Issuing warnings ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// clang prints a back-end diagnostic as `FILE:LINE:COL: warning:` with a caret
// only for a few of LLVM's kinds. DiagnosticInfoUnsupported does so for
// warnings and errors, and DiagnosticInfoSrcMgr for notes.
//
//===----------------------------------------------------------------------===//

#include "Support/Diagnostics.h"
#include "Support/IgnoreList.h"
#include "Support/Markers.h"
#include "Support/SourcePlace.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;
using namespace ptxguard;

StringRef ptxguard::warningName(Warning Id) {
  static constexpr StringRef Names[] = {
#define PTXGUARD_WARNING(Id, Name, Help) Name,
#include "ptxguard/Options.def"
  };
  return Names[static_cast<unsigned>(Id)];
}

namespace {
/// Prints, where no front end takes over, without the function's IR type.
class LocatedWarning : public DiagnosticInfoUnsupported {
public:
  using DiagnosticInfoUnsupported::DiagnosticInfoUnsupported;

  void print(DiagnosticPrinter &Printer) const override {
    if (isLocationAvailable())
      Printer << getLocationStr() << ": ";
    else
      Printer << "in " << displayName(getFunction()) << ": ";
    Printer << getMessage();
  }
};
} // namespace

static std::string tagged(StringRef Message, StringRef Name) {
  return (Name.empty() ? Message : Message + " [ptxguard-" + Name + "]").str();
}

static void emitNote(Module &M, Diagnostic::Note Note) {
  Note.Message = tagged(Note.Message, Note.Name);
  const SourceLocation &Where = Note.Location;
  if (!Where.Line)
    return M.getContext().diagnose(
        DiagnosticInfoGeneric(Note.Message, DS_Note));

  // A pipe or a device may have no end.
  std::string Path = pathOnDisk(Where);
  if (auto File = sys::fs::is_regular_file(Path)
                      ? MemoryBuffer::getFile(Path)
                      : std::make_error_code(std::errc::invalid_argument)) {
    SourceMgr Sources;
    unsigned Buffer = Sources.AddNewSourceBuffer(
        MemoryBuffer::getMemBuffer((*File)->getBuffer(), Where.File), SMLoc());
    SMLoc Loc = Sources.FindLocForLineAndColumn(Buffer, Where.Line,
                                                std::max(Where.Column, 1U));
    if (Loc.isValid()) {
      SMDiagnostic Quoted =
          Sources.GetMessage(Loc, SourceMgr::DK_Note, Note.Message);
      return M.getContext().diagnose(
          DiagnosticInfoSrcMgr(Quoted, M.getName(), /*InlineAsmDiag=*/false));
    }
  }
  M.getContext().diagnose(
      DiagnosticInfoGeneric(Where.str() + ": " + Note.Message, DS_Note));
}

std::string Diagnostics::nameOf(const GlobalValue &Symbol) const {
  return Opts.Language.nameOf(displayName(Symbol));
}

void Diagnostics::warn(Warning Id, const Function *F, const DILocation *Loc,
                       const Twine &Message, ArrayRef<Note> Notes) {
  if (!(F && isTwin(*F)) && !isIgnoredWarning(Opts.Ignored, Id, M, F, Loc))
    issue(Id, Opts.severityOf(Id), F, Loc, Message, Notes);
}

void Diagnostics::fail(Warning Id, const Function *F, const DILocation *Loc,
                       const Twine &Message) {
  issue(Id, Severity::Error, F, Loc, Message, {});
}

void Diagnostics::issue(Warning Id, Severity Given, const Function *F,
                        const DILocation *Loc, const Twine &Message,
                        ArrayRef<Note> Notes) {
  Loc = userPlace(Loc);
  Diagnostic D{
      Id, Given, toSourceLocation(Loc), F ? nameOf(*F) : "", Message.str(), {}};
  std::string Place = D.Location.Line ? D.Location.str() : D.Function;
  if (D.Level == Severity::Off || !Issued.insert(Place + D.Message).second)
    return;
  for (const Note &N : Notes)
    D.Notes.push_back({toSourceLocation(userPlace(N.Loc)), N.Message, N.Name});
  if (Opts.OnDiagnostic)
    return Opts.OnDiagnostic(D);

  std::string Text = tagged(D.Message, warningName(Id));
  DiagnosticSeverity Level = D.Level == Severity::Error ? DS_Error : DS_Warning;
  if (F)
    M.getContext().diagnose(LocatedWarning(
        *F, Text, D.Location.Line ? DebugLoc(Loc) : DebugLoc(), Level));
  else
    M.getContext().diagnose(DiagnosticInfoGeneric(Text, Level));
  for (const Diagnostic::Note &N : D.Notes)
    emitNote(M, N);
}
