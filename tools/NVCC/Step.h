//===- Step.h - One step of a build ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_STEP_H
#define PTXGUARD_NVCC_STEP_H

#include "Toolchain/Process.h"
#include <functional>

namespace ptxguard::nvcc {

struct Outcome {
  int Status = 0;
  /// What a step with a Marker printed, if it failed. The user has not seen it.
  std::string Errors;
  bool HasBranchForClang = false;
};

struct Step {
  /// The program to run or, if there is Work, one that would do much the same.
  CommandLine Line;
  std::function<llvm::Error()> Work;
  /// If set, runs Line in its own way, and gives its exit status.
  std::function<llvm::Expected<int>()> Runner;
  /// For a run of clang that poses as nvcc: a file that it creates if the code
  /// has a branch for clang.
  std::string Marker;

  // NOLINTNEXTLINE(google-explicit-constructor): most steps are a command.
  Step(CommandLine Line, std::function<llvm::Error()> Work = {})
      : Line(std::move(Line)), Work(std::move(Work)) {}

  /// Writes the temporary files \p Parts, one after another, to \p Output.
  /// Compilers and linkers would replace a link, or leave half a file.
  static Step deliver(const CommandLine &Parts, const std::string &Output,
                      bool Executable = false);

  /// Gives each directive at the head of a PTX file the value in \p Directives,
  /// such as ".target sm_100f", and avoids the fault of
  /// Compiler/NarrowStores.h.
  static Step fitToToolkit(const std::string &PTX,
                           const CommandLine &Directives);

  llvm::Expected<Outcome> run() const;
};

} // namespace ptxguard::nvcc

#endif // PTXGUARD_NVCC_STEP_H
