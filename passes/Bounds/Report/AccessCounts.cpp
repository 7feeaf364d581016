//===- AccessCounts.cpp - Remarks on what is and is not checked -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Report/AccessCounts.h"
#include "Analysis/CallTree.h"
#include "Bounds/Verdicts.h"
#include "Kernel/Entries.h"
#include "NVPTX/Target.h"
#include "Support/Markers.h"
#include "Support/SourcePlace.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static constexpr char PassName[] = "ptxguard-check-bounds";

const char *AccessCounts::whyUnchecked(Function &F, Value *Address,
                                       const KernelManifest &Manifest) {
  Origins &Sources = Flow.originsOf(F);
  const char *Reason =
      Sources.rootsOf(Address).Kinds ? nullptr : "its pointer is undefined";
  SmallPtrSet<Value *, 8> Seen;
  Sources.forEachRoot(Address, Seen, [&](Value *Root) {
    Origin O = Sources.classify(Root);
    if (Flow.mayLackBounds(F, Root))
      Reason = O.Kind == Origin::Parameter
                   ? "a caller passes a pointer whose origin is not known"
               : isa<GlobalVariable>(Root)
                   ? "the size of its variable is not known in this module"
                   : "the origin of its pointer is not known";
    else if ((O.Kind == Origin::Launch && !Manifest.findSlot(O.Field)) ||
             (O.Kind == Origin::Loaded && !Manifest.hasRoomForBounds()))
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
      if (Settled == Verdict::Exempt) {
        Miss("it or its function is exempt");
      } else if (Settled != Verdict::None) {
        ++Total.Proved;
      } else if (const char *Reason = whyUnchecked(F, A.address(), Manifest)) {
        Miss(Reason);
      } else {
        ++Total.Checked;
        Total.LookedUp +=
            Flow.originsOf(F).rootsOf(A.address()).include(Origin::Loaded);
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
  if (Function *Proved = findEntry(Kernel, ABI::ProvedSuffix))
    for (Instruction &I : instructions(*Proved))
      if (verdictOf(I) == Verdict::Assumed)
        AtLaunch += describeAccesses(I).Known.size();
  if (Manifest.Header.PlainIfProved)
    for (Instruction &I : instructions(Kernel))
      for (const Access &A : accessesToCheck(I).Known)
        AtLaunch += Flow.originsOf(Kernel)
                        .rootsOf(addressOf(A))
                        .include(Origin::Launch);

  Kernel.getContext().diagnose(
      OptimizationRemark(PassName, "Accesses", &Kernel)
      << displayName(Kernel) << ": " << ore::NV("Proved", Total.Proved)
      << " accesses proved, " << ore::NV("Checked", Total.Checked)
      << " checked (" << ore::NV("AtLaunch", std::min(AtLaunch, Total.Checked))
      << " provable at launch, " << ore::NV("LookedUp", Total.LookedUp)
      << " only if the runtime has seen the allocation), "
      << ore::NV("Unchecked", Total.Unchecked) << " unchecked");
}
