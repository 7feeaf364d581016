//===- Spellings.cpp - Tokens that clang wants spelt otherwise ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//   asm("mov.u32 %0, %laneid;" : ...)   asm("mov.u32 %0, %%laneid;" : ...)
//   asm("..." :: "l"(a) "r"(b))         asm("..." :: "l"(a), "r"(b))
//   k<<<{4, 4}, 32>>>(p)                k<<<dim3{4, 4}, 32>>>(p)
//
// These often come from macros, so they are changed on their way from the
// preprocessor to the parser.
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

static void putBack(Preprocessor &PP, ArrayRef<Token> Read) {
  auto Stream = std::make_unique<Token[]>(Read.size());
  llvm::copy(Read, Stream.get());
  PP.EnterTokenStream(std::move(Stream), Read.size(),
                      /*DisableMacroExpansion=*/true, /*IsReinject=*/true);
}

static int nestingOf(const Token &Word) {
  return Word.isOneOf(tok::l_brace, tok::l_paren, tok::l_square) -
         Word.isOneOf(tok::r_brace, tok::r_paren, tok::r_square);
}

static void escapeText(Preprocessor &PP, MutableArrayRef<Token> Literals) {
  bool Open = false;
  for (Token &Literal : Literals) {
    std::string Spelling = PP.getSpelling(Literal);
    std::string Escaped = escapeNames(Spelling, Open);
    if (Escaped != Spelling) {
      Literal.clearFlag(Token::NeedsCleaning);
      PP.CreateString(Escaped, Literal, Literal.getLocation(),
                      Literal.getLocation());
    }
  }
}

/// Reads the rest of an asm statement, and puts it back respelt.
static void respellAsm(Preprocessor &PP) {
  SmallVector<Token> Read;
  Token Next;
  for (PP.Lex(Next); Next.is(tok::string_literal); PP.Lex(Next))
    Read.push_back(Next);
  // Without operands, both compilers copy the text as it is.
  if (Next.isOneOf(tok::colon, tok::coloncolon) &&
      PP.getLangOpts().CUDAIsDevice)
    escapeText(PP, Read);

  for (int Depth = 0; (Depth += nestingOf(Next)) >= 0 && Next.isNot(tok::eof);
       PP.Lex(Next)) {
    // CUDA 12's own <cuda/barrier> lacks such a comma.
    if (!Depth && Next.is(tok::string_literal) && Read.back().is(tok::r_paren))
      Read.emplace_back(Token(Read.back())).setKind(tok::comma);
    Read.push_back(Next);
  }
  Read.push_back(Next);
  putBack(PP, Read);
}

/// Reads the rest of a launch's shape, and puts it back with each list in
/// braces made a dim3.
static void nameBracedShapes(Preprocessor &PP) {
  SmallVector<Token> Read;
  int Depth = 0;
  Token Next;
  do {
    PP.Lex(Next);
    if (Next.is(tok::l_brace) && !Depth &&
        (Read.empty() || Read.back().is(tok::comma))) {
      Token &Type = Read.emplace_back(Next);
      Type.setKind(tok::identifier);
      Type.setIdentifierInfo(PP.getIdentifierInfo("dim3"));
    }
    Depth += nestingOf(Next);
    Read.push_back(Next);
  } while (!Next.isOneOf(tok::greatergreatergreater, tok::semi, tok::eof));
  putBack(PP, Read);
}

void dialect::respellTokens(Preprocessor &PP) {
  PP.setTokenWatcher([&PP, Last = tok::unknown](const Token &Seen) mutable {
    if (Seen.isOneOf(tok::kw_volatile, tok::kw_inline))
      return;
    tok::TokenKind Before = std::exchange(Last, Seen.getKind());
    // While the parser is only looking ahead, it records what is read, and
    // would see the tokens twice.
    if (PP.isBacktrackEnabled())
      return;
    if (Before == tok::kw_asm && Seen.is(tok::l_paren))
      respellAsm(PP);
    else if (Before != tok::kw_operator && Seen.is(tok::lesslessless))
      nameBracedShapes(PP);
  });
}
