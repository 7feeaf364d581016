//===- Provenance.h - The host calls behind a report ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_PROVENANCE_H
#define PTXGUARD_HOST_CORE_PROVENANCE_H

#include "host/core/HostStack.h"
#include "ptxguard/abi/CallSite.h"

namespace ptxguard::host {

/// Where a call of CUDA was made. What it points to is never freed.
struct CallTrace {
  /// The user's line, and then those of its callers, for as long as they are
  /// known.
  const ABI::CallSite *Lines[4] = {};
  /// With the option `stacks`.
  const HostStack *Stack = nullptr;

  bool empty() const { return !Lines[0] && !Stack; }
  /// Goes by the lines, of which each instance of a template has its own sites.
  bool operator==(const CallTrace &Other) const;
};

/// The calls that led to a fault, or made the memory of a refused call. Where
/// several have one role, it is one of them that counts.
class Provenance {
public:
  enum Role { Launched, Replayed, Allocated, Freed, NumRoles };

  /// An empty trace is a candidate of which nothing is known. A launch
  /// \p IsNode if it went into a graph.
  void add(Role As, const CallTrace &Trace, bool IsNode = false);

  /// Adds lines to a report.
  void describe(Text &Out) const;
  /// Adds fields to an object of JSON that has some already.
  void describeAsJSON(Text &Out) const;

private:
  struct Call {
    CallTrace Trace;
    bool IsNode;
  };

  bool isKnown(Role As) const;

  Array<Call> Calls[NumRoles];
};

/// Adds "at FILE:LINE", and the same of its callers, unless no line is known.
void addLines(const CallTrace &Trace, Text &Out);
/// Adds a line for each frame.
void addStack(const CallTrace &Trace, Text &Out);
/// Adds both as fields of JSON, each after a comma.
void addTraceAsJSON(const CallTrace &Trace, Text &Out);

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_PROVENANCE_H
