//===- LaterLiterals.cpp - Floating-point literals of LLVM 23 -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/LaterLiterals.h"
#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

static const fltSemantics *semanticsOf(StringRef Type) {
  return StringSwitch<const fltSemantics *>(Type)
      .Case("half", &APFloat::IEEEhalf())
      .Case("bfloat", &APFloat::BFloat())
      .Case("float", &APFloat::IEEEsingle())
      .Case("double", &APFloat::IEEEdouble())
      .Default(nullptr);
}

static std::optional<APFloat> readLiteral(StringRef Word,
                                          const fltSemantics &Type) {
  unsigned Width = APFloat::getSizeInBits(Type);
  if (uint64_t Bits = 0; Word.consume_front("f0x"))
    return Word.size() * 4 == Width && to_integer(Word, Bits, 16)
               ? std::optional(APFloat(Type, APInt(Width, Bits)))
               : std::nullopt;
  bool IsNegative = Word.consume_front("-"),
       HasSign = IsNegative || Word.consume_front("+");
  bool IsDecimal = !Word.empty() && isDigit(Word[0]) && Word.contains('.');
  if (!IsDecimal && !(HasSign && (Word == "inf" || Word.contains("nan"))))
    return std::nullopt;
  APFloat Value(Type);
  if (errorToBool(Value
                      .convertFromString(Word == "qnan" ? "nan" : Word,
                                         APFloat::rmNearestTiesToEven)
                      .takeError()))
    return std::nullopt;
  return IsNegative ? neg(Value) : Value;
}

static std::string spell(const APFloat &Value) {
  uint64_t Bits = Value.bitcastToAPInt().getZExtValue();
  const fltSemantics *Type = &Value.getSemantics();
  if (Type == &APFloat::IEEEhalf() || Type == &APFloat::BFloat())
    return (Type == &APFloat::BFloat() ? "0xR" : "0xH") +
           utohexstr(Bits, false, 4);
  // A float is written as a double. A conversion would quieten a NaN.
  if (Type == &APFloat::IEEEsingle())
    Bits = Value.isNaN()
               ? Bits >> 31 << 63 | 0x7FFULL << 52 | (Bits & 0x7FFFFF) << 29
               : bit_cast<uint64_t>(Value.convertToDouble());
  return "0x" + utohexstr(Bits, false, 16);
}

/// The length of the string, comment, word or other character at the start.
static size_t lengthOfToken(StringRef Text) {
  if (Text[0] == ';')
    return Text.find('\n');
  if (Text[0] == '"')
    return std::min(Text.find('"', 1), Text.size()) + 1;
  size_t Length = Text.take_while([](char C) {
                        return isAlnum(C) || StringRef("%@!#$._+-").contains(C);
                      })
                      .size();
  if (Text.take_front(Length).ends_with("nan") &&
      Text.substr(Length).starts_with("(0x"))
    return std::min(Text.find(')'), Text.size()) + 1;
  return std::max<size_t>(Length, 1);
}

std::string ptxguard::respellLaterLiterals(StringRef IR) {
  std::string Out;
  // A literal has the floating-point type that was named last.
  const fltSemantics *Type = &APFloat::IEEEdouble();
  while (!IR.empty()) {
    StringRef Token = IR.take_front(lengthOfToken(IR));
    IR = IR.drop_front(Token.size());
    if (const fltSemantics *Named = semanticsOf(Token))
      Type = Named;
    std::optional<APFloat> Value =
        IR.starts_with(":") ? std::nullopt : readLiteral(Token, *Type);
    Out += Value ? spell(*Value) : Token.str();
  }
  return Out;
}
