//===- Collector.h - Diagnostics as messages ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_COMPILER_COLLECTOR_H
#define PTXGUARD_COMPILER_COLLECTOR_H

#include "Compiler/Message.h"
#include "ptxguard/Diagnostic.h"

namespace llvm {
class LLVMContext;
} // namespace llvm

namespace ptxguard {

Message toMessage(const Diagnostic &D);

/// Appends to \p Messages all that \p Context would print. Of remarks, it takes
/// those of ptxguard's passes if \p Remarks is set, and no others.
void collectMessages(llvm::LLVMContext &Context, bool Remarks,
                     std::vector<Message> &Messages);

} // namespace ptxguard

#endif // PTXGUARD_COMPILER_COLLECTOR_H
