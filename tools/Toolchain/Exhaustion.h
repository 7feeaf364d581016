//===- Exhaustion.h - Running out of disk or memory -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_TOOLCHAIN_EXHAUSTION_H
#define PTXGUARD_TOOLCHAIN_EXHAUSTION_H

namespace ptxguard {

/// Makes the process end with a message and \p Status if memory or threads run
/// out or outs() cannot be written, where LLVM would report a crash. For
/// main(), after InitLLVM.
void exitOnExhaustion(const char *Program, int Status);

} // namespace ptxguard

#endif // PTXGUARD_TOOLCHAIN_EXHAUSTION_H
