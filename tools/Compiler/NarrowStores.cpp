//===- NarrowStores.cpp - Storing a part of a float's bits ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/NarrowStores.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

/// The registers of an operand, which may be a vector in braces.
static SmallVector<StringRef, 4> registersOf(StringRef Operand) {
  SmallVector<StringRef, 4> Registers;
  SplitString(Operand, Registers, " \t{},;");
  return Registers;
}

/// By LLVM's name for it; 0 for anything else.
static unsigned widthOf(StringRef Register) {
  return StringSwitch<unsigned>(Register.rtrim("0123456789"))
      .Case("%rs", 16)
      .Case("%r", 32)
      .Case("%rd", 64)
      .Default(0);
}

/// Functions share their names for registers, which at worst adds a copy.
static StringSet<> findFloatRegisters(StringRef PTX) {
  StringSet<> Found;
  for (StringRef Line : split(PTX, '\n')) {
    auto [Opcode, Operands] = getToken(Line);
    if (!Opcode.contains(".f") && !Opcode.contains(".bf16"))
      continue;
    Operands = Operands.ltrim();
    Found.insert_range(registersOf(
        Operands.split(Operands.starts_with("{") ? '}' : ',').first));
  }
  return Found;
}

/// \p Line itself, unless it is a narrow store of one of \p Floats.
static std::string withCopies(StringRef Line, const StringSet<> &Floats) {
  StringRef Opcode = getToken(Line).first;
  auto [Address, Value] = Line.split("], ");
  unsigned Stored = 0;
  if (!Opcode.starts_with("st.") || Line.count(';') != 1 ||
      !Line.ends_with(";") ||
      Opcode.rsplit('.').second.substr(1).getAsInteger(10, Stored))
    return Line.str();

  std::string Copies, Rest;
  const char *Done = Value.begin();
  for (auto [Index, Register] : enumerate(registersOf(Value))) {
    unsigned Width = widthOf(Register);
    if (Width <= Stored || !Floats.contains(Register))
      continue;
    Copies += formatv("\t.reg .b{0} %bits{1};\n\tmov.b{0} %bits{1}, {2};\n",
                      Width, Index, Register);
    Rest += std::string(Done, Register.begin()) + "%bits" + utostr(Index);
    Done = Register.end();
  }
  if (Copies.empty())
    return Line.str();
  return "\t{\n" + Copies + Address.str() + "], " + Rest +
         std::string(Done, Value.end()) + "\n\t}";
}

std::string ptxguard::copyBeforeNarrowStores(StringRef PTX) {
  StringSet<> Floats = findFloatRegisters(PTX);
  std::string Result;
  ListSeparator Newline("\n");
  for (StringRef Line : split(PTX, '\n')) {
    Result += Newline;
    Result += withCopies(Line, Floats);
  }
  return Result;
}
