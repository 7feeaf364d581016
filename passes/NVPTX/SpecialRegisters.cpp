//===- SpecialRegisters.cpp - Reads of %tid and its kin -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVPTX/SpecialRegisters.h"
#include "NVPTX/InlinePTX.h"
#include "llvm/ADT/Twine.h"

using namespace llvm;

StringRef ptxguard::specialRegister(const Value &V) {
  if (!V.getType()->isIntegerTy())
    return "";
  StringRef Name = nvvmName(V);
  if (Name.consume_front("read.ptx.sreg.") || Name == "activemask")
    return Name;
  SmallVector<PTXStatement, 2> Statements = inlinePTXOf(V);
  if (Statements.size() != 1)
    return "";
  const PTXStatement &S = Statements.front();
  if (!S.Guard.empty() || S.Operands.empty() || S.Operands[0] != "$0")
    return "";
  if (S.Opcode == "mov" && S.Operands.back().starts_with("%"))
    return S.Operands.back().ltrim('%');
  return S.Opcode == "activemask" ? S.Opcode : "";
}

bool ptxguard::readsSpecialRegister(const Value &V, StringRef Prefix) {
  for (const PTXStatement &S : inlinePTXOf(V))
    for (StringRef Operand : S.Operands)
      if (Operand.starts_with("%") && Operand.ltrim('%').starts_with(Prefix))
        return true;
  return specialRegister(V).starts_with(Prefix);
}

Intrinsic::ID ptxguard::specialRegisterIntrinsic(const Twine &Name) {
  Intrinsic::ID ID =
      Intrinsic::lookupIntrinsicID(("llvm.nvvm.read.ptx.sreg." + Name).str());
  assert(ID && "no such special register");
  return ID;
}
