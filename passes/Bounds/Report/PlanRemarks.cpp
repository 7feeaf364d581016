//===- PlanRemarks.cpp - Saying how each access is checked ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Report/PlanRemarks.h"
#include "Bounds/Verdicts.h"
#include "Support/SourcePlace.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static constexpr char PassName[] = "ptxguard-check-bounds";

static void remark(const Instruction &I, StringRef Name, StringRef Text) {
  I.getContext().diagnose(
      OptimizationRemarkAnalysis(
          PassName, Name, DebugLoc(userPlace(I.getDebugLoc())), I.getParent())
      << Text);
}

void bounds::remarkOnVerdicts(Function &F) {
  if (!OptimizationRemarkEmitter::allowExtraAnalysis(F, PassName))
    return;
  for (Instruction &I : instructions(F))
    if (Verdict Settled = verdictOf(I); Settled == Verdict::Proved)
      remark(I, "Proved", "access is in bounds in every launch");
    else if (Settled == Verdict::Assumed)
      remark(I, "ProvedAtLaunch",
             "access is not checked in a launch that the host proves");
}

static void remarkOnCheck(const Instruction &I, const Check &T,
                          const Batch &B) {
  if (T.Members.size() > 1)
    remark(I, "Merged", "access shares a check with its neighbours");
  if (T.Step)
    remark(I, "HoistedRange",
           "all iterations are checked once, before the loop");
  else if (T.First)
    remark(I, "Hoisted", "address is checked once, before the loop");
  if (B.IsDeferred)
    remark(I, "Deferred", "a bad load is skipped, and reported after the loop");
  if (B.Checks.size() > 1)
    remark(I, "Batched", "check shares a branch with others");
}

void bounds::remarkOnPlan(Function &F, ArrayRef<BoundedAccess> Accesses,
                          ArrayRef<Batch> Batches) {
  if (!OptimizationRemarkEmitter::allowExtraAnalysis(F, PassName))
    return;
  SmallPtrSet<const BoundedAccess *, 32> Covered;
  for (const Batch &B : Batches) {
    for (const Check &T : B.Checks)
      for (Check::Member Each : T.Members) {
        Covered.insert(Each.Of);
        remarkOnCheck(*Each.Of->A.instruction(), T, B);
      }
    for (Instruction *I : B.Moved)
      if (isa<LoadInst>(I))
        remark(*I, "LoadedEarly", "load moves up to a check that needs it");
  }
  for (const BoundedAccess &C : Accesses)
    if (!Covered.contains(&C))
      remark(*C.A.instruction(), "Implied",
             "an earlier check, or the range of its index, covers this access");
}
