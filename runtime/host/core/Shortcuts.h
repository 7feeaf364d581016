//===- Shortcuts.h - Hash tables of allocations ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_HOST_CORE_SHORTCUTS_H
#define PTXGUARD_HOST_CORE_SHORTCUTS_H

#include "host/core/Array.h"
#include "ptxguard/abi/Lookup.h"

namespace ptxguard::host {

/// Fills empty shortcuts to \p Entries, and says how to read them.
ABI::TableLayout fillShortcuts(ABI::Shortcuts &Out,
                               const Array<ABI::Allocation> &Entries);

} // namespace ptxguard::host

#endif // PTXGUARD_HOST_CORE_SHORTCUTS_H
