//===- Printer.cpp - print<ptxguard-locals> -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Locals/Printer.h"
#include "Analysis/LocalNames.h"
#include "Analysis/Waits.h"
#include "Locals/Plan.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::locals;

static constexpr StringLiteral Obstacles[] = {
    "marked PTXGUARD_KEEP_LOCAL",
    "its function is recursive",
    "allocated at run time",
    "its function is called through a pointer",
    "its address must be local",
    "a thread may exit without releasing its slot",
    "the target has no pool",
    "too large for any GPU"};
static_assert(std::size(Obstacles) == size_t(Obstacle::Size) + 1);

static constexpr StringLiteral Waits[] = {
    "nobody", "its own block", "blocks that are running", "any block"};
static_assert(std::size(Waits) == size_t(Wait::ForAnyBlock) + 1);

static void print(const KernelPlan &Plan, uint64_t Threshold, raw_ostream &OS) {
  LocalNames Names;
  auto Start = [&](const AllocaInst &Alloca, std::optional<uint64_t> Bytes) {
    OS << "  '" << Names.nameOf(Alloca) << "' in '"
       << Alloca.getFunction()->getName() << "', "
       << (Bytes ? utostr(*Bytes) : "any number of") << " bytes: ";
  };
  auto End = [&](const Instruction *Cause) {
    if (Cause)
      OS << "\n    because of" << *Cause;
    OS << '\n';
  };

  OS << "Locals of '" << Plan.Kernel->getName()
     << "':\n  frame: " << Plan.BytesBefore << " bytes, then "
     << Plan.BytesAfter << ", with a threshold of " << Threshold
     << "\n  a thread may wait for: " << Waits[size_t(widestWait(*Plan.Kernel))]
     << '\n';
  for (const Move &M : Plan.Moves) {
    Start(*M.Object.Alloca, M.Object.Bytes);
    OS << (M.Object.Asked == Request::Pool ? "moves on request, " : "moves, ")
       << (M.Escape ? "contiguous" : "interleaved") << " at offset "
       << M.Offset;
    End(M.Escape);
  }
  for (const Refusal &R : Plan.Refusals) {
    Start(*R.Alloca, R.Bytes);
    OS << "stays, " << Obstacles[size_t(R.Why)];
    End(R.Culprit);
  }
  if (Plan.Moves.empty())
    return;

  OS << "  pool: " << Plan.pooledBytes() << " bytes a thread"
     << (Plan.BlocksMayWait ? ", for every resident block" : "")
     << (Plan.LimitsRegisters ? ", registers are limited\n" : "\n");
  for (const PooledAccess &A : Plan.Accesses) {
    OS << "  translates" << *A.I << '\n';
    if (is_contained(A.Operands, Pointing::Sometimes))
      OS << "    after checking the tag, since other addresses arrive too\n";
    if (A.PrefetchBytes)
      OS << "    and prefetches " << A.PrefetchBytes << " bytes ahead\n";
  }
  for (const Function *F : Plan.Copies)
    OS << "  copies '" << F->getName() << "'\n";
  for (auto [Call, Target] : Plan.IndirectCalls)
    OS << "  calls '" << Target->getName() << "' directly for" << *Call << '\n';
}

void ptxguard::printLocals(Module &M, const Options &Opts,
                           ModuleAnalysisManager &) {
  Frames Known;
  for (Function &F : make_filter_range(M, needsPlan))
    print(planKernel(F, Known, Opts.LocalThreshold), Opts.LocalThreshold,
          errs());
}
