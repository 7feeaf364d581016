//===- RefusedLaunch.h - Why CUDA has refused a launch --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_REFUSEDLAUNCH_H
#define PTXGUARD_HOST_CORE_REFUSEDLAUNCH_H

#include "host/core/Driver.h"
#include "host/core/Text.h"

namespace ptxguard::host {

/// Adds to \p Out and returns true, so that a rule can end in it.
[[gnu::format(printf, 2, 3)]] bool because(Text &Out, const char *Format, ...);

/// Words why a launch of \p Function, which may be null, has ended in \p Error
/// of either API. Returns false, with nothing added, if the launch is not to
/// blame: for an earlier kernel's failure, say, or a lack of memory.
///
/// The context must be current. Only queries are made.
bool explainLaunch(const Driver &CUDA, CUfunction Function,
                   const LaunchConfig &Config, CUresult Error, Text &Out);

/// The same for a limit of \p Bytes on the dynamic shared memory of
/// \p Function.
bool explainSharedLimit(const Driver &CUDA, CUfunction Function, int Bytes,
                        Text &Out);

/// The same for a call of any kind that a stream's capture rules out.
bool explainCapture(CUresult Error, Text &Out);

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_REFUSEDLAUNCH_H
