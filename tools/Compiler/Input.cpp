//===- Input.cpp - Reading IR that may be anything ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/Input.h"
#include "Compiler/LaterLiterals.h"
#include "Compiler/Message.h"
#include "Compiler/TritonDialect.h"
#include "Support/Compat.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;
using namespace ptxguard;

Error ptxguard::checkSize(StringRef Name, uint64_t Bytes) {
  if (Bytes == 0)
    return errorIn(Name, "the input is empty");
  if (Bytes > MaxInputBytes)
    return errorIn(Name,
                   formatv("the input has {0:N} bytes; the limit is {1} MiB",
                           Bytes, MaxInputBytes >> 20));
  return Error::success();
}

Expected<StringRef> ptxguard::asText(MemoryBufferRef File, StringRef Wanted) {
  StringRef Name = File.getBufferIdentifier(), Text = File.getBuffer();
  if (hasUTF16ByteOrderMark({Text.data(), Text.size()}))
    return errorIn(Name, "the input is UTF-16 text; save it as UTF-8");
  Text.consume_front("\xEF\xBB\xBF");
  // A caller in C may count the terminator.
  Text.consume_back(StringRef("\0", 1));
  if (Text.contains('\0'))
    return errorIn(Name, "the input is binary data, not " + Wanted);
  return Text;
}

Error ptxguard::checkNesting(StringRef Name, StringRef Text) {
  unsigned Depth = 0;
  for (size_t At = 0; At < Text.size(); ++At) {
    char C = Text[At];
    if (C == '"') {
      for (++At; At < Text.size() && Text[At] != '"'; ++At)
        At += Text[At] == '\\';
    } else if (C == ';') {
      At = std::min(Text.find('\n', At), Text.size());
    } else if (C == ')' || C == ']' || C == '}' || C == '>') {
      Depth -= Depth > 0;
    } else if ((C == '(' || C == '[' || C == '{' || C == '<') &&
               ++Depth > MaxNesting) {
      Message M = Message::error(Name, "brackets nest more than " +
                                           Twine(MaxNesting) + " deep");
      M.Line = Text.take_front(At).count('\n') + 1;
      return make_error<LocatedError>(std::move(M));
    }
  }
  return Error::success();
}

/// Front ends spell the layout as their own LLVM did, or leave it out.
static std::optional<std::string> layoutFor(StringRef TripleName, StringRef) {
  Triple Target(TripleName);
  if (Target.getArch() != Triple::nvptx64)
    return std::nullopt;
  return compat::dataLayoutOf(Target);
}

static Expected<std::unique_ptr<Module>> parseText(MemoryBufferRef File,
                                                   LLVMContext &Context) {
  StringRef Name = File.getBufferIdentifier();
  Expected<StringRef> Text = asText(File, "LLVM IR or bitcode");
  if (!Text)
    return Text.takeError();
  if (Error E = checkSize(Name, Text->trim().size()))
    return E;
  if (Error E = checkNesting(Name, *Text))
    return E;

  // The lexer needs a terminator, which the caller's buffer may lack.
  std::string Terminated = Text->str();
  SMDiagnostic Problem;
  if (std::unique_ptr<Module> M = parseAssembly({Terminated, Name}, Problem,
                                                Context, nullptr, layoutFor))
    return M;
  // Lines stay the same, but columns are those of the input only the first
  // time.
  if (std::string Respelt = respellLaterLiterals(*Text);
      Respelt != Terminated) {
    SMDiagnostic Again;
    if (std::unique_ptr<Module> M =
            parseAssembly({Respelt, Name}, Again, Context, nullptr, layoutFor))
      return M;
    if (Again.getLineNo() > Problem.getLineNo())
      Problem = Again;
  }
  Message M =
      Message::error(Name, "not valid LLVM IR: " + Problem.getMessage());
  M.Line = std::max(Problem.getLineNo(), 0);
  M.Column = Problem.getColumnNo() + 1;
  if (M.Line > Text->rtrim().count('\n'))
    M.Text += "; is the input cut off?";
  return make_error<LocatedError>(std::move(M));
}

static Expected<std::unique_ptr<Module>> parseBitcode(MemoryBufferRef File,
                                                      LLVMContext &Context) {
  Expected<std::unique_ptr<Module>> M =
      parseBitcodeFile(File, Context, ParserCallbacks(layoutFor));
  if (M)
    return M;
  return errorIn(File.getBufferIdentifier(),
                 "the bitcode is cut off, damaged or from a later LLVM: " +
                     toString(M.takeError()));
}

/// Left to themselves, the parsers verify a module that has debug info, print
/// what is wrong with it and end the process.
static void deferVerification() {
  [[maybe_unused]] static const bool Once =
      cl::getRegisteredOptions()
          .lookup("disable-auto-upgrade-debug-info")
          ->addOccurrence(0, "", "true");
}

static Error verify(Module &M, StringRef Name) {
  std::string Problems;
  raw_string_ostream OS(Problems);
  bool BrokenDebugInfo = false;
  if (verifyModule(M, &OS, &BrokenDebugInfo))
    return errorIn(Name, "the module is not valid: " +
                             StringRef(Problems).take_front(1000).rtrim());
  if ((BrokenDebugInfo ||
       getDebugMetadataVersionFromModule(M) != DEBUG_METADATA_VERSION) &&
      StripDebugInfo(M))
    M.getContext().diagnose(DiagnosticInfoIgnoringInvalidDebugMetadata(M));
  return Error::success();
}

Expected<std::unique_ptr<Module>> ptxguard::readModule(MemoryBufferRef File,
                                                       LLVMContext &Context) {
  StringRef Name = File.getBufferIdentifier();
  if (Error E = checkSize(Name, File.getBufferSize()))
    return E;
  deferVerification();
  Expected<std::unique_ptr<Module>> M =
      identify_magic(File.getBuffer()) == file_magic::bitcode
          ? parseBitcode(File, Context)
          : parseText(File, Context);
  if (!M)
    return M;

  adoptTritonModule(**M);
  const Triple &Target = (*M)->getTargetTriple();
  if (Target.empty())
    return errorIn(Name, "the module names no target; it needs the line "
                         "'target triple = \"nvptx64-nvidia-cuda\"'");
  if (Target.getArch() != Triple::nvptx64)
    return errorIn(Name, "the module is for " + Target.str() +
                             ", and ptxguard compiles for nvptx64 only");
  if (Error E = verify(**M, Name))
    return E;
  (*M)->setTargetTriple(Triple("nvptx64-nvidia-cuda"));
  return M;
}
