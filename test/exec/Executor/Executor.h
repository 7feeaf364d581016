//===- Executor.h - Running NVPTX modules on the host ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A module goes through the real passes, is retargeted to the host, and runs as
// a grid of fibers under a seeded scheduler:
//
//   Program P = cantFail(Program::compile(IR, "ptxguard<bounds=off>"));
//   Buffer Out(64 * sizeof(int));
//   Outcome Result = P.launch("fill", {/*Grid=*/2, /*Block=*/32}, Out.data());
//   ASSERT_TRUE(Result.finished()) << Result;
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_EXECUTOR_EXECUTOR_H
#define PTXGUARD_EXECUTOR_EXECUTOR_H

#include "Executor/Buffer.h"
#include "ptxguard/Diagnostic.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/Error.h"
#include <functional>
#include <iosfwd>
#include <memory>
#include <set>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace ptxguard::exec {

struct Dim3 {
  unsigned X, Y, Z;

  Dim3(unsigned X = 1, unsigned Y = 1, unsigned Z = 1) : X(X), Y(Y), Z(Z) {}
  unsigned count() const { return X * Y * Z; }
  /// The coordinates of element \p Index, where X varies fastest.
  Dim3 coordinatesOf(unsigned Index) const {
    return {Index % X, Index / X % Y, Index / X / Y};
  }
  unsigned operator[](unsigned Axis) const {
    return Axis == 0 ? X : Axis == 1 ? Y : Z;
  }
};

struct Shape {
  Dim3 Grid;
  Dim3 Block;
  unsigned DynamicShared = 0;
};

struct Kernel {
  void (*Entry)(void *const *Arguments);
  std::vector<size_t> ParameterSizes;
};

struct Launch {
  const Kernel *Function;
  Shape Size;
  /// A pointer to each argument, as for cuLaunchKernel.
  std::vector<void *> Arguments;
};

struct Schedule {
  /// Decides how the threads interleave.
  uint64_t Seed = 0;
  /// How many blocks of each launch are in flight.
  unsigned ResidentBlocks = 4;
  /// The accesses and loop iterations after which, if no thread has ended, the
  /// grid counts as hung.
  uint64_t Patience = 20'000'000;
  /// The host runs meanwhile, so a long wait takes real time.
  bool HasHost = false;
  /// If set, does the host's work whenever a thread sleeps, and nothing waits.
  std::function<void()> WhileAsleep = nullptr;
};

struct Outcome {
  enum Ending {
    Finished,
    Trapped,
    AssertionFailed,
    /// An access reached a guard page, was misaligned, or named the wrong
    /// address space.
    Crashed,
    /// Every thread waits at a barrier, or the schedule's patience ran out.
    Hung,
  };

  Ending End = Finished;
  /// The assertion's message, or what crashed or hung.
  std::string Detail;
  /// What the grid printed.
  std::string Output;
  /// For each block whose threads did not all meet at one barrier, the source
  /// lines at which they waited the first time.
  std::set<std::set<unsigned>> Disagreements;

  bool finished() const { return End == Finished; }
};

std::ostream &operator<<(std::ostream &OS, const Outcome &Result);

/// Runs the launches at the same time, as on different streams.
Outcome run(llvm::ArrayRef<Launch> Launches, const Schedule &Order = {});

/// How the bounds pass treated an access, as -Rpass-analysis tells it.
struct Remark {
  std::string Name;
  std::string Function;
  unsigned Line;
};

class Program {
public:
  /// Runs \p Pipeline, in the syntax of `opt -passes`, on textual \p IR, and
  /// loads the result. \p Options, `NAME=VALUE;...`, are the defaults of the
  /// named passes and the settings of `default<O2>` and its like.
  static llvm::Expected<Program> compile(llvm::StringRef IR,
                                         llvm::StringRef Pipeline,
                                         llvm::StringRef Options = "");

  /// The same for kernels/NAME.cu, as clang leaves it before optimising.
  static llvm::Expected<Program> compileFile(llvm::StringRef Name,
                                             llvm::StringRef Pipeline,
                                             llvm::StringRef Options = "");

  Program(Program &&) noexcept;
  Program &operator=(Program &&) noexcept;
  ~Program();

  /// Null if there is none of that name.
  const Kernel *kernel(llvm::StringRef Name) const;
  const Buffer *global(llvm::StringRef Name) const;

  const llvm::StringMap<Kernel> &kernels() const { return Kernels; }
  const llvm::StringMap<std::unique_ptr<Buffer>> &globals() const {
    return Globals;
  }

  /// Gives each variable its first contents again, as a new context would.
  void reset();

  llvm::ArrayRef<Diagnostic> warnings() const { return Warnings; }
  llvm::ArrayRef<Remark> remarks() const { return Remarks; }

  /// Runs one grid. Each argument has the size of its parameter.
  template <typename... Types>
  Outcome launch(llvm::StringRef Name, Shape Size, Types... Values) const {
    return run(Launch{&kernelTaking(Name, {sizeof(Types)...}),
                      Size,
                      {static_cast<void *>(&Values)...}},
               Order);
  }

  /// The schedule of launch().
  Schedule Order;

private:
  Program();
  const Kernel &kernelTaking(llvm::StringRef Name,
                             llvm::ArrayRef<size_t> Sizes) const;

  std::unique_ptr<llvm::orc::LLJIT> JIT;
  llvm::StringMap<Kernel> Kernels;
  llvm::StringMap<std::unique_ptr<Buffer>> Globals;
  /// The first contents of the variables that do not start as zero.
  llvm::StringMap<const void *> Images;
  std::vector<Diagnostic> Warnings;
  std::vector<Remark> Remarks;
};

} // namespace ptxguard::exec

#endif // PTXGUARD_EXECUTOR_EXECUTOR_H
