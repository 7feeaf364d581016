//===- RegisterNames.cpp - One % before a register in inline PTX ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// In an asm statement with operands, nvcc copies a `%` that starts no operand,
// so `mov.u32 %0, %laneid;` is common. clang wants `%%laneid`. The text often
// comes from macros, so it is changed on its way from them to the parser.
//
//===----------------------------------------------------------------------===//

#include "Dialect/Dialect.h"
#include "clang/Basic/CharInfo.h"
#include "clang/Lex/Preprocessor.h"

using namespace clang;
using namespace ptxguard;

/// Whether \p Text, which follows a `%`, is a name. One letter before an
/// operand, as in `%k1` or `%l[done]`, is a modifier of it.
static bool startsName(StringRef Text) {
  if (Text.empty() || !isAsciiIdentifierStart(Text[0]))
    return false;
  return Text.size() == 1 || (!isDigit(Text[1]) && Text[1] != '[');
}

/// Doubles each `%` before a name in the spelling of a literal. \p Open says
/// whether the text so far ends in a single `%`.
static std::string escapeNames(StringRef Spelling, bool &Open) {
  bool IsRaw = Spelling.starts_with("R");
  size_t Start = Spelling.find(IsRaw ? '(' : '"') + 1;
  size_t End = Spelling.rfind(IsRaw ? ')' : '"');
  std::string Escaped = Spelling.take_front(Start).str();
  for (size_t At = Start; At < End; ++At) {
    if (Open && startsName(Spelling.slice(At, End)))
      Escaped += '%';
    Open = !Open && Spelling[At] == '%';
    Escaped += Spelling[At];
  }
  return Escaped + Spelling.drop_front(End).str();
}

/// Reads the rest of an asm's text, and puts it back escaped.
static void escapeText(Preprocessor &PP) {
  SmallVector<Token> Read;
  do
    PP.Lex(Read.emplace_back());
  while (Read.back().is(tok::string_literal));

  // Without operands, both compilers copy the text as it is.
  if (Read.back().isOneOf(tok::colon, tok::coloncolon)) {
    bool Open = false;
    for (Token &Literal : llvm::drop_end(Read)) {
      std::string Spelling = PP.getSpelling(Literal);
      std::string Escaped = escapeNames(Spelling, Open);
      if (Escaped != Spelling) {
        Literal.clearFlag(Token::NeedsCleaning);
        PP.CreateString(Escaped, Literal, Literal.getLocation(),
                        Literal.getLocation());
      }
    }
  }
  auto Stream = std::make_unique<Token[]>(Read.size());
  llvm::copy(Read, Stream.get());
  PP.EnterTokenStream(std::move(Stream), Read.size(),
                      /*DisableMacroExpansion=*/true, /*IsReinject=*/true);
}

void dialect::escapeRegisterNames(Preprocessor &PP) {
  PP.setTokenWatcher([&PP, AfterKeyword = false](const Token &Seen) mutable {
    if (Seen.isOneOf(tok::kw_volatile, tok::kw_inline))
      return;
    // While the parser is only looking ahead, it records what is read, and
    // would see the text twice.
    if (std::exchange(AfterKeyword, Seen.is(tok::kw_asm)) &&
        Seen.is(tok::l_paren) && !PP.isBacktrackEnabled())
      escapeText(PP);
  });
}
