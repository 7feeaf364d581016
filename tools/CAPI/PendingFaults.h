//===- PendingFaults.h - The faults that wait for the caller --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_CAPI_PENDINGFAULTS_H
#define PTXGUARD_CAPI_PENDINGFAULTS_H

#include "CAPI/OwnedFault.h"
#include <deque>
#include <memory>

namespace ptxguard::capi {

/// Those of the library's own runtime and of the ones that it supervises, once
/// they are out of the fault logs. Thread-safe, and never destroyed.
class PendingFaults {
public:
  static PendingFaults &get();

  void add(const host::Fault &Taken, Attribution Known, bool Halts);
  /// The oldest, or null.
  std::unique_ptr<OwnedFault> take();
  /// Takes no lock.
  bool empty() const { return IsEmpty; }

private:
  std::mutex Mutex;
  std::deque<std::unique_ptr<OwnedFault>> Queue;
  std::atomic<bool> IsEmpty{true};
};

} // namespace ptxguard::capi

#endif // PTXGUARD_CAPI_PENDINGFAULTS_H
