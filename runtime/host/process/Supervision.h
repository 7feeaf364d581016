//===- Supervision.h - A library's runtime under the C library ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each shared library that is built with the plugin has a runtime of its own,
// which would print a fault and end the process. In a program such as Python,
// the C library can supervise those runtimes: it takes their faults, and tells
// them all of the parts of a pool allocator.
//
// The two sides may come from different builds, so only this header,
// DeviceName and the layouts of ptxguard/abi lie between them.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_PROCESS_SUPERVISION_H
#define PTXGUARD_HOST_PROCESS_SUPERVISION_H

#include "host/core/Job.h"
#include "ptxguard/abi/Faults.h"

namespace ptxguard::host {

/// What a fault is made of, and what its runtime knows besides.
struct HandedFault {
  const ABI::LoggedFault &Record;
  /// It lasts for as long as the process.
  const ABI::SiteTableHeader *Table;
  const DeviceName &Device;
  /// The lines of a report that name the host's calls.
  const char *Calls;
  bool Halts;
};

using FaultSink = void(const HandedFault &);

/// What a runtime offers. Any thread may call these.
struct Supervised {
  bool (*HasFault)();
  void (*TakeFaults)(FaultSink *Sink);
  /// Waits for each context that has had a fault, takes its last ones, and lets
  /// its sites report again.
  void (*Rearm)(FaultSink *Sink);
  void (*Declare)(uint64_t Begin, uint64_t Size);
  void (*Undeclare)(uint64_t Begin);
};

struct Supervisor {
  void (*Join)(const Supervised *New);
  /// Tells a runtime of the parts that have changed since it last asked. With
  /// \p Subscribes, it hears of each later change at once.
  void (*CatchUp)(const Supervised *Asker, bool Subscribes);
};

/// The C library's `ptxguard_supervisor`. It is given ABI::ManifestVersion, and
/// returns null unless it is to supervise a runtime of that version.
using SupervisorFinder = const Supervisor *(uint32_t Version);

/// The supervisor of this process, or null.
const Supervisor *findSupervisor();

/// This copy of the runtime. For use once it has started.
extern const Supervised ThisRuntime;

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_PROCESS_SUPERVISION_H
