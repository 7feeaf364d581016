//===- LaunchHistory.h - The launches that may yet fault ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A fault's record does not say which launch it is of: the kernel's own entry,
// a node of a graph and a device function have no parameter to carry that. So
// the host keeps the launches that it has not seen end, and rules out those
// with another kernel or shape, or whose arguments cannot have led there.
//
// Equal launches share a record, so a loop costs a hash and no memory.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_LAUNCHHISTORY_H
#define PTXGUARD_HOST_CORE_LAUNCHHISTORY_H

#include "host/core/Driver.h"
#include "host/core/Fault.h"
#include "host/core/Provenance.h"
#include "ptxguard/abi/Lookup.h"

namespace ptxguard::host {

class Context;

/// Thread-safe.
class LaunchHistory {
public:
  enum Form : uint8_t {
    /// Is given the bounds of its arguments.
    WithBounds,
    /// Looks them up.
    LookingUp,
    /// Is of a whole graph.
    Replay
  };

  struct Launch {
    const Context *Home;
    CallTrace From;
    /// ABI::kernelIdentity()
    uint32_t Kernel;
    ABI::LaunchShape Shape;
    CUstream Stream;
    Form Is;
    bool IsNode;
  };

  static constexpr uint32_t WidestAccess = 16;

  /// A pointer among the arguments that may leave its buffer, or that is no
  /// multiple of WidestAccess.
  struct Doubt {
    uint32_t Parameter, Offset;
    ABI::TableEntry Buffer;
    /// For a launch WithBounds: those, and the first and the last byte that it
    /// can reach from the pointer.
    ABI::Bounds Given;
    int64_t Low, High;
  };

  LaunchHistory() = default;
  LaunchHistory(const LaunchHistory &) = delete;
  LaunchHistory &operator=(const LaunchHistory &) = delete;
  ~LaunchHistory();

  /// Runs \p Submit, and keeps \p What unless that fails.
  CUresult record(const Launch &What, const Array<Doubt> &Doubts,
                  FunctionRef<CUresult()> Submit);

  /// To be taken before a wait for the device.
  uint64_t now();
  /// The launches before \p Moment have ended without a new fault: those on
  /// \p Stream, or else all.
  void retire(const Context &Home, std::optional<CUstream> Stream,
              uint64_t Moment);

  /// Adds the launches that \p F may be of. \p Buffers comes with those that
  /// threads have looked up and that fit the fault, and is left with those that
  /// it may be in.
  void explain(const Fault &F, const Context &Home,
               Array<ABI::TableEntry> &Buffers, Provenance &Out) const;

  /// At least this many different launches are kept in full.
  static constexpr size_t KeptInFull = 2048;

private:
  struct Record;
  struct Wait {
    uint64_t Queue, Moment;
  };

  Record *find(uint64_t Hash) const;
  void insert(Record &New);
  bool isPending(const Record &R) const;
  void forEach(FunctionRef<void(Record &)> Visit) const;
  void sweep();

  mutable Mutex RecordsMutex;
  Record *Buckets[4096] = {};
  size_t NumMade = 0, NumRecords = 0, SweepAt = 2 * KeptInFull;
  /// Moves on with each launch and each wait.
  uint64_t Clock = 0;
  /// The latest wait for a context and for a stream. One that is pushed out
  /// only leaves more candidates.
  Wait OfContexts[16] = {}, OfStreams[256] = {};
  bool HasSeenReplay = false;
};

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_LAUNCHHISTORY_H
