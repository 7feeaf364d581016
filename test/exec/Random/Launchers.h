//===- Launchers.h - Ways to start a random kernel ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_EXEC_RANDOM_LAUNCHERS_H
#define PTXGUARD_EXEC_RANDOM_LAUNCHERS_H

#include "Executor/Device.h"
#include "host/core/Runtime.h"

namespace ptxguard::exec::random {

class Launcher {
public:
  virtual ~Launcher() = default;

  /// Readies the program for a launch that uses \p Buffers.
  virtual void prepare(llvm::ArrayRef<std::shared_ptr<Buffer>> Buffers) = 0;
  /// Reports, wherever they were made, end up in the outcome's Output.
  virtual Outcome launch(Shape Size, std::vector<void *> Arguments) = 0;
  /// Whether a fault stops its thread alone, so that others can follow.
  virtual bool goesOn() const { return false; }
  /// The entry that the last launch started.
  virtual std::string entry() const = 0;
  /// Whether the last launch was proved safe, and so left checks out.
  virtual bool wasProved() const { return false; }
  /// Whether the host gave the last launch other bounds than its table had.
  virtual bool wasCorrected() const { return false; }
  virtual std::string describe() const = 0;
};

/// Starts the kernel itself, as one that has never heard of ptxguard would.
class PlainLauncher : public Launcher {
public:
  PlainLauncher(Program &P, std::string Kernel, Schedule Order)
      : P(P), Kernel(std::move(Kernel)), Order(std::move(Order)) {}

  void prepare(llvm::ArrayRef<std::shared_ptr<Buffer>> Buffers) override {
    P.reset();
  }
  Outcome launch(Shape Size, std::vector<void *> Arguments) override {
    return run(Launch{P.kernel(Kernel), Size, Arguments}, Order);
  }
  std::string entry() const override { return Kernel; }
  std::string describe() const override { return "with no host runtime"; }

private:
  Program &P;
  std::string Kernel;
  Schedule Order;
};

/// Goes through the host runtime and the stand-in driver. The context and the
/// runtime's caches last from one launch to the next, until a fault ends them.
class HostedLauncher : public Launcher {
public:
  HostedLauncher(Program &P, std::string Kernel, Schedule Order,
                 const host::RuntimeOptions &Options)
      : P(P), Kernel(std::move(Kernel)), Order(std::move(Order)),
        Options(Options) {}
  ~HostedLauncher() override { close(); }

  void prepare(llvm::ArrayRef<std::shared_ptr<Buffer>> Buffers) override;
  Outcome launch(Shape Size, std::vector<void *> Arguments) override;
  bool goesOn() const override { return !Options.HaltOnError; }
  std::string entry() const override {
    return Kernel + host::Kernel::suffixOf(Started);
  }
  bool wasProved() const override { return Proved; }
  std::string describe() const override;

protected:
  /// Hands the runtime's choice of entry to the driver.
  virtual host::CUresult submit(const host::LaunchConfig &Config,
                                host::CUfunction Entry, void **Parameters);

  Program &P;
  std::string Kernel;
  std::optional<Device> GPU;
  host::Kernel *Opened = nullptr;

private:
  void close();

  Schedule Order;
  host::RuntimeOptions Options;
  std::optional<host::Runtime> Guard;
  std::vector<uint64_t> Allocated;
  host::Kernel::EntryKind Started = host::Kernel::Plain;
  bool Proved = false;
};

} // namespace ptxguard::exec::random

#endif // PTXGUARD_EXEC_RANDOM_LAUNCHERS_H
