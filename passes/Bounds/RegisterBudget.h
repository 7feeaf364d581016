//===- RegisterBudget.h - The registers of the plain entry ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A block has 65,536 registers. At 64 for each thread it can have 1,024
// threads, at 72 it can have 896, and so on down to 256, which always fit. A
// launcher that has never heard of ptxguard starts `k` itself, so the checks of
// `k` must not take it over one of those steps. Only ptxas knows where it
// stands.
//
// A kernel that can do with 64 registers is held to them by `.maxnreg`. A
// higher limit will not do: it overrules --maxrregcount, which the pass cannot
// see, and the steps are closer than the estimate is good. So a kernel that
// needs more leaves its checks to its other entries. Launch bounds settle the
// matter.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_REGISTERBUDGET_H
#define PTXGUARD_BOUNDS_REGISTERBUDGET_H

#include "NVPTX/Target.h"
#include "llvm/IR/PassManager.h"

namespace ptxguard::bounds {

/// ptxas takes up to half as many again as the estimate, to overlap loads, or
/// fewer, by computing values twice. Outside these, no launch is at risk.
inline constexpr unsigned FewRegisters = 40, ManyRegisters = 200;

/// The most registers that the values of \p F hold at once.
unsigned estimateRegisters(llvm::Function &F,
                           llvm::FunctionAnalysisManager &FAM);

enum class PlainEntry {
  /// Its checks can take what they need.
  Free,
  /// It gets a limit if, with its checks, it comes near.
  Limited,
  /// The same, and it is near already. The limit may make it slower.
  Tight,
  Unchecked
};

/// Decides for \p Kernel, which has no checks yet, and records that in it.
PlainEntry planPlainEntry(llvm::Function &Kernel,
                          llvm::FunctionAnalysisManager &FAM);
PlainEntry plainEntryOf(const llvm::Function &Kernel);

/// Once its copies are made, exempts \p Kernel if it is to be Unchecked.
void exemptPlainEntry(llvm::Function &Kernel);

/// Once it has its checks, gives \p Kernel the limit that it is to have.
void limitPlainEntry(llvm::Function &Kernel,
                     llvm::FunctionAnalysisManager &FAM);

/// The registers that relocatable \p Callee, which has no checks yet, may take
/// with them, or 0 for any number. A kernel of another file may have launch
/// bounds that it only just meets. \p Given is --maxrregcount, or 0.
unsigned limitOfCallee(llvm::Function &Callee, uint64_t Given,
                       llvm::FunctionAnalysisManager &FAM);

/// Whether canLimitCallees(), and only a thread that has failed would pay for
/// that.
bool callsOnlyReporters(llvm::Function &Entry);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_REGISTERBUDGET_H
