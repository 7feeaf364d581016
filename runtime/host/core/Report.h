//===- Report.h - The wording of a fault ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_REPORT_H
#define PTXGUARD_HOST_CORE_REPORT_H

#include "host/core/Fault.h"
#include "ptxguard/Terms.h"

namespace ptxguard::host {

class Provenance;
class Text;

/// The whole report, in lines.
void describeFault(const Fault &F, Text &Out,
                   const Provenance *Calls = nullptr);

/// The report as one line of JSON.
void describeFaultAsJSON(const Fault &F, Text &Out,
                         const Provenance *Calls = nullptr);

/// One line that says how many threads a site has stopped.
void describeTally(const Fault &F, uint64_t Threads, bool AsJSON, Text &Out);

// The parts of a report, which the C library also puts together another way.

/// Words the likely mistake and its repair, and returns the code of that
/// advice. Both are empty where no mistake is evident.
const char *advise(const Fault &F, Text &Out, const Terms &Spelling = {},
                   int IndexBase = 0);
/// The byte or the address, in the object that \p Object names.
void addReached(const Fault &F, const char *Object, Text &Out);

/// For an overflow of the stack.
void addRecursion(const Fault &F, Text &Out);

/// "index 32 is out of bounds for axis 1 with size 32", for a fault with an
/// axis.
void addIndex(const Fault &F, Text &Out, int IndexBase = 0);
/// The lines of help, which start with \p Advice unless that is empty.
void addHelp(const Fault &F, const char *Advice, const Terms &Spelling,
             Text &Out);

const char *nameOf(ABI::ObjectKind Kind);

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_REPORT_H
