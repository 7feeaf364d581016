//===- ObjectDescription.cpp - What a report calls an object --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Kernel/ObjectDescription.h"
#include "NVPTX/Target.h"
#include "Support/Markers.h"
#include "Support/SourcePlace.h"
#include "ptxguard/abi/Wording.h"

using namespace llvm;
using namespace ptxguard;
using ABI::ObjectKind;
using ABI::Space;

std::string ObjectDescription::phrase() const {
  StringSink Out;
  ABI::addObject(map([](const std::string &S) { return S.c_str(); }), Out);
  return Out.Text;
}

ObjectKind ptxguard::kindOfObject(const Type *T) {
  return T->isArrayTy() ? ObjectKind::Array : ObjectKind::Variable;
}

ObjectDescription ptxguard::describeVariable(const GlobalVariable &Variable,
                                             bool IsDynamicShared) {
  ObjectDescription Out;
  Out.Kind = IsDynamicShared ? ObjectKind::DynamicShared
                             : kindOfObject(Variable.getValueType());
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
  return Out;
}
