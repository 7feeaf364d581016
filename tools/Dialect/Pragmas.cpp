//===- Pragmas.cpp - The pragmas of nvcc ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Dialect/Dialect.h"
#include "clang/Lex/Preprocessor.h"

using namespace clang;
using namespace ptxguard;

/// These steer the diagnostics of nvcc's front end, which does not run.
static constexpr StringRef DiagnosticPragmas[] = {
    "diag_default",       "diag_error",      "diag_once",
    "diag_remark",        "diag_suppress",   "diag_warning",
    "hd_warning_disable", "nv_diag_default", "nv_diag_error",
    "nv_diag_once",       "nv_diag_remark",  "nv_diag_suppress",
    "nv_diag_warning",    "nv_diagnostic",   "nv_exec_check_disable"};

namespace {
struct ABIPragma : PragmaHandler {
  ABIPragma() : PragmaHandler("nv_abi") {}

  void HandlePragma(Preprocessor &PP, PragmaIntroducer Introducer,
                    Token &) override {
    PP.Diag(Introducer.Loc,
            PP.getDiagnostics().getCustomDiagID(
                DiagnosticsEngine::Warning,
                "'#pragma nv_abi' is ignored, so the function has the usual "
                "ABI; compile its callers and its definition with the same "
                "compiler"));
  }
};

/// nvcc preprocesses in a run of its own, so `#define UNROLL #pragma unroll`
/// works. This redefines such a macro as `_Pragma("unroll")`.
struct PragmaMacros : PPCallbacks {
  explicit PragmaMacros(Preprocessor &PP) : PP(PP) {}
  void MacroDefined(const Token &Name, const MacroDirective *Macro) override;

  Preprocessor &PP;
};
} // namespace

void PragmaMacros::MacroDefined(const Token &Name,
                                const MacroDirective *Macro) {
  const MacroInfo &Given = *Macro->getMacroInfo();
  ArrayRef<Token> Body = Given.tokens();
  if (Body.size() < 3 || Body[0].isNot(tok::hash) ||
      Body[1].getIdentifierInfo() != PP.getIdentifierInfo("pragma"))
    return;
  std::string Text;
  for (const Token &Word : Body.drop_front(2))
    Text += (Word.hasLeadingSpace() ? " " : "") + PP.getSpelling(Word);

  // A macro's tokens must lie within its definition.
  Token Operator[4];
  const tok::TokenKind Kinds[] = {tok::identifier, tok::l_paren,
                                  tok::string_literal, tok::r_paren};
  for (auto [Word, Kind] : llvm::zip(Operator, Kinds)) {
    Word.startToken();
    Word.setKind(Kind);
  }
  PP.CreateString('"' + Lexer::Stringify(Text) + '"', Operator[2]);
  Operator[0].setIdentifierInfo(PP.getIdentifierInfo("_Pragma"));
  for (Token &Word : Operator)
    Word.setLocation(Body[0].getLocation());

  MacroInfo *Replacement = PP.AllocateMacroInfo(Given.getDefinitionLoc());
  Replacement->setTokens(Operator, PP.getPreprocessorAllocator());
  Replacement->setDefinitionEndLoc(Given.getDefinitionEndLoc());
  Replacement->setIsAllowRedefinitionsWithoutWarning(true);
  PP.appendDefMacroDirective(Name.getIdentifierInfo(), Replacement);
}

void dialect::acceptPragmas(Preprocessor &PP) {
  for (StringRef Name : DiagnosticPragmas)
    PP.AddPragmaHandler(new EmptyPragmaHandler(Name));
  PP.AddPragmaHandler(new ABIPragma);
  PP.addPPCallbacks(std::make_unique<PragmaMacros>(PP));
}
