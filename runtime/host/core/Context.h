//===- Context.h - What the runtime keeps for a CUDA context --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_CONTEXT_H
#define PTXGUARD_HOST_CORE_CONTEXT_H

#include "host/core/AllocationTable.h"
#include "host/core/ArgumentBounds.h"
#include "host/core/ArgumentCopies.h"
#include "host/core/DeviceStacks.h"
#include "host/core/Fault.h"
#include "host/core/Job.h"
#include "host/core/ModuleVariables.h"
#include "host/core/PendingFrees.h"
#include "host/core/Pool.h"
#include "host/core/RaceSampling.h"
#include "host/core/Suppressions.h"
#include "host/core/Transfers.h"
#include <atomic>

namespace ptxguard::host {

/// Members that call the driver need the context to be current. The caller
/// keeps threads apart in those that set up, and in those that take faults.
class Context {
public:
  Context(const Driver &CUDA, Allocations &Known, Suppressions &Suppressed,
          CUcontext Handle, unsigned long long Id);
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;
  ~Context();

  /// Frees what the runtime holds in the driver, and leaves the modules that
  /// are still loaded as they were before it came.
  void release();
  /// Notes a pointer to the runtime's memory, in a variable of a module.
  void noteLink(CUdeviceptr Address);

  /// Sets up the fault log, and reads what the kernels of \p Module will need,
  /// unless that is done. A failure can be retried.
  CUresult prepare(bool GoOn, CUmodule Module);

  /// Makes \p Module report through the fault log, and copies the site table at
  /// \p Sites, unless that is 0.
  CUresult connect(CUmodule Module, CUdeviceptr Sites);

  /// Runs \p Launch with a table of the allocations, as
  /// AllocationTable::lend().
  void lendTable(AllocationTable::Form Wanted, CUstream Stream,
                 FunctionRef<void(ABI::TableView)> Launch);
  /// Makes the allocations current for a graph that may be launched unseen.
  /// Returns whether there was room.
  bool publishForGraphs();

  /// Answers the question of a thread whose check has failed, if there is one.
  bool answer();
  /// Whether threads have given up on an answer since the last call.
  bool takeAbandoned();
  /// Whether a thread has newly given up on a loop, after a skipped access.
  bool takeGivenUp();
  /// Why a block has newly gone without its checks for races, if one has.
  ABI::RaceGap takeRaceGap();

  /// The fault log, once it is prepared.
  CUdeviceptr log() const { return Log; }
  /// Device memory of the runtime's own.
  CUresult allocate(size_t Bytes, CUdeviceptr &Address);

  /// It may turn out to be suppressed.
  bool hasNewFault() const;
  bool hasTakenFaults() const { return NumTaken; }
  /// Passes over those that are suppressed, and counts them.
  void takeNewFaults(FunctionRef<void(const Fault &)> Visit);
  /// Visits each fault that takeNewFaults() did with the number of threads that
  /// it stopped, which is 0 if the context has died, and brings the counts of
  /// the suppressions up to date. Returns the threads stopped at sites for
  /// which the log had no room.
  uint64_t countFaults(FunctionRef<void(const Fault &, uint64_t)> Visit);
  /// How many sites the log has room for.
  uint32_t numRecords() const { return ABI::MaxFaultSites + NumMore; }
  /// Lets each site report again. No guarded kernel may be running.
  CUresult clearFaults();

  /// Waits until the context's work has ended, or for \p Milliseconds.
  bool awaitIdle(uint64_t Milliseconds) const;

  /// Runs \p Action with the context current, unless it has been destroyed.
  void whileCurrent(FunctionRef<void()> Action) const;

  /// The context is gone, and took the runtime's device resources with it.
  void markDestroyed() { IsDestroyed = true; }
  /// Other code may have destroyed it unseen.
  bool isAlive() const;
  bool is(unsigned long long OtherId) const {
    return Id == OtherId && !IsDestroyed;
  }

  const Driver &CUDA;
  DeviceName Device;
  bool ReachesHostMemory = false;
  /// Kernels have been given a table, and the nodes of graphs read one.
  std::atomic<bool> HasTable{false}, HasGraphNodes{false};
  mutable Transfers Copier{CUDA};
  ModuleVariables Variables{CUDA, Copier};
  PendingFrees Frees{CUDA};
  OpenChoices Choices;
  ArgumentCopies Copies{*this};
  Pool LocalArrays{*this};
  Shadows RaceShadows{*this};
  DeviceStacks Stacks{*this};
  Context *Next = nullptr;

private:
  /// Kept for good, since a fault may be read after its module is unloaded.
  struct HeldTable {
    HeldTable *Next;
    /// The rest of the table follows.
    ABI::SiteTableHeader Header;
  };

  /// Memory of the process rather than the driver, to outlive the context.
  struct alignas(ABI::LoggedFault) HostPages {
    ABI::Mailbox Questions;
    char Staging[64 << 10];

    /// They follow.
    ABI::LoggedFault *records() {
      return reinterpret_cast<ABI::LoggedFault *>(this + 1);
    }
  };

  /// What became of a record that was taken.
  struct Outcome {
    /// What suppressed it, and how many of its threads that has counted.
    Suppressions::Rule *Matched;
    uint64_t Counted;
    /// The record that was reported for its site.
    uint32_t Reported;
  };

  size_t pagesBytes() const {
    return sizeof(HostPages) + numRecords() * sizeof(ABI::LoggedFault);
  }
  Outcome judge(uint32_t Index, const Fault &F) const;

  CUresult openLog(bool GoOn);
  CUresult clearMoreTallies(uint32_t Count);
  CUresult writeOnce(CUdeviceptr Address, FunctionRef<CUresult()> Write);
  CUresult hold(CUdeviceptr Sites);
  const ABI::SiteTableHeader *findTable(uint64_t Identity) const;
  Fault fault(uint32_t Index) const;

  Allocations &Known;
  Suppressions &Suppressed;
  /// As FaultLog::NumMore.
  const uint32_t NumMore;
  /// One for each record that was taken, where there are suppressions.
  Array<Outcome> Outcomes;
  AllocationTable Table{CUDA, Known};
  CUcontext Handle;
  unsigned long long Id;
  std::atomic<bool> IsDestroyed{false};
  bool IsPrepared = false;
  CUdeviceptr Log = 0, PagesOnDevice = 0;
  HostPages *const Pages;
  /// The variables that have been set up, in order.
  Array<Variable> Connected;
  Array<Variable> Links;
  std::atomic<HeldTable *> Tables{nullptr};
  std::atomic<uint32_t> NumTaken{0}, NumAbandoned{0};
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_CONTEXT_H
