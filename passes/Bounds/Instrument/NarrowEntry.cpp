//===- NarrowEntry.cpp - An entry for full blocks -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A block has 65,536 registers, so a kernel that needs 65 for each thread can
// no longer start 1,024. Checks take registers, but only ptxas knows how many.
// Where they could tip the balance, a copy of the entry is held to the
// registers of a full block. It may spill, and so the host starts it only when
// no other entry fits.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/Instrument.h"
#include "Bounds/Prove/Prove.h"
#include "Bounds/RegisterBudget.h"
#include "Kernel/Entries.h"
#include "NVPTX/Target.h"
#include "Support/Compat.h"

using namespace llvm;
using namespace ptxguard;

static void addNarrowEntry(Function &Entry, Function &Kernel,
                           StringRef Threads) {
  ValueToValueMapTy Copies;
  Function *Narrow = compat::cloneKernel(&Entry, Copies);
  Narrow->addFnAttr("nvvm.maxntid", Threads);
  publish(*Narrow, Kernel, ABI::NarrowSuffix);
}

bool bounds::fitLargeBlocks(Function &Entry, Function &Kernel,
                            FunctionAnalysisManager &FAM) {
  limitPlainEntry(Kernel, FAM);
  if (hasRegisterLimit(Entry))
    return false;
  if (!callsOnlyReporters(Entry)) {
    // Unoptimised, a callee with checks can take four times its registers,
    // whatever its size. Optimised callees would pay for the limit with spills.
    if (!Entry.hasOptNone() || !canLimitCallees(Entry))
      return false;
    addNarrowEntry(Entry, Kernel, "1024");
    return true;
  }
  unsigned Registers = estimateRegisters(Entry, FAM);
  if (Registers < FewRegisters || Registers > ManyRegisters)
    return false;
  // A limit that costs no spills is not worth compiling a large entry twice.
  if (Registers <= FullBlockRegisters && &Entry != &Kernel &&
      isLarge(Entry, FAM)) {
    Entry.addFnAttr("nvvm.maxntid", "1024");
    return false;
  }
  addNarrowEntry(Entry, Kernel, Registers <= 112 ? "1024" : "512");
  return true;
}
