//===- Plugin.cpp - The entry points for clang's front end ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Dialect/Dialect.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"
#include "clang/Lex/Preprocessor.h"

using namespace clang;
using namespace ptxguard::dialect;

namespace {
/// `#pragma ptxguard_dialect`. A run that only preprocesses starts no action of
/// a plugin, but does call its pragmas.
struct DialectPragma : PragmaHandler {
  DialectPragma() : PragmaHandler("ptxguard_dialect") {}

  void HandlePragma(Preprocessor &PP, PragmaIntroducer Introducer,
                    Token &) override {
    poseAsNVCC(PP, Introducer.Loc);
    acceptPragmas(PP);
  }
};

/// Runs wherever the plugin is loaded. The argument `nvcc` asks for nvcc's
/// dialect; without it, the plugin only keeps attributes that clang would drop.
class DialectAction : public PluginASTAction {
  ActionType getActionType() override { return AddBeforeMainAction; }

  bool ParseArgs(const CompilerInstance &,
                 const std::vector<std::string> &Arguments) override {
    for (StringRef Argument : Arguments) {
      IsNVCC |= Argument == "nvcc";
      if (Argument.consume_front("marker="))
        Marker = Argument;
      else if (Argument.consume_front("journal="))
        Journal = Argument;
    }
    return true;
  }

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &CI,
                                                 StringRef) override {
    const LangOptions &Language = CI.getLangOpts();
    if (IsNVCC)
      adjustSeverities(CI, Journal);
    if (!Language.CUDA)
      return std::make_unique<ASTConsumer>();
    if (!Marker.empty())
      markBranchesForClang(CI.getPreprocessor(), Marker);
    if (IsNVCC) {
      joinLaunchBrackets(CI.getPreprocessor());
      respellTokens(CI.getPreprocessor());
      if (!Language.CUDAIsDevice)
        registerAsNVCC(CI);
    }
    return createDeclarationFinisher();
  }

  bool IsNVCC = false;
  std::string Marker, Journal;
};
} // namespace

static const PragmaHandlerRegistry::Add<DialectPragma>
    Pragma("ptxguard_dialect", "Read what follows as nvcc does");
static const FrontendPluginRegistry::Add<DialectAction>
    Action("ptxguard", "Compile the CUDA of nvcc");
