//===- LaunchBrackets.cpp - Launches that a formatter has split -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Editors that take CUDA for C++ write `k << <1, 32 >> > (p)`, and nvcc reads
// that as a launch. clang is given the file with the third character of each
// bracket moved before the gap, so every other token keeps its line and column.
//
//===----------------------------------------------------------------------===//

#include "Dialect/Dialect.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace clang;
using namespace ptxguard;

namespace {
class BracketJoiner : public PPCallbacks {
public:
  explicit BracketJoiner(Preprocessor &PP) : PP(PP) {}
  void join(FileEntryRef File);

private:
  void InclusionDirective(SourceLocation, const Token &, StringRef, bool,
                          CharSourceRange, OptionalFileEntryRef File, StringRef,
                          StringRef, const Module *, bool,
                          SrcMgr::CharacteristicKind) override {
    if (File)
      join(*File);
  }

  Preprocessor &PP;
  llvm::DenseSet<const FileEntry *> Seen;
};

struct Lexeme {
  tok::TokenKind Kind = tok::unknown;
  StringRef Text;
};
} // namespace

/// Whether \p Text has `<<` before another `<` or a comment, as most files do
/// not.
static bool mayLaunch(StringRef Text) {
  while (!(Text = Text.split("<<").second.ltrim(" \t\r\n\\")).empty())
    if (Text.front() == '<' || Text.front() == '/')
      return true;
  return false;
}

/// Returns \p Text with its brackets joined.
static std::string joinBrackets(StringRef Text, const LangOptions &Language) {
  std::string Joined = Text.str();
  auto Join = [&](const Lexeme &Two, const Lexeme &One) {
    auto At = [&](const char *Place) {
      return Joined.begin() + (Place - Text.begin());
    };
    std::rotate(At(Two.Text.end()), At(One.Text.end() - 1), At(One.Text.end()));
  };

  Lexer Raw(SourceLocation(), Language, Text.begin(), Text.begin(), Text.end());
  Lexeme Third, Second, Last;
  bool InLaunch = false;
  for (Token Next; Last.Kind != tok::eof;) {
    Raw.LexFromRawLexer(Next);
    Third = std::exchange(Second, Last);
    Last = {Next.getKind(),
            {Raw.getBufferLocation() - Next.getLength(), Next.getLength()}};
    if (Second.Kind == tok::lessless && Last.Kind == tok::less &&
        Third.Text != "operator") {
      Join(Second, Last);
      InLaunch = true;
    } else if (Last.Kind == tok::lesslessless) {
      InLaunch = Second.Text != "operator";
    } else if (InLaunch && Second.Kind == tok::greatergreater &&
               Last.Kind == tok::greater) {
      // Should it close three templates instead, it still does.
      Join(Second, Last);
    } else if (Last.Kind == tok::semi) {
      InLaunch = false;
    }
  }
  return Joined;
}

void BracketJoiner::join(FileEntryRef File) {
  if (!Seen.insert(&File.getFileEntry()).second)
    return;
  SourceManager &Sources = PP.getSourceManager();
  std::optional<llvm::MemoryBufferRef> Buffer =
      Sources.getMemoryBufferForFileOrNone(File);
  if (!Buffer || !mayLaunch(Buffer->getBuffer()))
    return;
  std::string Joined = joinBrackets(Buffer->getBuffer(), PP.getLangOpts());
  if (Joined != Buffer->getBuffer())
    Sources.overrideFileContents(
        File, llvm::MemoryBuffer::getMemBufferCopy(Joined, File.getName()));
}

void dialect::joinLaunchBrackets(Preprocessor &PP) {
  auto Joiner = std::make_unique<BracketJoiner>(PP);
  const SourceManager &Sources = PP.getSourceManager();
  if (OptionalFileEntryRef Main =
          Sources.getFileEntryRefForID(Sources.getMainFileID()))
    Joiner->join(*Main);
  PP.addPPCallbacks(std::move(Joiner));
}
