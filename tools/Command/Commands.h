//===- Commands.h - The subcommands ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each prints its own errors, and returns the exit status.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_COMMAND_COMMANDS_H
#define PTXGUARD_COMMAND_COMMANDS_H

#include "Command/Unit.h"
#include "Compiler/Compile.h"

namespace ptxguard {

enum ExitStatus {
  ExitSuccess = 0,
  /// `check` has findings, `compile` was refused, or `doctor` misses something.
  ExitFindings = 1,
  /// The command line or an input is bad.
  ExitTrouble = 2,
};

enum class Format { Text, JSON, SARIF };

/// The files of one program, compiled together.
struct Program {
  Compilation Result;
  /// Gives the options of the whole: the first CUDA source, if there is one.
  Unit Lead;
};

/// Compiles \p Paths, and prints the messages other than remarks.
llvm::Expected<Program> compileProgram(llvm::ArrayRef<std::string> Paths,
                                       const Settings &Given,
                                       Examiner Examine = {});

inline int exitStatusOf(const Compilation &Done) {
  if (Done.Status == Compilation::Success)
    return ExitSuccess;
  return Done.Status == Compilation::Rejected ? ExitFindings : ExitTrouble;
}

/// \p Kind is the extension of the kind of output; if empty, that of \p Output.
int runCompile(llvm::ArrayRef<std::string> Inputs, Settings Given,
               llvm::StringRef Output, llvm::StringRef Kind);

struct CheckOptions {
  Format Style;
  std::string Output;
  /// 0 means one for each processor.
  unsigned Jobs;
  bool Quiet;
  /// The baseline to compare with, and the one to write. Each may be empty.
  std::string OldBaseline, NewBaseline;
};

int runCheck(llvm::ArrayRef<std::string> Inputs, Settings Given,
             const CheckOptions &Opts);

/// \p ResidentThreads is 0 to ask this machine's GPU.
int runInspect(llvm::ArrayRef<std::string> Inputs, Settings Given, Format Style,
               uint64_t ResidentThreads);

int runDoctor();

} // namespace ptxguard

#endif // PTXGUARD_COMMAND_COMMANDS_H
