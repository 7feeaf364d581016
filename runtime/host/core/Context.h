//===- Context.h - What the runtime keeps for a CUDA context --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_CONTEXT_H
#define PTXGUARD_HOST_CORE_CONTEXT_H

#include "host/core/AllocationTable.h"
#include "host/core/ArgumentCopies.h"
#include "host/core/Fault.h"
#include "host/core/Pool.h"
#include <atomic>

namespace ptxguard::host {

/// Members that call the driver need the context to be current. Only
/// hasNewFault() is thread-safe.
class Context {
public:
  Context(const Driver &CUDA, CUcontext Handle, unsigned long long Id);
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;
  ~Context();

  /// Sets up the fault log, unless that is done. A failure can be retried.
  CUresult prepare(bool GoOn);

  /// Makes \p Module report through the fault log, and copies the site table at
  /// \p Sites, unless that is 0.
  CUresult connect(CUmodule Module, CUdeviceptr Sites);

  /// Copies on a stream of the runtime's own and waits, so that neither depends
  /// on the program's streams. The caller holds a RelaxedCapture.
  CUresult copyToDevice(CUdeviceptr To, const void *From, size_t Bytes) const;
  CUresult copyToHost(void *To, CUdeviceptr From, size_t Bytes) const;

  bool hasNewFault() const;
  void takeNewFaults(FunctionRef<void(const Fault &)> Visit);
  /// Visits each fault taken so far with the number of threads that it stopped,
  /// which is 0 if the context has died. Returns the threads stopped at sites
  /// for which the log had no room.
  uint64_t countFaults(FunctionRef<void(const Fault &, uint64_t)> Visit) const;
  /// Lets each site report again. No guarded kernel may be running.
  CUresult clearFaults();

  /// Waits until the context's work has ended, or for \p Milliseconds.
  bool awaitIdle(uint64_t Milliseconds) const;

  /// Runs \p Action with the context current, unless it has been destroyed.
  void whileCurrent(FunctionRef<void()> Action) const;

  /// The context is gone, and took the runtime's device resources with it.
  void markDestroyed() { IsDestroyed = true; }
  bool is(unsigned long long OtherId) const {
    return Id == OtherId && !IsDestroyed;
  }

  const Driver &CUDA;
  bool ReachesHostMemory = false;
  AllocationTable Table;
  ArgumentCopies Copies{*this};
  Pool LocalArrays{*this};
  Context *Next = nullptr;

private:
  /// Kept for good, since a fault may be read after its module is unloaded.
  struct HeldTable {
    HeldTable *Next;
    /// The rest of the table follows.
    ABI::SiteTableHeader Header;
  };

  CUresult writeEmptyLog() const;
  CUresult hold(CUdeviceptr Sites);
  const ABI::SiteTableHeader *findTable(uint64_t Identity) const;
  Fault fault(uint32_t Index) const {
    return {Records[Index], findTable(Records[Index].Table)};
  }

  CUcontext Handle;
  unsigned long long Id;
  std::atomic<bool> IsDestroyed{false};
  bool IsPrepared = false, GoesOn = false;
  CUstream Stream = nullptr;
  CUdeviceptr Log = 0, RecordsOnDevice = 0;
  /// Memory of the process rather than the driver, to outlive the context.
  ABI::LoggedFault *const Records;
  std::atomic<HeldTable *> Tables{nullptr};
  std::atomic<uint32_t> NumTaken{0};
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_CONTEXT_H
