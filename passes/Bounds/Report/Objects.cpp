//===- Objects.cpp - What a report says of a check ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Report/Objects.h"
#include "Analysis/ParameterNames.h"
#include "Bounds/Preserve/IndexWitness.h"
#include "Support/Markers.h"
#include "Support/SourcePlace.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;
using ABI::ObjectKind;
using ABI::Space;

ObjectDescription bounds::describeObject(const Function &F, const Value &Root,
                                         const Origin &O, LocalNames &Names) {
  if (std::optional<Witness> W = readWitness(Root))
    return W->Object;
  ObjectDescription Out;
  Out.Size = O.Size;
  auto Local = [&](ObjectKind Kind, StringRef Name) {
    Out.Kind = Kind;
    Out.Name = Name;
    Out.Where = Space::Local;
  };
  if (std::optional<MarkedObject> Marked = getMarkedObject(Root)) {
    Local(ObjectKind::Array, Marked->Name);
    if (Marked->IsBuffer)
      Out.Where = Space::Global;
  } else if (const auto *Alloca = dyn_cast<AllocaInst>(&Root)) {
    Local(kindOfObject(Alloca->getAllocatedType()), Names.nameOf(*Alloca));
  } else if (const auto *Variable = dyn_cast<GlobalVariable>(&Root)) {
    Out = describeVariable(*Variable, O.Kind == Origin::DynamicShared);
    Out.Size = O.Size;
  } else if (O.Kind == Origin::Static) {
    Local(ObjectKind::ByValueArgument, nameOfParameter(cast<Argument>(Root)));
    Out.Parameter = cast<Argument>(Root).getArgNo();
  } else if (O.Kind == Origin::Launch) {
    const Argument &Whole = *F.getArg(O.Field.Parameter);
    Out.Kind = Whole.hasByValAttr() || Whole.getType()->isAggregateType()
                   ? ObjectKind::ArgumentField
                   : ObjectKind::Argument;
    Out.Name = nameOfParameter(Whole);
    Out.Member = nameOfMember(Whole, O.Field.Offset);
    Out.Parameter = O.Field.Parameter;
    Out.FieldOffset = O.Field.Offset;
  } else if (O.Kind == Origin::Allocated || O.Kind == Origin::Loaded) {
    SourceLocation Place =
        toSourceLocation(userPlace(cast<Instruction>(Root).getDebugLoc()));
    Out.Kind =
        O.Kind == Origin::Loaded ? ObjectKind::Loaded : ObjectKind::Malloc;
    Out.File = Place.File;
    Out.Line = Place.Line;
    Out.Column = Place.Column;
  }
  return Out;
}

ABI::SiteRecord bounds::describeSite(SiteTable &Sites, const Access &A,
                                     bool IsPrinted) {
  const Instruction &I = *A.instruction();
  SmallVector<SourceFrame> Frames = framesOf(I, placesOf(I));
  std::optional<IndexWitness> W = readIndexWitness(I);
  if (W && W->AccessPlace.Line && !Frames.empty())
    Frames.push_back({"", W->AccessPlace.File, W->AccessPlace.Line,
                      W->AccessPlace.Column, ABI::FrameRole::Access});
  ABI::SiteRecord Site = Sites.describe(A, std::move(Frames), IsPrinted);
  if (W) {
    Site.Part = Sites.addString(W->Part);
    Site.Bytes = readWitness(I)->Bytes;
    Site.Indexed = W->Indexed;
  }
  return Site;
}
