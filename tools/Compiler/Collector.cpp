//===- Collector.cpp - Diagnostics as messages ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/Collector.h"
#include "Support/SourcePlace.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/LLVMContext.h"

using namespace llvm;
using namespace ptxguard;

static Message messageAt(const SourceLocation &Where, Message::Kind Level,
                         StringRef Text) {
  Message M = Message::error(Where.File, Text);
  M.Level = Level;
  M.Directory = Where.Directory;
  M.Line = Where.Line;
  M.Column = Where.Column;
  return M;
}

Message ptxguard::toMessage(const Diagnostic &D) {
  Message M =
      messageAt(D.Location,
                D.Level == Severity::Error ? Message::Error : Message::Warning,
                D.Message);
  M.Name = warningName(D.Id);
  M.Function = D.Function;
  for (const Diagnostic::Note &Note : D.Notes) {
    M.Notes.push_back(messageAt(Note.Location, Message::Note, Note.Message));
    M.Notes.back().Name = Note.Name;
  }
  return M;
}

static Message convert(const DiagnosticInfoWithLocationBase &Info,
                       StringRef Text) {
  SourceLocation Where;
  if (Info.isLocationAvailable()) {
    StringRef File;
    Info.getLocation(File, Where.Line, Where.Column);
    Where.File = File;
    std::string Absolute = Info.getAbsolutePath();
    if (StringRef Directory = Absolute; Directory.consume_back(File))
      Where.Directory = Directory;
  }
  Message M = messageAt(Where, Message::Error, Text);
  M.Function = displayName(Info.getFunction());
  return M;
}

static Message convert(const DiagnosticInfo &Info) {
  Message M;
  if (const auto *Remark = dyn_cast<DiagnosticInfoIROptimization>(&Info)) {
    M = convert(*Remark, Remark->getMsg());
    M.Symbol = Remark->getFunction().getName();
    if (StringRef Pass = Remark->getPassName(); Pass.consume_front("ptxguard-"))
      M.Name = (Pass + "/" + Remark->getRemarkName()).str();
    for (const auto &Argument : Remark->getArgs())
      if (Argument.Key != "String")
        M.Arguments.emplace_back(Argument.Key, Argument.Val);
  } else if (const auto *Refusal = dyn_cast<DiagnosticInfoUnsupported>(&Info)) {
    M = convert(*Refusal, Refusal->getMessage().str());
  } else {
    raw_string_ostream OS(M.Text);
    DiagnosticPrinterRawOStream Printer(OS);
    Info.print(Printer);
  }
  M.Level = Info.getSeverity() == DS_Error     ? Message::Error
            : Info.getSeverity() == DS_Warning ? Message::Warning
                                               : Message::Remark;
  return M;
}

namespace {
struct Collector : DiagnosticHandler {
  Collector(std::vector<Message> &Messages, bool Remarks)
      : Messages(Messages), Remarks(Remarks) {}

  bool isAnyRemarkEnabled() const override { return Remarks; }
  bool isAnalysisRemarkEnabled(StringRef Pass) const override {
    return Remarks && Pass.starts_with("ptxguard");
  }
  bool isMissedOptRemarkEnabled(StringRef Pass) const override {
    return isAnalysisRemarkEnabled(Pass);
  }
  bool isPassedOptRemarkEnabled(StringRef Pass) const override {
    return isAnalysisRemarkEnabled(Pass);
  }

  bool handleDiagnostics(const DiagnosticInfo &Info) override {
    const auto *Remark = dyn_cast<DiagnosticInfoOptimizationBase>(&Info);
    if (!Remark || isAnalysisRemarkEnabled(Remark->getPassName()))
      Messages.push_back(convert(Info));
    return true;
  }

  std::vector<Message> &Messages;
  bool Remarks;
};
} // namespace

void ptxguard::collectMessages(LLVMContext &Context, bool Remarks,
                               std::vector<Message> &Messages) {
  Context.setDiagnosticHandler(std::make_unique<Collector>(Messages, Remarks));
}
