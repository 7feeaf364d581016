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

#include "CAPI/OwnedFault.h"
#include <memory>

namespace ptxguard::capi {

/// Cheap. It does not wait, even for a thread that is taking faults.
bool librariesHaveFault();
/// The oldest fault of the supervised libraries, or null.
std::unique_ptr<OwnedFault> takeFaultOfLibraries();
void rearmLibraries();

} // namespace ptxguard::capi

#endif // PTXGUARD_CAPI_LIBRARIES_H
