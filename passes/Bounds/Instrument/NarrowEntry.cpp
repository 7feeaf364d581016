//===- NarrowEntry.cpp - An entry for full blocks -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A block has 65,536 registers, so a kernel that needs 65 for each thread can
// no longer start 1,024. Checks take registers, but only ptxas knows how many.
// Where they could tip the balance, the entry for graphs is held to the
// registers of a full block, since a node has no other. It may spill, and so
// the host starts it on a stream only when no other entry fits. Where that
// entry will not do, a copy of the checked one serves.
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
using namespace ptxguard::bounds;

/// The block to whose registers a copy of \p Entry should be held, or 0.
static unsigned blockAtRisk(Function &Entry, FunctionAnalysisManager &FAM) {
  // Unoptimised, a callee with checks can take four times its registers,
  // whatever its size. Optimised callees would pay for the limit with spills.
  if (!callsOnlyReporters(Entry))
    return Entry.hasOptNone() && canLimitCallees(Entry) ? ABI::MaxBlockThreads
                                                        : 0;
  unsigned Registers = estimateRegisters(Entry, FAM);
  if (Registers < FewRegisters || Registers > ManyRegisters)
    return 0;
  return Registers <= 112 ? ABI::MaxBlockThreads : ABI::MaxBlockThreads / 2;
}

static void limitGraphEntry(Function &Graph, unsigned Threads,
                            FunctionAnalysisManager &FAM) {
  // Its own look-ups can also cost it a full block.
  if (!Threads && callsOnlyReporters(Graph) &&
      estimateRegisters(Graph, FAM) >= FewRegisters)
    Threads = ABI::MaxBlockThreads;
  // Under `.maxntid`, ptxas would spill in hot code to fit two such blocks.
  if (Threads)
    Graph.addFnAttr("nvvm.maxnreg", utostr(FullBlockRegisters *
                                           ABI::MaxBlockThreads / Threads));
}

void bounds::fitLargeBlocks(Function &Entry, KernelManifest &Manifest,
                            const Options &Opts, FunctionAnalysisManager &FAM) {
  Function &Kernel = Manifest.Kernel;
  Function *Graph = findEntry(Kernel, ABI::GraphSuffix);
  limitPlainEntry(Kernel, FAM);
  if (hasRegisterLimit(Entry))
    return;
  unsigned Threads = blockAtRisk(Entry, FAM);
  if (Graph && (Threads || estimateRegisters(Entry, FAM) < FewRegisters))
    limitGraphEntry(*Graph, Threads, FAM);
  if (!Threads || &Entry == Graph)
    return;

  // A limit that costs no spills is not worth a slower entry, or another.
  if (&Entry != &Kernel && callsOnlyReporters(Entry) && isLarge(Entry, FAM) &&
      estimateRegisters(Entry, FAM) <= FullBlockRegisters)
    return Entry.addFnAttr("nvvm.maxntid", utostr(Threads));
  if (Graph && fallsBackOnGraphEntry(Opts))
    return;
  ValueToValueMapTy Copies;
  Function *Narrow = compat::cloneKernel(&Entry, Copies);
  Narrow->addFnAttr("nvvm.maxntid", utostr(Threads));
  publish(*Narrow, Kernel, ABI::NarrowSuffix);
  Manifest.Header.HasNarrow = true;
}
