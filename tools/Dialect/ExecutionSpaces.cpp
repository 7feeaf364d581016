//===- ExecutionSpaces.cpp - Where a function runs ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// To clang, `__host__` and `__device__` are part of a function's signature, and
// two declarations that differ in them are overloads or an error. To nvcc they
// are one function, which runs wherever either says.
//
// nvcc_language.h puts the attribute below on every function. It is applied
// once a declaration has its own attributes, and before clang looks for earlier
// ones.
//
//===----------------------------------------------------------------------===//

#include "clang/AST/ASTLambda.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/Basic/AttrSubjectMatchRules.h"
#include "clang/Basic/ParsedAttrInfo.h"
#include "clang/Sema/Sema.h"
#include "clang/Sema/SemaCUDA.h"

using namespace clang;

static void makeHostDevice(FunctionDecl &Function, bool Implicit = false) {
  ASTContext &Context = Function.getASTContext();
  auto Add = [&](Attr *Space) {
    Space->setImplicit(Implicit);
    Function.addAttr(Space);
  };
  if (!Function.hasAttr<CUDAHostAttr>())
    Add(CUDAHostAttr::Create(Context));
  if (!Function.hasAttr<CUDADeviceAttr>())
    Add(CUDADeviceAttr::Create(Context));
}

/// The user's functions and function templates that share \p New's name.
static SmallVector<FunctionDecl *> namesakesOf(Sema &S, FunctionDecl &New) {
  SmallVector<FunctionDecl *> Found;
  for (NamedDecl *Other :
       New.getDeclContext()->getRedeclContext()->lookup(New.getDeclName()))
    if (FunctionDecl *Old = Other->getAsFunction();
        Old && !Old->isImplicit() && !Old->isInvalidDecl() &&
        !S.getSourceManager().isInSystemHeader(Old->getLocation()))
      Found.push_back(Old);
  return Found;
}

/// A specialisation runs where its template does, whatever it says itself.
static void followTemplate(Sema &S, FunctionDecl &New) {
  SmallVector<FunctionDecl *> Templates = namesakesOf(S, New);
  llvm::erase_if(Templates, [](auto *Old) {
    return !Old->getDescribedFunctionTemplate();
  });
  auto SpaceOf = [&](FunctionDecl *Old) {
    return S.CUDA().IdentifyTarget(Old, /*IgnoreImplicitHDAttr=*/true);
  };
  if (Templates.empty() ||
      !llvm::all_equal(llvm::map_range(Templates, SpaceOf)) ||
      SpaceOf(Templates.front()) == SpaceOf(&New) ||
      !Templates.front()->hasAttr<CUDADeviceAttr>())
    return;
  New.dropAttrs<CUDAHostAttr, CUDADeviceAttr>();
  S.CUDA().inheritTargetAttrs(
      &New, *Templates.front()->getDescribedFunctionTemplate());
}

static void followEarlierDeclaration(Sema &S, FunctionDecl &New) {
  SmallVector<FunctionDecl *> Same = namesakesOf(S, New);
  llvm::erase_if(Same, [&](FunctionDecl *Old) {
    return S.IsOverload(&New, Old, /*UseMemberUsingDeclRules=*/false,
                        /*ConsiderCudaAttrs=*/false);
  });
  if (Same.size() != 1)
    return;
  FunctionDecl &Old = *Same.front();
  auto OnHost = [](FunctionDecl &F) { return F.hasAttr<CUDAHostAttr>(); };
  auto OnDevice = [](FunctionDecl &F) { return F.hasAttr<CUDADeviceAttr>(); };
  if (Old.hasAttr<CUDAGlobalAttr>() || Old.isConstexpr() ||
      (!OnDevice(Old) && !OnDevice(New)) ||
      (OnDevice(Old) == OnDevice(New) && OnHost(Old) == OnHost(New)))
    return;
  // Two bodies, or a side named by each, are overloads that only clang has.
  if (OnDevice(Old) != OnDevice(New) && OnHost(Old) != OnHost(New) &&
      OnHost(Old) != OnDevice(Old))
    return;
  if (Old.isDefined() && !(OnHost(Old) && OnDevice(Old)))
    return;
  for (FunctionDecl *Earlier : Old.redecls())
    makeHostDevice(*Earlier);
  makeHostDevice(New);
}

static void settleSpace(Sema &S, FunctionDecl &New) {
  if (New.hasAttr<CUDAGlobalAttr>())
    return;
  if (isLambdaCallOperator(&New)) {
    // Host code may ask what a device's lambda returns.
    if (New.hasAttr<CUDADeviceAttr>() &&
        S.CUDA().IdentifyTarget(S.getCurFunctionDecl()) ==
            CUDAFunctionTarget::Host)
      makeHostDevice(New, /*Implicit=*/true);
    return;
  }
  bool InClass = New.getLexicalDeclContext()->isRecord() &&
                 New.getLexicalDeclContext() == New.getDeclContext();
  if (InClass && New.isDefaulted()) {
    // nvcc works out where such a member runs, whatever it says.
    if (New.hasAttr<CUDAHostAttr>() != New.hasAttr<CUDADeviceAttr>())
      New.dropAttrs<CUDAHostAttr, CUDADeviceAttr>();
  } else if (unsigned Lists = New.getNumTemplateParameterLists();
             Lists && New.getTemplateParameterList(Lists - 1)->empty()) {
    followTemplate(S, New);
  } else if (!InClass) {
    followEarlierDeclaration(S, New);
  }

  // Without -rdc, nvcc drops what no kernel calls, with any call of host code
  // in it. clang does so for an inline function.
  const LangOptions &Language = S.getLangOpts();
  if (Language.CUDAIsDevice && !Language.GPURelocatableDeviceCode &&
      New.hasAttr<CUDAHostAttr>() && New.hasAttr<CUDADeviceAttr>())
    New.setImplicitlyInline();
}

namespace {
struct SpaceAttribute : ParsedAttrInfo {
  SpaceAttribute() {
    static constexpr Spelling Names[] = {
        {AttributeCommonInfo::AS_GNU, "ptxguard_space"}};
    Spellings = Names;
    IsSupportedByPragmaAttribute = true;
  }

  void getPragmaAttributeMatchRules(
      SmallVectorImpl<std::pair<attr::SubjectMatchRule, bool>> &Rules,
      const LangOptions &) const override {
    Rules.emplace_back(attr::SubjectMatchRule_function, true);
  }

  AttrHandling handleDeclAttribute(Sema &S, Decl *D,
                                   const ParsedAttr &) const override {
    if (auto *Function = dyn_cast<FunctionDecl>(D);
        Function && !S.getSourceManager().isInSystemHeader(D->getLocation()))
      settleSpace(S, *Function);
    return AttributeApplied;
  }
};
} // namespace

static const ParsedAttrInfoRegistry::Add<SpaceAttribute>
    Attribute("ptxguard_space", "Run where nvcc would have it run");
