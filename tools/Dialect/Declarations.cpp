//===- Declarations.cpp - What nvcc makes of a declaration ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// nvcc lets a function's `__shared__` variable have a constructor, as
// `cuda::barrier` does, and does not run it. clang refuses. It builds no
// initialiser for an extern variable, though, so such a variable is extern
// while it is parsed and instantiated, and shared again when code is generated.
//
// clang 22 also accepts `__cluster_dims__`, and generates nothing for it. That
// becomes an annotation, which passes/FrontEnd/KernelAttributes.cpp reads.
//
// And it drops `__builtin_assume(blockDim.x == n)`, since its header does not
// say that reading blockDim has no side effects.
//
//===----------------------------------------------------------------------===//

#include "Dialect/Dialect.h"
#include "Support/Compat.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclFriend.h"
#include "clang/AST/DeclTemplate.h"
#include "clang/Basic/DiagnosticSema.h"
#include "clang/Basic/ParsedAttrInfo.h"
#include "clang/Sema/Sema.h"
#include "clang/Sema/SemaConsumer.h"

using namespace clang;
using namespace ptxguard;

static constexpr StringRef Postponed = "ptxguard_postponed";

static bool isPostponed(const Attr *Attribute) {
  const auto *Annotation = dyn_cast<AnnotateAttr>(Attribute);
  return Annotation && Annotation->getAnnotation() == Postponed;
}

static bool mayBeConstructed(const VarDecl &Variable) {
  const Type *Element = Variable.getType()->getBaseElementTypeUnsafe();
  const CXXRecordDecl *Class = Element->getAsCXXRecordDecl();
  return Element->isDependentType() ||
         (Class && !(Class->hasDefinition() && Class->isTrivial()));
}

/// Whether the author of \p Class expects its default constructor to do work.
static bool initialisesMembers(const CXXRecordDecl &Class) {
  return Class.hasInClassInitializer() ||
         llvm::any_of(Class.ctors(), [](const CXXConstructorDecl *Constructor) {
           const FunctionDecl *Written =
               Constructor->getTemplateInstantiationPattern();
           const auto *Definition = cast_or_null<CXXConstructorDecl>(
               (Written ? Written : Constructor)->getDefinition());
           return Constructor->isDefaultConstructor() && Definition &&
                  Definition->isUserProvided() && Definition->getBody() &&
                  (!Definition->hasTrivialBody() ||
                   llvm::any_of(Definition->inits(),
                                [](auto *Item) { return Item->isWritten(); }));
         });
}

namespace {
/// `__attribute__((ptxguard_shared))`, which follows clang's own `shared`.
struct SharedAttribute : ParsedAttrInfo {
  SharedAttribute() {
    static constexpr Spelling Names[] = {
        {AttributeCommonInfo::AS_GNU, "ptxguard_shared"}};
    Spellings = Names;
  }

  AttrHandling handleDeclAttribute(Sema &S, Decl *D,
                                   const ParsedAttr &) const override {
    auto *Variable = dyn_cast<VarDecl>(D);
    if (Variable && Variable->isLocalVarDecl() &&
        Variable->hasAttr<CUDASharedAttr>() &&
        !Variable->hasExternalStorage() && mayBeConstructed(*Variable)) {
      // clang would go on to make a shared variable static.
      Variable->dropAttr<CUDASharedAttr>();
      Variable->setStorageClass(SC_Extern);
      Variable->addAttr(
          AnnotateAttr::CreateImplicit(S.Context, Postponed, nullptr, 0));
    }
    return AttributeApplied;
  }
};

/// clang 21 has no public way to make a declaration work out its linkage again.
struct LinkageCache : Decl {
  using Decl::setCachedLinkage;
};

class DeclarationFinisher : public SemaConsumer {
  void InitializeSema(Sema &Actions) override { S = &Actions; }
  bool HandleTopLevelDecl(DeclGroupRef Group) override {
    for (Decl *D : Group)
      visit(*D);
    return true;
  }
  /// Finds the lambdas that belong to no declaration of the above.
  void HandleTranslationUnit(ASTContext &Context) override {
    AtEnd = true;
    visit(*Context.getTranslationUnitDecl());
  }

  void visit(Decl &D);
  void defineShared(VarDecl &Variable);
  void annotateClusterSize(FunctionDecl &Kernel);

  Sema *S = nullptr;
  bool AtEnd = false;
};
} // namespace

void DeclarationFinisher::visit(Decl &D) {
  auto VisitInstances = [&](auto *Template) {
    if (AtEnd && Template && Template->isCanonicalDecl())
      for (Decl *Instance : Template->specializations())
        visit(*Instance);
  };
  VisitInstances(dyn_cast<FunctionTemplateDecl>(&D));
  VisitInstances(dyn_cast<ClassTemplateDecl>(&D));
  if (auto *Friend = dyn_cast<FriendDecl>(&D);
      Friend && Friend->getFriendDecl())
    visit(*Friend->getFriendDecl());
  if (auto *Variable = dyn_cast<VarDecl>(&D))
    if (llvm::any_of(Variable->attrs(), isPostponed))
      defineShared(*Variable);
  if (auto *Function = dyn_cast<FunctionDecl>(&D);
      Function && !Function->isDependentContext()) {
    if (Function->getIdentifier() && !Function->hasAttr<ConstAttr>() &&
        Function->getName().starts_with("__fetch_builtin_"))
      Function->addAttr(ConstAttr::CreateImplicit(S->Context));
    annotateClusterSize(*Function);
    dialect::annotateParameterNames(*Function);
  }
  // A template stays as it is, for its later instances.
  if (auto *Scope = dyn_cast<DeclContext>(&D);
      Scope && !Scope->isDependentContext())
    for (Decl *Member : Scope->decls())
      visit(*Member);
}

void DeclarationFinisher::defineShared(VarDecl &Variable) {
  llvm::erase_if(Variable.getAttrs(), isPostponed);
  Variable.addAttr(CUDASharedAttr::CreateImplicit(S->Context));
  Variable.setStorageClass(SC_Static);
  (Variable.*&LinkageCache::setCachedLinkage)(Linkage::Invalid);
  if (S->RequireCompleteType(Variable.getLocation(), Variable.getType(),
                             diag::err_typecheck_decl_incomplete_type))
    return;
  const CXXRecordDecl *Class =
      Variable.getType()->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  if (Class && S->getLangOpts().CUDAIsDevice && initialisesMembers(*Class) &&
      !S->getSourceManager().isInSystemHeader(Class->getLocation()))
    S->Diags.Report(Variable.getLocation(),
                    S->Diags.getCustomDiagID(
                        DiagnosticsEngine::Warning,
                        "%0 is shared, so the constructor of %1 does not run"))
        << &Variable << Class;
}

void DeclarationFinisher::annotateClusterSize(FunctionDecl &Kernel) {
#ifdef PTXGUARD_CLANG_HAS_CLUSTER_DIMS
  const auto *Size = Kernel.getAttr<CUDAClusterDimsAttr>();
  if (!Size || !S->getLangOpts().CUDAIsDevice ||
      !S->Context.getTargetInfo().getTriple().isNVPTX())
    return;
  SmallVector<Expr *, 3> Extents = {Size->getX(), Size->getY(), Size->getZ()};
  llvm::erase(Extents, nullptr);
  Kernel.dropAttr<CUDAClusterDimsAttr>();
  if (Attr *Annotation =
          S->CreateAnnotationAttr(*Size, "ptxguard_cluster_dims", Extents))
    Kernel.addAttr(Annotation);
#endif
}

static const ParsedAttrInfoRegistry::Add<SharedAttribute>
    Attribute("ptxguard_shared", "A shared variable that is not constructed");

std::unique_ptr<ASTConsumer> dialect::createDeclarationFinisher() {
  return std::make_unique<DeclarationFinisher>();
}
