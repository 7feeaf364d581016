//===- Severities.cpp - What stops a build --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A build that is clean under nvcc and g++ has never met the warnings that only
// clang has, and its host compiler has never seen a device function. -Werror
// must not make errors of those. clang also refuses a few things that nvcc only
// warns of, and recovers from them as nvcc does. For some others, a note gives
// the way round.
//
//===----------------------------------------------------------------------===//

#include "Dialect/Dialect.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/Basic/DiagnosticSema.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Sema/Sema.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"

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

/// How to rewrite what nvcc takes and clang cannot be made to.
static StringRef adviceOn(const Diagnostic &Info) {
  switch (Info.getID()) {
  case diag::err_asm_invalid_input_constraint:
    return Info.getArgKind(0) == DiagnosticsEngine::ak_std_string &&
                   Info.getArgStdStr(0) == "C"
               ? "clang has no constraint \"C\"; write the text into the asm, "
                 "with a macro or with one asm for each choice"
               : "";
  case diag::err_cuda_extern_shared:
    return "nvcc takes this for a static variable; remove 'extern' for that, "
           "or make it an array without a size for dynamic shared memory";
  case diag::err_ref_bad_target:
    if (Info.getRawArg(0) == unsigned(CUDAFunctionTarget::Global))
      return "to launch a kernel from device code takes clang 22 and -rdc=true";
    return "where nvcc only warns of this, its code is wrong if it runs; put "
           "the use under '#ifdef __CUDA_ARCH__' or '#ifndef __CUDA_ARCH__'";
  case diag::err_bound_member_function:
  case diag::err_ovl_unresolvable:
    return "if this names a member template of a dependent type, write "
           "'template' before its name; nvcc lets that be left out";
  case diag::err_variable_object_no_init:
    return "clang takes only '= {}' for an array of variable length";
  default:
    return "";
  }
}

static bool isDeviceOnly(const Decl &D) {
  const auto *Host = D.getAttr<CUDAHostAttr>();
  const auto *Device = D.getAttr<CUDADeviceAttr>();
  return D.hasAttr<CUDAGlobalAttr>() || D.hasAttr<CUDAConstantAttr>() ||
         (Device && !Device->isImplicit() && (!Host || Host->isImplicit()));
}

/// Whether a declaration for the device in \p Scope spans \p Place.
static bool hasDeviceCodeAt(const DeclContext &Scope, SourceLocation Place,
                            const SourceManager &Sources) {
  auto [File, Offset] = Sources.getDecomposedExpansionLoc(Place);
  for (const Decl *Member : Scope.decls()) {
    if (const auto *Template = dyn_cast<TemplateDecl>(Member);
        Template && Template->getTemplatedDecl())
      Member = Template->getTemplatedDecl();
    CharSourceRange Span = Sources.getExpansionRange(Member->getSourceRange());
    unsigned Begin = 0, End = 0;
    if (Span.isInvalid() ||
        !Sources.isInFileID(Span.getBegin(), File, &Begin) ||
        !Sources.isInFileID(Span.getEnd(), File, &End) || Offset < Begin ||
        Offset > End)
      continue;
    const auto *Inner = dyn_cast<DeclContext>(Member);
    if (isDeviceOnly(*Member) ||
        (Inner && hasDeviceCodeAt(*Inner, Place, Sources)))
      return true;
  }
  return false;
}

namespace {
class SeverityFilter : public DiagnosticConsumer {
public:
  SeverityFilter(CompilerInstance &CI, std::string Journal);

private:
  void EndSourceFile() override { Next->EndSourceFile(); }
  void finish() override { Next->finish(); }
  void HandleDiagnostic(DiagnosticsEngine::Level Level,
                        const Diagnostic &Info) override;
  bool concernsDeviceCode(const Diagnostic &Info) const;
  bool isToleratedByNVCC(const Diagnostic &Info) const;
  bool isRepeat(const Diagnostic &Info) const;
  DiagnosticsEngine::Level levelOf(DiagnosticsEngine::Level Given,
                                   const Diagnostic &Info) const;

  CompilerInstance &CI;
  DiagnosticsEngine &Engine;
  DiagnosticConsumer *Next;
  std::unique_ptr<DiagnosticConsumer> Owned;
  /// Those that the command line asks for by name.
  llvm::DenseSet<diag::kind> Named;
  /// A file that lists the warnings of all runs on this source, or empty.
  std::string Journal;
  llvm::StringSet<> GivenEarlier;
  bool DropsNotes = false;
};
} // namespace

SeverityFilter::SeverityFilter(CompilerInstance &CI, std::string Journal)
    : CI(CI), Engine(CI.getDiagnostics()), Next(Engine.getClient()),
      Owned(Engine.takeClient()), Journal(std::move(Journal)) {
  if (auto Earlier = llvm::MemoryBuffer::getFile(this->Journal))
    for (StringRef Entry : llvm::split((*Earlier)->getBuffer(), '\0'))
      GivenEarlier.insert(Entry);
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
  // The back end's come through the front end's IDs, when the AST is freed.
  if (!CI.hasSema() || (Info.getID() >= diag::DIAG_START_FRONTEND &&
                        Info.getID() < diag::DIAG_START_SERIALIZATION))
    return false;
  // Some warnings come after the function's end, and some after the file's.
  const Sema &S = CI.getSema();
  if (S.inTemplateInstantiation())
    if (const Decl *Instance = S.CodeSynthesisContexts.back().Entity;
        Instance && isDeviceOnly(*Instance))
      return true;
  for (const DeclContext *Scope = S.CurContext; Scope;
       Scope = Scope->getLexicalParent())
    if (isDeviceOnly(*cast<Decl>(Scope)))
      return true;
  return S.CurContext && Info.getLocation().isValid() &&
         hasDeviceCodeAt(*S.CurContext, Info.getLocation(), S.SourceMgr);
}

bool SeverityFilter::isToleratedByNVCC(const Diagnostic &Info) const {
  switch (Info.getID()) {
  // A misplaced, repeated or negative `#pragma unroll` is ignored.
  case diag::err_pragma_loop_precedes_nonloop:
  case diag::err_pragma_loop_compatibility:
  case diag::err_requires_positive_value:
  // So is the name of a class before a member that it declares.
  case diag::err_member_extra_qualification:
    return true;
  // A case may skip the initialiser of a variable that needs no clean-up.
  case diag::err_switch_into_protected_scope: {
    const Sema &S = CI.getSema();
    return concernsDeviceCode(Info) &&
           llvm::none_of(S.CurContext->decls(), [&](const Decl *Local) {
             const auto *Variable = dyn_cast<VarDecl>(Local);
             return Variable && Variable->needsDestruction(S.Context);
           });
  }
  default:
    return false;
  }
}

DiagnosticsEngine::Level SeverityFilter::levelOf(DiagnosticsEngine::Level Given,
                                                 const Diagnostic &Info) const {
  if (Given == DiagnosticsEngine::Note)
    return DropsNotes ? DiagnosticsEngine::Ignored : Given;
  // nvcc_language.h has no place to close its pragma.
  if (Info.getID() == diag::err_pragma_attribute_no_pop_eof &&
      Info.getSourceManager().isInSystemHeader(Info.getLocation()))
    return DiagnosticsEngine::Ignored;
  // A function may declare a variable `__device__ __shared__`.
  if (Info.getID() == diag::err_cuda_nonstatic_constdev)
    return DiagnosticsEngine::Ignored;
  if (isToleratedByNVCC(Info))
    return Engine.getIgnoreAllWarnings() ? DiagnosticsEngine::Ignored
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

/// Whether an earlier run gave this warning. If not, later ones are told.
bool SeverityFilter::isRepeat(const Diagnostic &Info) const {
  if (Journal.empty() || Info.getLocation().isInvalid())
    return false;
  const SourceManager &Sources = Info.getSourceManager();
  SmallString<128> Entry(
      Sources.getFileLoc(Info.getLocation()).printToString(Sources));
  Info.FormatDiagnostic(Entry);
  if (GivenEarlier.contains(Entry))
    return true;
  // If this fails, the warning is merely given twice.
  std::error_code Problem;
  llvm::raw_fd_ostream File(Journal, Problem, llvm::sys::fs::OF_Append);
  if (!Problem) {
    (File << Entry << '\0').flush();
    File.clear_error();
  }
  return false;
}

void SeverityFilter::HandleDiagnostic(DiagnosticsEngine::Level Given,
                                      const Diagnostic &Info) {
  DiagnosticsEngine::Level Level = levelOf(Given, Info);
  DropsNotes = Level == DiagnosticsEngine::Ignored ||
               (Level == DiagnosticsEngine::Warning && isRepeat(Info));
  if (!DropsNotes) {
    DiagnosticConsumer::HandleDiagnostic(Level, Info);
    Next->HandleDiagnostic(Level, Info);
  }
  if (StringRef Advice = adviceOn(Info); !Advice.empty())
    Engine.Report(Info.getLocation(),
                  Engine.getCustomDiagID(DiagnosticsEngine::Note, "%0"))
        << Advice;
  // The engine has counted an error already, and would generate no code.
  if (Given >= DiagnosticsEngine::Error && !NumErrors)
    Engine.Reset(/*soft=*/true);
}

void dialect::adjustSeverities(CompilerInstance &CI, std::string Journal) {
  CI.getDiagnostics().setClient(new SeverityFilter(CI, std::move(Journal)));
}
