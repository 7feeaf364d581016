//===- Libraries.h - The guarded libraries of the process -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The C library's side of host/process/Supervision.h.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_CAPI_LIBRARIES_H
#define PTXGUARD_CAPI_LIBRARIES_H

#include <cstdint>

namespace ptxguard::capi {

/// Moves their faults to PendingFaults. Cheap if there is none.
void collectFromLibraries();
void rearmLibraries();

/// Tells the library's own runtime of the parts too, from now on.
void followParts(void (*Declare)(uint64_t Begin, uint64_t Size),
                 void (*Undeclare)(uint64_t Begin));

} // namespace ptxguard::capi

#endif // PTXGUARD_CAPI_LIBRARIES_H
