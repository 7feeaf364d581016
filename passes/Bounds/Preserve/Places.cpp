//===- Places.cpp - Lines that outlast the optimiser ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An access loses its line when it is hoisted out of a loop or merged with
// another. Two kinds of metadata make up for that, and both are removed again.
//
// An alias scope named after the line follows the access through every such
// change, and says nothing about aliasing, since no !noalias names it. A memory
// model annotation keeps SimplifyCFG from merging accesses of different lines.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Preserve/Preserve.h"
#include "Support/SourcePlace.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MemoryModelRelaxationAnnotations.h"

using namespace llvm;
using namespace ptxguard;

static constexpr StringLiteral Domain = "ptxguard.place";

/// Tags that differ under one prefix would free their accesses from the order
/// of the program, so the line is the prefix.
static MDNode *tagOfLine(LLVMContext &C, unsigned Line) {
  return MMRAMetadata::getTagMD(C, (Domain + "." + Twine(Line)).str(), "");
}

static bool isTagOfLine(MMRAMetadata::TagT Tag) {
  return Tag.first.starts_with(Domain);
}

/// The "FILE:LINE:COL" of a scope that pinPlaces() made; else empty.
static StringRef placeOfScope(const MDOperand &Operand) {
  const auto *Scope = cast<MDNode>(Operand);
  const auto *Name = dyn_cast<MDString>(Scope->getOperand(0));
  const auto *DomainName =
      dyn_cast<MDString>(cast<MDNode>(Scope->getOperand(1))->getOperand(0));
  return Name && DomainName && DomainName->getString() == Domain
             ? Name->getString()
             : "";
}

void bounds::pinPlaces(Function &F) {
  if (!F.getSubprogram() || isSystemFile(F.getSubprogram()->getFile()))
    return;
  LLVMContext &C = F.getContext();
  MDNode *DomainNode = MDNode::get(C, MDString::get(C, Domain));
  for (Instruction &I : instructions(F)) {
    if (!isa<LoadInst, StoreInst>(I))
      continue;
    SourceLocation Place = toSourceLocation(userPlace(I.getDebugLoc()));
    if (!Place.Line)
      continue;
    MDNode *Scope = MDNode::get(C, {MDString::get(C, Place.str()), DomainNode});
    I.setMetadata(
        LLVMContext::MD_alias_scope,
        MDNode::concatenate(I.getMetadata(LLVMContext::MD_alias_scope),
                            MDNode::get(C, Scope)));
    if (!I.hasMetadata(LLVMContext::MD_mmra))
      I.setMetadata(LLVMContext::MD_mmra, tagOfLine(C, Place.Line));
  }
}

void bounds::unpinPlaces(Function &F) {
  for (Instruction &I : instructions(F)) {
    if (!I.hasMetadataOtherThanDebugLoc())
      continue;
    if (any_of(MMRAMetadata(I), isTagOfLine))
      I.setMetadata(LLVMContext::MD_mmra, nullptr);
    const MDNode *Scopes = I.getMetadata(LLVMContext::MD_alias_scope);
    if (!Scopes)
      continue;
    SmallVector<Metadata *> Kept;
    for (const MDOperand &Scope : Scopes->operands())
      if (placeOfScope(Scope).empty())
        Kept.push_back(Scope);
    I.setMetadata(LLVMContext::MD_alias_scope,
                  Kept.empty() ? nullptr : MDNode::get(I.getContext(), Kept));
  }
}

SmallVector<SourceLocation, 1> bounds::placesOf(const Instruction &I) {
  SmallVector<SourceLocation, 1> Pinned;
  if (const MDNode *Scopes = I.getMetadata(LLVMContext::MD_alias_scope))
    for (const MDOperand &Scope : Scopes->operands()) {
      auto [Rest, Column] = placeOfScope(Scope).rsplit(':');
      auto [File, Line] = Rest.rsplit(':');
      SourceLocation Place{File.str(), ""};
      if (!Line.getAsInteger(10, Place.Line) &&
          !Column.getAsInteger(10, Place.Column))
        Pinned.push_back(Place);
    }
  // A location with line 0 would lead userPlace() out to the inlined call.
  const DILocation *Loc = I.getDebugLoc();
  SourceLocation Own = toSourceLocation(userPlace(Loc));
  if (Own.Line && (Pinned.empty() || (Loc->getLine() && Loc->getColumn())))
    return {Own};
  stable_sort(Pinned, [](const SourceLocation &A, const SourceLocation &B) {
    return std::pair(A.Line, A.Column) < std::pair(B.Line, B.Column);
  });
  return Pinned;
}
