//===- ParameterNames.cpp - The names of a kernel's parameters ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Only the front end knows what the members of a struct and the captures of a
// lambda are called. passes/Analysis/ParameterNames.h has the form in which the
// passes get them.
//
//===----------------------------------------------------------------------===//

#include "Dialect/Dialect.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclCXX.h"
#include "clang/AST/RecordLayout.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Basic/TargetInfo.h"

using namespace clang;
using namespace ptxguard;

static constexpr StringRef Prefix = "ptxguard_names ";

namespace {
/// Lists the members of one parameter that may hold an address.
class MemberLister {
public:
  MemberLister(const ASTContext &Context, unsigned Parameter, std::string &List)
      : Context(Context), Parameter(Parameter), List(List) {}

  void visit(QualType T, CharUnits Offset, const std::string &Path);

private:
  void visitRecord(const RecordDecl &Record, CharUnits Offset,
                   const std::string &Path);
  StringRef nameOf(const FieldDecl &Field) const;

  const ASTContext &Context;
  unsigned Parameter;
  std::string &List;
  /// An argument may be a table of thousands of elements.
  unsigned StepsLeft = 1024;
};
} // namespace

/// Empty for a member that means nothing to the user.
StringRef MemberLister::nameOf(const FieldDecl &Field) const {
  if (const auto *Closure = dyn_cast<CXXRecordDecl>(Field.getParent());
      Closure && Closure->isLambda()) {
    const LambdaCapture &Capture =
        Closure->captures_begin()[Field.getFieldIndex()];
    return Capture.capturesVariable() ? Capture.getCapturedVar()->getName()
           : Capture.capturesThis()   ? "this"
                                      : "";
  }
  bool IsOfLibrary =
      Context.getSourceManager().isInSystemHeader(Field.getLocation());
  return IsOfLibrary && (Field.getAccess() != AS_public ||
                         Field.getName().starts_with("_"))
             ? ""
             : Field.getName();
}

void MemberLister::visitRecord(const RecordDecl &Record, CharUnits Offset,
                               const std::string &Path) {
  const ASTRecordLayout &Layout = Context.getASTRecordLayout(&Record);
  if (const auto *Class = dyn_cast<CXXRecordDecl>(&Record))
    for (const CXXBaseSpecifier &Base : Class->bases())
      if (!Base.isVirtual())
        visit(Base.getType(),
              Offset + Layout.getBaseClassOffset(
                           Base.getType()->getAsCXXRecordDecl()),
              Path);
  for (const FieldDecl *Field : Record.fields())
    if (StringRef Name = nameOf(*Field); !Field->isBitField())
      visit(Field->getType(),
            Offset + Context.toCharUnitsFromBits(int64_t(
                         Layout.getFieldOffset(Field->getFieldIndex()))),
            Name.empty() ? Path : Path + "." + Name.str());
}

void MemberLister::visit(QualType T, CharUnits Offset,
                         const std::string &Path) {
  if (!StepsLeft)
    return;
  --StepsLeft;
  const RecordDecl *Record = T->getAsRecordDecl();
  if (const ConstantArrayType *Array = Context.getAsConstantArrayType(T)) {
    QualType Element = Array->getElementType();
    CharUnits Size = Context.getTypeSizeInChars(Element);
    if (Context.getBaseElementType(Element)->isArithmeticType())
      return;
    for (int64_t I = 0; I < Array->getSExtSize() && StepsLeft; ++I)
      visit(Element, Offset + Size * I, Path + "[" + std::to_string(I) + "]");
  } else if (Record && !Record->isUnion()) {
    visitRecord(*Record->getDefinition(), Offset, Path);
  } else if (!Path.empty() &&
             (T->isPointerType() || T->isReferenceType() ||
              (T->isIntegerType() && Context.getTypeSize(T) == 64))) {
    llvm::raw_string_ostream(List)
        << Parameter << '+' << Offset.getQuantity() << '=' << Path << ' ';
  }
}

void dialect::annotateParameterNames(FunctionDecl &Kernel) {
  ASTContext &Context = Kernel.getASTContext();
  auto IsList = [](const AnnotateAttr *Annotation) {
    return Annotation->getAnnotation().starts_with(Prefix);
  };
  if (!Context.getLangOpts().CUDAIsDevice ||
      !Context.getTargetInfo().getTriple().isNVPTX() ||
      !Kernel.hasAttr<CUDAGlobalAttr>() ||
      !Kernel.doesThisDeclarationHaveABody() ||
      // A type may have no layout then.
      Context.getDiagnostics().hasErrorOccurred() ||
      llvm::any_of(Kernel.specific_attrs<AnnotateAttr>(), IsList))
    return;

  std::string List;
  for (auto [Index, Parameter] : llvm::enumerate(Kernel.parameters())) {
    if (Parameter->getName().empty())
      continue;
    llvm::raw_string_ostream(List)
        << Index << '=' << Parameter->getName() << ' ';
    MemberLister(Context, Index, List)
        .visit(Parameter->getType(), CharUnits::Zero(), "");
  }
  if (!List.empty())
    Kernel.addAttr(
        AnnotateAttr::CreateImplicit(Context, Prefix.str() + List, nullptr, 0));
}
