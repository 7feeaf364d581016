//===- Objects.cpp - What a report calls an object ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Report/Objects.h"
#include "Bounds/Preserve/Witness.h"
#include "NVPTX/Target.h"
#include "Support/Markers.h"
#include "Support/SourcePlace.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;
using ABI::Space;

static std::string named(StringRef What, StringRef Name) {
  return (Name.empty() ? "a " + What : What + " '" + Name + "'").str();
}

static ObjectInfo describeVariable(const GlobalVariable &Variable,
                                   const Origin &O) {
  std::string Name = displayName(Variable);
  if (O.Kind == Origin::DynamicShared)
    return {named("dynamic shared memory", Name), Space::Shared, 0, -1, true};
  std::string What =
      Variable.getValueType()->isArrayTy() ? " array" : " variable";
  if (Variable.getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED)
    return {named("shared" + What, Name), Space::Shared, O.Size};
  // clang keeps the initialiser of a local array in such a variable, and the
  // optimiser reads it from there.
  if (StringRef(Name).starts_with("__const."))
    return {named("local" + What, StringRef(Name).rsplit('.').second),
            Space::Local, O.Size};
  if (Variable.getAddressSpace() == NVPTXAS::ADDRESS_SPACE_CONST ||
      Variable.hasAttribute(DemotedAttribute))
    return {named("constant" + What, Name), Space::Constant, O.Size};
  return {named("device" + What, Name), Space::Global, O.Size};
}

/// "argument 2", and its name if the IR has one.
static std::string describeArgument(const Function &F, unsigned Index) {
  std::string Text = "argument " + std::to_string(Index + 1);
  if (StringRef Name = F.getArg(Index)->getName(); !Name.empty())
    Text += (" ('" + Name + "')").str();
  return Text;
}

static std::string atPlaceOf(const Value &V) {
  SourceLocation Place =
      toSourceLocation(userPlace(cast<Instruction>(V).getDebugLoc()));
  return Place.Line ? " at " + Place.str() : "";
}

ObjectInfo bounds::describeObject(const Function &F, const Value &Root,
                                  const Origin &O, LocalNames &Names) {
  if (std::optional<Witness> W = readWitness(Root))
    return W->Object;
  if (std::optional<MarkedObject> Marked = getMarkedObject(Root))
    return {named("local array", Marked->Name), Space::Local, O.Size};
  if (const auto *Variable = dyn_cast<GlobalVariable>(&Root))
    return describeVariable(*Variable, O);
  if (const auto *Alloca = dyn_cast<AllocaInst>(&Root))
    return {named(Alloca->getAllocatedType()->isArrayTy() ? "local array"
                                                          : "local variable",
                  Names.nameOf(*Alloca)),
            Space::Local, O.Size};

  switch (O.Kind) {
  case Origin::Static:
    return {"by-value " + describeArgument(F, cast<Argument>(Root).getArgNo()),
            Space::Local, O.Size};
  case Origin::Launch: {
    std::string Text = describeArgument(F, O.Field.Parameter);
    const Argument &Whole = *F.getArg(O.Field.Parameter);
    if (Whole.hasByValAttr() || Whole.getType()->isAggregateType())
      Text = "the pointer at byte " + std::to_string(O.Field.Offset) + " of " +
             Text;
    return {"the buffer of " + Text, Space::Global, 0, int(O.Field.Parameter)};
  }
  case Origin::Allocated:
    return {"the block from malloc" + atPlaceOf(Root)};
  case Origin::Loaded:
    return {"the buffer of the pointer read" + atPlaceOf(Root)};
  default:
    return {"a buffer"};
  }
}
