//===- Message.h - What a compilation has to say --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_COMPILER_MESSAGE_H
#define PTXGUARD_COMPILER_MESSAGE_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"
#include <string>
#include <vector>

namespace ptxguard {

/// A diagnostic or remark from the parser, a pass or the back end. It refers to
/// no IR, and so outlives the compilation.
struct Message {
  enum Kind { Error, Warning, Note, Remark };

  Kind Level = Error;
  std::string Text;
  /// A warning's or note's name without `ptxguard-`, or a remark's `PASS/NAME`.
  std::string Name;
  std::string File;
  /// What a relative File is relative to.
  std::string Directory;
  unsigned Line = 0;
  unsigned Column = 0;
  /// The demangled name of the function concerned.
  std::string Function;
  /// Its name in the IR, for a remark.
  std::string Symbol;
  /// A remark's named values.
  std::vector<std::pair<std::string, std::string>> Arguments;
  std::vector<Message> Notes;

  static Message error(llvm::StringRef File, const llvm::Twine &Text);

  llvm::StringRef levelName() const;
  /// "FILE:LINE:COL", or as much of it as is known.
  std::string place() const;
  /// The path by which this process can open File.
  std::string path() const;
  /// Text, and the tag `[ptxguard-NAME]` if it has one.
  std::string taggedText() const;
  /// Prints the message and its notes, one a line.
  void print(llvm::raw_ostream &OS) const;
};

/// An error that knows its place.
class LocatedError : public llvm::ErrorInfo<LocatedError> {
public:
  static char ID;

  explicit LocatedError(Message Content) : Content(std::move(Content)) {}
  void log(llvm::raw_ostream &OS) const override;
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }

  Message Content;
};

llvm::Error errorIn(llvm::StringRef File, const llvm::Twine &Text);

/// Consumes \p E, whatever its kind.
Message toMessage(llvm::Error E);

} // namespace ptxguard

#endif // PTXGUARD_COMPILER_MESSAGE_H
