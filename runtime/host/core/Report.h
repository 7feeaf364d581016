//===- Report.h - The wording of a fault ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_REPORT_H
#define PTXGUARD_HOST_CORE_REPORT_H

#include "host/core/Fault.h"

namespace ptxguard::host {

class Text;

/// The whole report, in lines.
void describeFault(const Fault &F, Text &Out);

/// The report as one line of JSON.
void describeFaultAsJSON(const Fault &F, Text &Out);

/// One line that says how many threads a site has stopped.
void describeTally(const Fault &F, uint64_t Threads, bool AsJSON, Text &Out);

/// The likely mistake and its repair, or null where none is evident.
const char *likelyCause(const Fault &F);

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_REPORT_H
