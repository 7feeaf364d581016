//===- StaleLauncher.h - Launches with a table that is out of date --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_EXEC_RANDOM_STALELAUNCHER_H
#define PTXGUARD_EXEC_RANDOM_STALELAUNCHER_H

#include "Random/Launchers.h"

namespace ptxguard::exec::random {

/// Puts a table of its own in place of the host runtime's, and answers the
/// kernel's questions with the true buffers.
class StaleLauncher : public HostedLauncher {
public:
  using HostedLauncher::HostedLauncher;

  void prepare(llvm::ArrayRef<std::shared_ptr<Buffer>> Buffers) override;
  std::string entry() const override;
  bool wasProved() const override;
  bool wasCorrected() const override { return IsCorrected; }
  std::string describe() const override;

  /// Start the graph entry, if the kernel has one.
  bool IsGraph = true;
  bool Answers = true;
  /// Turns the true allocations into those of the table. At most one may be
  /// freed, since such bounds do not say which it was.
  std::function<void(std::vector<ABI::Allocation> &)> Distort;
  /// Of the last launch.
  ABI::Mailbox Mail{};

private:
  host::CUresult submit(const host::LaunchConfig &Config,
                        host::CUfunction Entry, void **Parameters) override;
  bool startsGraph() const;
  ABI::TableView buildTable();
  void answer();

  std::vector<ABI::Allocation> Truth, Believed;
  std::optional<Buffer> Table;
  ABI::TableView View{};
  bool IsCorrected = false;
};

} // namespace ptxguard::exec::random

#endif // PTXGUARD_EXEC_RANDOM_STALELAUNCHER_H
