//===- Recovery.h - Checks that let a thread go on ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_INSTRUMENT_RECOVERY_H
#define PTXGUARD_BOUNDS_INSTRUMENT_RECOVERY_H

#include "Bounds/Instrument/CheckPlan.h"
#include "Bounds/Instrument/Instrument.h"

namespace ptxguard::bounds {

inline constexpr uint64_t HarmlessBytes = 32;

/// Global memory that a bad access can be sent to. Reads of it give zero.
llvm::Constant *harmlessAddress(llvm::Module &M, ABI::AccessKind Kind);

/// Inline PTX may use one operand for several accesses, or as data too.
bool hasOwnAddress(const Access &A);
/// Sends \p A, which has its own, there if \p IsBad.
void redirect(llvm::IRBuilderBase &Builder, const Access &A,
              llvm::Value *IsBad);

/// Whether each of \p Accesses, which are all of \p F, can be sent there.
bool canRecover(llvm::Function &F, llvm::ArrayRef<BoundedAccess> Accesses,
                const FunctionAnalyses &Analyses);

/// Whether \p L ends whatever the function has read.
bool isCounted(const llvm::Loop &L, const FunctionAnalyses &Analyses);

/// Checks \p Accesses so that their thread goes on.
void emitRecovery(llvm::Function &F, llvm::ArrayRef<BoundedAccess> Accesses,
                  const FunctionAnalyses &Analyses, FaultPolicy Policy,
                  SiteTable &Sites, llvm::Value *TableVersion,
                  SpillArea &Spills);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_INSTRUMENT_RECOVERY_H
