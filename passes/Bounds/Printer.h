//===- Printer.h - print<ptxguard-bounds> ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PRINTER_H
#define PTXGUARD_BOUNDS_PRINTER_H

#include "Bounds/Instrument/CheckPlan.h"
#include "Bounds/Instrument/Instrument.h"
#include "ptxguard/Options.h"

namespace ptxguard::bounds {

/// Prints what the bounds pass decides for a copy of \p M.
void printBounds(llvm::Module &M, const Options &Opts,
                 llvm::ModuleAnalysisManager &AM);

/// Is told of each decision while the IR still shows what it was about.
class Printer {
public:
  explicit Printer(llvm::raw_ostream &OS) : OS(OS) {}

  /// \p IsCounted is whether check-limit counts the accesses of \p F.
  void start(const llvm::Function &F, FaultPolicy Policy, bool IsCounted);
  void accesses(llvm::Function &F, llvm::ArrayRef<BoundedAccess> Bounded);
  void plan(llvm::ArrayRef<BoundedAccess> Bounded,
            llvm::ArrayRef<Batch> Batches);
  void manifest(const KernelManifest &Manifest);

private:
  llvm::raw_ostream &OS;
  /// Of the latest access that check-limit counts, and of the latest of all.
  unsigned LastCounted = 0, Last = 0;
  bool IsCounted = false;
  llvm::DenseMap<const llvm::Instruction *, unsigned> Numbers;
};

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PRINTER_H
