//===- InlinePTX.cpp - Reading inline PTX ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVPTX/InlinePTX.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InlineAsm.h"

using namespace llvm;
using namespace ptxguard;

bool PTXStatement::has(StringRef Modifier) const {
  return is_contained(Modifiers, Modifier);
}

bool PTXStatement::branches() const {
  return Opcode == "bra" || Opcode == "brx";
}

bool PTXStatement::mayStop() const {
  return is_contained({"trap", "exit", "ret", "call"}, Opcode);
}

static bool isNameCharacter(char C) {
  return isAlnum(C) || C == '_' || C == '$' || C == '%';
}

static bool consumeComment(StringRef &Text) {
  if (Text.consume_front("//"))
    Text = Text.split('\n').second;
  else if (Text.consume_front("/*"))
    Text = Text.split("*/").second;
  else
    return false;
  return true;
}

static void skipBlanks(StringRef &Text) {
  do
    Text = Text.ltrim();
  while (consumeComment(Text));
}

static bool consumeLabel(StringRef &Text) {
  StringRef Rest = Text.drop_while(isNameCharacter);
  // This is how a label is made unique in each copy of the text.
  if (Rest.consume_front("{:uid}"))
    Rest = Rest.drop_while(isNameCharacter);
  if (Rest.size() == Text.size() || Rest.starts_with("::") ||
      !Rest.consume_front(":"))
    return false;
  Text = Rest;
  return true;
}

/// Skips all that can stand between two statements. LLVM spells the braces of a
/// scope either way.
static void skipToStatement(StringRef &Text) {
  do
    Text = Text.ltrim(" \t\r\n{};");
  while (Text.consume_front("$(") || Text.consume_front("$)") ||
         consumeComment(Text) || consumeLabel(Text));
}

static StringRef consumeWord(StringRef &Text) {
  StringRef Word = Text.take_until(
      [](char C) { return isSpace(C) || StringRef("[{;$/").contains(C); });
  Text = Text.drop_front(Word.size());
  skipBlanks(Text);
  return Word;
}

/// Takes the text up to the next comma outside brackets, or the next semicolon.
static StringRef consumeOperand(StringRef &Text) {
  skipBlanks(Text);
  const char *Begin = Text.begin(), *End = Begin;
  for (int Depth = 0; !Text.empty() && Text[0] != ';'; skipBlanks(Text)) {
    if (Text[0] == ',' && Depth <= 0)
      break;
    Depth += StringRef("[{(").contains(Text[0]);
    Depth -= StringRef("]})").contains(Text[0]);
    Text = Text.drop_front();
    End = Text.begin();
  }
  return StringRef(Begin, End - Begin);
}

SmallVector<PTXStatement, 2> ptxguard::parseInlinePTX(StringRef Text) {
  SmallVector<PTXStatement, 2> Statements;
  for (skipToStatement(Text); !Text.empty(); skipToStatement(Text)) {
    PTXStatement Statement;
    if (Text.consume_front("@")) {
      Statement.Guard =
          Text.take_until([](char C) { return isSpace(C) || C == '/'; });
      Text = Text.drop_front(Statement.Guard.size());
      skipBlanks(Text);
    }
    auto [Opcode, Modifiers] = consumeWord(Text).split('.');
    Statement.Opcode = Opcode;
    Modifiers.split(Statement.Modifiers, '.', -1, /*KeepEmpty=*/false);
    do {
      if (StringRef Operand = consumeOperand(Text); !Operand.empty())
        Statement.Operands.push_back(Operand);
    } while (Text.consume_front(","));
    // A declaration starts with a dot, and so has no opcode.
    if (!Opcode.empty())
      Statements.push_back(std::move(Statement));
  }
  return Statements;
}

StringRef ptxguard::inlinePTXText(const Value &V) {
  const auto *Call = dyn_cast<CallBase>(&V);
  if (!Call || !Call->isInlineAsm())
    return "";
  return cast<InlineAsm>(Call->getCalledOperand())->getAsmString();
}

SmallVector<PTXStatement, 2> ptxguard::inlinePTXOf(const Value &V) {
  return parseInlinePTX(inlinePTXText(V));
}

StringRef ptxguard::nvvmName(const Value &V) {
  const auto *Call = dyn_cast<CallBase>(&V);
  StringRef Name = Call ? Call->getCalledOperand()->getName() : "";
  return Name.consume_front("llvm.nvvm.") ? Name : "";
}

SmallVector<PTXStatement, 2> ptxguard::ptxOperationsOf(const Value &V) {
  StringRef Name = nvvmName(V);
  return parseInlinePTX(Name.empty() ? inlinePTXText(V) : Name);
}

bool ptxguard::definesUnscopedNames(StringRef Text) {
  int Depth = 0;
  for (skipBlanks(Text); !Text.empty(); skipBlanks(Text)) {
    bool IsLabel = consumeLabel(Text);
    if (Depth <= 0 && (IsLabel || Text.starts_with(".")))
      return true;
    if (Text.consume_front("{") || Text.consume_front("$("))
      ++Depth;
    else if (Text.consume_front("}") || Text.consume_front("$)"))
      --Depth;
    else if (!IsLabel && !Text.consume_front(";"))
      do
        consumeOperand(Text);
      while (Text.consume_front(","));
  }
  return false;
}

bool ptxguard::hasMemoryOperand(const CallBase &Call) {
  return Call.getAttributes().hasAttrSomewhere(Attribute::ElementType);
}

Use *ptxguard::inlinePTXArgument(CallBase &Call, StringRef Operand) {
  assert(Call.isInlineAsm() && "only inline PTX has numbered operands");
  unsigned Number = 0;
  if (!Operand.consume_front("$"))
    return nullptr;
  if (Operand.consume_front("{"))
    Operand = Operand.take_while(isDigit);
  if (Operand.getAsInteger(10, Number))
    return nullptr;

  // Outputs are numbered too, but only the indirect ones are arguments.
  unsigned Argument = 0;
  for (const InlineAsm::ConstraintInfo &Constraint :
       cast<InlineAsm>(Call.getCalledOperand())->ParseConstraints()) {
    if (Number-- == 0)
      return Constraint.Type == InlineAsm::isInput
                 ? &Call.getArgOperandUse(Argument)
                 : nullptr;
    Argument += Constraint.hasArg();
  }
  return nullptr;
}

std::optional<int64_t> ptxguard::inlinePTXConstant(CallBase &Call,
                                                   StringRef Operand) {
  if (Use *Argument = inlinePTXArgument(Call, Operand)) {
    auto *Constant = dyn_cast<ConstantInt>(Argument->get());
    return Constant ? Constant->getValue().trySExtValue() : std::nullopt;
  }
  int64_t Literal = 0;
  if (Operand.rtrim('U').getAsInteger(0, Literal))
    return std::nullopt;
  return Literal;
}
