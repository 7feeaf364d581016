//===- Tally.h - What a run of random kernels put to the test ---*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_TEST_EXEC_RANDOM_TALLY_H
#define PTXGUARD_TEST_EXEC_RANDOM_TALLY_H

#include "Random/Launchers.h"
#include "Random/Trial.h"

namespace ptxguard::exec::random {

/// Counts kernels by the way they were launched, by their flaws, and by the
/// optimisations of checks that their launches depended on. Those go by the names of the bounds
/// pass's remarks.
class Tally {
public:
  struct Kernels {
    /// A launch stayed in bounds, and ran an access so optimised.
    unsigned Clean = 0;
    /// In a launch that left its bounds, every bad access was so optimised.
    unsigned Stopped = 0;
  };

  void beginKernel(const Source &Next, llvm::ArrayRef<Remark> OfModule);
  /// \p T has just run through \p Route.
  void add(const Trial &T, const Launcher &Route);
  /// \p T has gone on after its faults, and was held to the oracle's memory.
  void addRecovery(const Trial &T);

  Kernels of(llvm::StringRef Name) const;
  friend std::ostream &operator<<(std::ostream &OS, const Tally &Seen);

private:
  void countFlaws(const Trial &T, const Launcher &Route);
  void count(const std::string &Name, bool IsClean);

  const Source *K = nullptr;
  llvm::ArrayRef<Remark> Remarks;
  std::set<std::pair<std::string, bool>> CountedForKernel;
  std::map<std::string, Kernels, std::less<>> Counts;
  unsigned KernelCount = 0, Launches = 0;
};

} // namespace ptxguard::exec::random

#endif // PTXGUARD_TEST_EXEC_RANDOM_TALLY_H
