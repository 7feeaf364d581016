//===- Severities.cpp - What stops a build --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A build that is clean under nvcc and g++ has never met the warnings that only
// clang has, and its host compiler has never seen a device function. -Werror
// must not make errors of those. clang also refuses a few things that nvcc only
// warns of, and recovers from them as nvcc does.
//
//===----------------------------------------------------------------------===//

#include "Dialect/Dialect.h"
#include "clang/AST/Attr.h"
#include "clang/Basic/DiagnosticSema.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Sema/Sema.h"
#include "llvm/ADT/StringSet.h"

using namespace clang;
using namespace ptxguard;

/// The warnings that g++ gives too, under much the same conditions, by default
/// or with -Wall and -Wextra.
static constexpr StringRef CommonWarnings[] = {"#warnings",
                                               "array-bounds",
                                               "comment",
                                               "deprecated-declarations",
                                               "division-by-zero",
                                               "format",
                                               "format-extra-args",
                                               "format-insufficient-args",
                                               "infinite-recursion",
                                               "macro-redefined",
                                               "misleading-indentation",
                                               "parentheses",
                                               "reorder-ctor",
                                               "return-stack-address",
                                               "return-type",
                                               "shift-count-overflow",
                                               "sign-compare",
                                               "switch",
                                               "uninitialized",
                                               "unused-but-set-variable",
                                               "unused-function",
                                               "unused-label",
                                               "unused-parameter",
                                               "unused-result",
                                               "unused-variable"};

/// nvcc ignores a misplaced, repeated or negative `#pragma unroll`.
static bool isOnlyWarningOfNVCC(const Diagnostic &Info) {
  switch (Info.getID()) {
  case diag::err_pragma_loop_precedes_nonloop:
  case diag::err_pragma_loop_compatibility:
  case diag::err_requires_positive_value:
    return true;
  default:
    return false;
  }
}

static bool isDeviceOnly(const Decl &D) {
  return D.hasAttr<CUDAGlobalAttr>() ||
         (D.hasAttr<CUDADeviceAttr>() && !D.hasAttr<CUDAHostAttr>());
}

namespace {
class SeverityFilter : public DiagnosticConsumer {
public:
  explicit SeverityFilter(CompilerInstance &CI);

private:
  void EndSourceFile() override { Next->EndSourceFile(); }
  void finish() override { Next->finish(); }
  void HandleDiagnostic(DiagnosticsEngine::Level Level,
                        const Diagnostic &Info) override;
  bool concernsDeviceCode(const Diagnostic &Info) const;
  DiagnosticsEngine::Level levelOf(DiagnosticsEngine::Level Given,
                                   const Diagnostic &Info) const;

  CompilerInstance &CI;
  DiagnosticsEngine &Engine;
  DiagnosticConsumer *Next;
  std::unique_ptr<DiagnosticConsumer> Owned;
  /// Those that the command line asks for by name.
  llvm::DenseSet<diag::kind> Named;
  bool DropsNotes = false;
};
} // namespace

SeverityFilter::SeverityFilter(CompilerInstance &CI)
    : CI(CI), Engine(CI.getDiagnostics()), Next(Engine.getClient()),
      Owned(Engine.takeClient()) {
  NumWarnings = Next->getNumWarnings();
  NumErrors = Next->getNumErrors();
  for (StringRef Group : CI.getDiagnosticOpts().Warnings) {
    // Most groups hold more than g++'s warning of the same name.
    bool WholeGroup = Group.consume_front("error=");
    SmallVector<diag::kind> Members;
    DiagnosticIDs &IDs = *Engine.getDiagnosticIDs();
    IDs.getDiagnosticsInGroup(diag::Flavor::WarningOrError, Group, Members);
    for (diag::kind ID : Members)
      if (WholeGroup || IDs.getWarningOptionForDiag(ID) == Group)
        Named.insert(ID);
  }
}

bool SeverityFilter::concernsDeviceCode(const Diagnostic &Info) const {
  if (!CI.hasSema())
    return false;
  for (const DeclContext *Scope = CI.getSema().CurContext; Scope;
       Scope = Scope->getLexicalParent())
    if (const auto *Function = dyn_cast<FunctionDecl>(Scope);
        Function && isDeviceOnly(*Function))
      return true;
  // What is unused is found at the end of the file, and named in the message.
  for (unsigned Index = 0; Index < Info.getNumArgs(); ++Index)
    if (Info.getID() != diag::warn_deprecated &&
        Info.getArgKind(Index) == DiagnosticsEngine::ak_nameddecl)
      // NOLINTNEXTLINE(performance-no-int-to-ptr): clang stores it so.
      return isDeviceOnly(
          *reinterpret_cast<NamedDecl *>(Info.getRawArg(Index)));
  return false;
}

DiagnosticsEngine::Level SeverityFilter::levelOf(DiagnosticsEngine::Level Given,
                                                 const Diagnostic &Info) const {
  if (Given == DiagnosticsEngine::Note)
    return DropsNotes ? DiagnosticsEngine::Ignored : Given;
  if (isOnlyWarningOfNVCC(Info))
    return Engine.getIgnoreAllWarnings() || !CI.getLangOpts().CUDAIsDevice
               ? DiagnosticsEngine::Ignored
               : DiagnosticsEngine::Warning;
  DiagnosticIDs &IDs = *Engine.getDiagnosticIDs();
  if (Given == DiagnosticsEngine::Remark ||
      !IDs.isWarningOrExtension(Info.getID()) ||
      IDs.isDefaultMappingAsError(Info.getID()))
    return Given;

  // The run for the device gives the warnings of device code.
  const LangOptions &Language = CI.getLangOpts();
  if (Language.CUDA && !Language.CUDAIsDevice && concernsDeviceCode(Info))
    return DiagnosticsEngine::Ignored;
  return Named.contains(Info.getID()) ||
                 llvm::is_contained(CommonWarnings,
                                    IDs.getWarningOptionForDiag(Info.getID()))
             ? Given
             : DiagnosticsEngine::Warning;
}

void SeverityFilter::HandleDiagnostic(DiagnosticsEngine::Level Given,
                                      const Diagnostic &Info) {
  DiagnosticsEngine::Level Level = levelOf(Given, Info);
  DropsNotes = Level == DiagnosticsEngine::Ignored;
  if (!DropsNotes) {
    DiagnosticConsumer::HandleDiagnostic(Level, Info);
    Next->HandleDiagnostic(Level, Info);
  }
  // The engine has counted an error already, and would generate no code.
  if (Given >= DiagnosticsEngine::Error && !NumErrors)
    Engine.Reset(/*soft=*/true);
}

void dialect::adjustSeverities(CompilerInstance &CI) {
  CI.getDiagnostics().setClient(new SeverityFilter(CI));
}
