//===- Report.h - Reading a fault report ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_RANDOM_REPORT_H
#define PTXGUARD_RANDOM_REPORT_H

#include "Executor/Executor.h"
#include <vector>

namespace ptxguard::exec::random {

/// What can be wrong with an access.
enum class Flaw { Outside, Misaligned, Index };

struct Report {
  Flaw Cause = Flaw::Outside;
  std::string Space;
  std::string Kind;
  uint64_t Bytes = 0;
  /// 0 if the optimiser lost it.
  unsigned Line = 0;
  Dim3 Block, Thread;
  /// For Flaw::Index, the index and its extent. Neither for Flaw::Misaligned.
  int64_t Offset = 0;
  uint64_t ObjectSize = 0;
};

/// One for each `ptxguard: error:` in \p Text. Any but the report of a Flaw
/// is left blank.
std::vector<Report> parseReports(llvm::StringRef Text);

} // namespace ptxguard::exec::random

#endif // PTXGUARD_RANDOM_REPORT_H
