//===- Objects.cpp - What a report calls an object ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Report/Objects.h"
#include "Analysis/ParameterNames.h"
#include "Bounds/Preserve/Preserve.h"
#include "NVPTX/Target.h"
#include "Support/Markers.h"
#include "Support/SourcePlace.h"
#include "ptxguard/abi/Wording.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;
using ABI::ObjectKind;
using ABI::Space;

std::string ObjectDescription::phrase() const {
  StringSink Out;
  ABI::addObject(map([](const std::string &S) { return S.c_str(); }), Out);
  return Out.Text;
}

static ObjectKind kindOf(const Type *T) {
  return T->isArrayTy() ? ObjectKind::Array : ObjectKind::Variable;
}

static void describeVariable(const GlobalVariable &Variable,
                             ObjectDescription &Out) {
  Out.Name = displayName(Variable);
  if (Variable.getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED) {
    Out.Where = Space::Shared;
  } else if (StringRef(Out.Name).starts_with("__const.")) {
    // clang keeps the initialiser of a local array in such a variable, and the
    // optimiser reads it from there.
    Out.Name.erase(0, Out.Name.rfind('.') + 1);
    Out.Where = Space::Local;
  } else if (Variable.getAddressSpace() == NVPTXAS::ADDRESS_SPACE_CONST ||
             Variable.hasAttribute(DemotedAttribute)) {
    Out.Where = Space::Constant;
  }
}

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
    Local(kindOf(Alloca->getAllocatedType()), Names.nameOf(*Alloca));
  } else if (const auto *Variable = dyn_cast<GlobalVariable>(&Root)) {
    Out.Kind = O.Kind == Origin::DynamicShared
                   ? ObjectKind::DynamicShared
                   : kindOf(Variable->getValueType());
    describeVariable(*Variable, Out);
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
