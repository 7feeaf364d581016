//===- Remarks.cpp - Saying whether and how each access is checked --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Report/Remarks.h"
#include "Analysis/CallTree.h"
#include "Bounds/Instrument/Skipping.h"
#include "Bounds/Preserve/Preserve.h"
#include "Bounds/Verdicts.h"
#include "Kernel/Entries.h"
#include "Support/Markers.h"
#include "Support/SourcePlace.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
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
    else if (Settled == Verdict::InWindow)
      remark(I, "ProvedInWindow",
             "the value that was loaded is checked in place of this access");
}

static void remarkOnCheck(const Instruction &I, const Check &T,
                          const Batch &B) {
  if (T.Aligned)
    remark(I, "Alignment",
           T.Aligned->Of->Alignment.OnlyPointer
               ? "the alignment of the pointer is checked, and settles that of "
                 "the access"
               : "the alignment of the address is checked");
  if (T.Members.size() > 1)
    remark(I, "Merged", "access shares a check with its neighbours");
  if (T.Step)
    remark(I, "HoistedRange",
           "all iterations are checked once, before the loop");
  else if (T.First)
    remark(I, "Hoisted", "address is checked once, before the loop");
  if (T.Index && !T.Index->IsSigned)
    remark(I, "HoistedUnsigned", "that check rules out a wrap of its index");
  if (B.isWindowed())
    remark(I, "Windowed",
           "check is skipped while the value that was loaded is in its window");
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

void bounds::remarkOnSkipping(Function &F, ArrayRef<BoundedAccess> Accesses) {
  if (!OptimizationRemarkEmitter::allowExtraAnalysis(F, PassName))
    return;
  for (const BoundedAccess &C : Accesses)
    if (canSkip(C.A))
      remark(*C.A.instruction(), "Recovers",
             "a bad access is reported and skipped");
    else
      remark(*C.A.instruction(), "Stops",
             "this access cannot be skipped, so a fault stops its thread");
}

void bounds::remarkOnRecovery(Function &F, ArrayRef<BoundedAccess> Accesses) {
  if (OptimizationRemarkEmitter::allowExtraAnalysis(F, PassName))
    for (const BoundedAccess &C : Accesses)
      remark(*C.A.instruction(), "Recovers",
             "check has no branch: a bad access is skipped, and reported as "
             "the thread ends");
}

const char *AccessCounts::whyUnchecked(Function &F, Value *Address,
                                       const KernelManifest &Manifest,
                                       bool &IsLookedUp) {
  Origins &Sources = Flow.originsOf(F);
  const char *Reason =
      Sources.rootsOf(Address).Kinds ? nullptr : "its pointer is undefined";
  SmallPtrSet<Value *, 8> Seen;
  Sources.forEachRoot(Address, Seen, [&](Value *Root) {
    Origin O = Sources.classify(Root);
    Suppliers From = Flow.suppliersOf(F, Root);
    IsLookedUp |=
        From.include(Suppliers::Table) ||
        (From.include(Suppliers::Launch) && !Manifest.hasRoomForBounds()) ||
        (O.Kind == Origin::Launch && !Manifest.findSlot(O.Field));
    if (auto *Variable = dyn_cast<GlobalVariable>(Root);
        Variable && Variable->hasAttribute(IgnoredAttribute))
      Reason = "its variable is on an ignore list";
    else if (From.include(Suppliers::Nobody))
      Reason = O.Kind == Origin::Parameter
                   ? "a caller passes a pointer whose origin is not known"
               : isa<GlobalVariable>(Root)
                   ? "the size of its variable is not known in this module"
                   : "the origin of its pointer is not known";
    else if (From.include(Suppliers::Launch | Suppliers::Table) &&
             !Manifest.hasRoomForBounds() && !Manifest.Header.HasGraph)
      Reason = "the kernel's parameters leave no room for its bounds";
  });
  return Reason;
}

AccessCounts::Counts AccessCounts::count(Function &F,
                                         const KernelManifest &Manifest) {
  Counts Total;
  for (Instruction &I : instructions(F)) {
    auto Miss = [&](const char *Reason) {
      ++Total.Unchecked;
      F.getContext().diagnose(
          OptimizationRemarkMissed(PassName, "Unchecked",
                                   DebugLoc(userPlace(I.getDebugLoc())),
                                   I.getParent())
          << "access not checked: " << ore::NV("Reason", Reason));
    };
    if (isInternal(I))
      continue;
    Verdict Settled = verdictOf(I);
    InstructionAccesses Accesses = describeAccesses(I);
    if (Accesses.HasUnknown)
      Miss("ptxguard does not know what this instruction accesses");
    for (const Access &A : Accesses.Known) {
      bool IsLookedUp = false;
      if (isFrontEnds(A)) {
        Miss("that memory is the front end's own");
      } else if (Settled == Verdict::Exempt) {
        Miss(isReporter(F) ? "it only reports that its thread has failed"
                           : "it or its function is exempt");
      } else if (Settled != Verdict::None && Settled != Verdict::InBounds) {
        ++Total.Proved;
      } else if (const char *Reason =
                     whyUnchecked(F, A.address(), Manifest, IsLookedUp)) {
        Miss(Reason);
      } else {
        ++Total.Checked;
        Total.LookedUp += IsLookedUp;
      }
    }
  }
  return Total;
}

void AccessCounts::report(Function &Kernel, const KernelManifest &Manifest) {
  if (!OptimizationRemarkEmitter::allowExtraAnalysis(Kernel, PassName))
    return;
  Counts Total;
  CallTree Tree(&Kernel);
  for (Function *F : reverse(Tree.functions())) {
    if (!Functions.contains(F))
      continue;
    auto [Known, IsNew] = Counted.try_emplace(F);
    Counts &Own = Known->second;
    if (IsNew)
      Own = count(*F, Manifest);
    Total.Proved += Own.Proved;
    Total.Checked += Own.Checked;
    Total.Unchecked += Own.Unchecked;
    Total.LookedUp += Own.LookedUp;
  }

  unsigned AtLaunch = 0;
  if (Function *Proved = findEntry(Kernel, ABI::ProvedSuffix)) {
    for (Instruction &I : instructions(*Proved))
      if (is_contained({Verdict::Assumed, Verdict::InWindow}, verdictOf(I)))
        AtLaunch += describeAccesses(I).Known.size();
  } else if (Manifest.Header.PlainIfProved) {
    for (Instruction &I : instructions(Kernel))
      for (const Access &A : accessesToCheck(I).Known)
        AtLaunch += Flow.originsOf(Kernel)
                        .rootsOf(addressOf(A))
                        .include(Origin::Launch);
  }

  Kernel.getContext().diagnose(
      OptimizationRemark(PassName, "Accesses", &Kernel)
      << displayName(Kernel) << ": " << ore::NV("Proved", Total.Proved)
      << " accesses proved, " << ore::NV("Checked", Total.Checked)
      << " checked (" << ore::NV("AtLaunch", std::min(AtLaunch, Total.Checked))
      << " provable at launch, " << ore::NV("LookedUp", Total.LookedUp)
      << " only if the runtime has seen the allocation), "
      << ore::NV("Unchecked", Total.Unchecked) << " unchecked");
}
