//===- CheckBounds.cpp - Checking accesses against their objects ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The hardware faults only on an address that is not mapped. An overrun that
// lands in the padding of an allocation, in the next one, or in the next shared
// array goes unnoticed. This pass checks each access against the object that
// its pointer came from:
//
//   define ptx_kernel void @k(ptr %out, i64 %i) {
//     %p = getelementptr i32, ptr %out, i64 %i
//     store i32 0, ptr %p
//
// keeps its signature, and gains an entry that the host runtime starts:
//
//   define ptx_kernel void @"k$checked"(ptr %out, i64 %i, ptr byval %bounds) {
//     %offset = <offset of %out, from %bounds> + 4 * %i
//     %fits = icmp ult i64 %offset, <size, from %bounds> - 3
//     br i1 %fits, label %access, label %fault
//
// Both check the objects whose size the device knows alone. A node of a graph
// runs `k$graph`, which has the signature of `k` and looks up the bounds that
// `k$checked` is given.
//
//===----------------------------------------------------------------------===//

#include "Analysis/CallTree.h"
#include "Analysis/Waits.h"
#include "Bounds/Instrument/DeviceRuntime.h"
#include "Bounds/Instrument/Instrument.h"
#include "Bounds/Preserve/IndexWitness.h"
#include "Bounds/Printer.h"
#include "Bounds/Prove/Prove.h"
#include "Bounds/RegisterBudget.h"
#include "Bounds/Report/Remarks.h"
#include "Bounds/Verdicts.h"
#include "Kernel/Entries.h"
#include "Kernel/SiteTable.h"
#include "NVPTX/Target.h"
#include "NVPTX/Warpgroups.h"
#include "Support/Compat.h"
#include "Support/Diagnostics.h"
#include "Support/Markers.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include <deque>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

/// A function that can report writes memory, and may not return.
static void forgetEffects(Function &F) {
  AttributeMask Effects;
  for (Attribute::AttrKind Kind : {Attribute::Memory, Attribute::WillReturn,
                                   Attribute::Speculatable, Attribute::NoSync})
    Effects.addAttribute(Kind);
  F.removeFnAttrs(Effects);
  for (User *U : F.users())
    if (auto *Call = dyn_cast<CallBase>(U))
      Call->removeFnAttrs(Effects);
}

/// The optimiser has run, so the checks get what little they need of it here.
/// That is no LICM, which would keep the parts of every check in registers.
static void tidy(Function &F, bool IsBranchless, FunctionAnalysisManager &FAM) {
  FunctionPassManager FPM;
  FPM.addPass(EarlyCSEPass());
  // InstCombine holds each value against every branch that depends on it, which
  // takes quadratic time where many checks share a limit. Checks without
  // branches leave it nothing worth its time.
  if (F.size() < 1500 && !IsBranchless)
    FPM.addPass(InstCombinePass());
  FPM.addPass(EarlyCSEPass());
  FPM.addPass(ADCEPass());
  FPM.run(F, FAM);
}

/// Exempts each access after the first \p Limit that need a check, in the order
/// in which they are instrumented. Returns whether there was one.
static bool applyCheckLimit(Module &M, uint64_t Limit) {
  uint64_t Count = 0;
  for (bool OfKernels : {false, true})
    for (Function *F : functionsBefore(M, Stage::Checked))
      if (OfKernels ? isUserKernel(*F) : !isKernel(*F))
        for (Instruction &I : instructions(F))
          if (!accessesToCheck(I).Known.empty() && ++Count > Limit)
            I.setNoSanitizeMetadata();
  return Count > Limit;
}

/// Unrolling may have made a copy too large for what it saves.
static void dropProvedEntries(Module &M, FunctionAnalysisManager &FAM,
                              bool All) {
  SmallVector<Function *> Kernels = functionsBefore(M, Stage::Checked);
  erase_if(Kernels, [](Function *F) { return !isUserKernel(*F); });
  for (Function *Kernel : Kernels)
    if (Function *Proved = findEntry(*Kernel, ABI::ProvedSuffix);
        Proved && (All || !savesEnough(*Proved, *Kernel, FAM))) {
      FAM.clear(*Proved, Proved->getName());
      withdraw(*Proved);
      KernelManifest Manifest(*Kernel);
      Manifest.Header.HasProved = false;
      Manifest.write();
    }
}

/// A graph entry has no narrow twin, so it has to start the blocks that one
/// would. Its own look-ups can also cost it a full block.
static void fitGraphEntry(Function &Kernel, FunctionAnalysisManager &FAM) {
  Function &Graph = *findEntry(Kernel, ABI::GraphSuffix);
  Function *Checked = findEntry(Kernel, ABI::CheckedSuffix);
  if (hasRegisterLimit(Graph))
    return;
  // Under `.maxntid`, ptxas would spill in hot code to fit two such blocks.
  auto Limit = [&](unsigned Threads) {
    Graph.addFnAttr("nvvm.maxnreg", utostr(FullBlockRegisters *
                                           ABI::MaxBlockThreads / Threads));
  };
  for (Function *Entry : {findEntry(Kernel, ABI::NarrowSuffix), Checked})
    if (Entry && Entry->hasFnAttribute("nvvm.maxntid"))
      return Limit(blockThreadLimit(*Entry));
  if (callsOnlyReporters(Graph) &&
      estimateRegisters(Graph, FAM) >= FewRegisters &&
      estimateRegisters(Checked ? *Checked : Kernel, FAM) < FewRegisters)
    Limit(ABI::MaxBlockThreads);
}

namespace {
class BoundsChecker {
public:
  BoundsChecker(Module &M, const Options &Opts, FunctionAnalysisManager &FAM,
                Printer *Print)
      : M(M), Opts(Opts), FAM(FAM), Print(Print) {}

  void run(ArrayRef<Function *> Functions) {
    retireLinkedRuntime(M);
    FAM.clear();
    prepareBodies(Functions);

    SmallVector<Function *> All(map_range(Bodies, std::mem_fn(&Body::F)));
    auto Awaited = findAwaitedFunctions(All);
    auto WithWgmma = functionsRunningWith(All, hasWgmma);
    auto WithSetMaxNReg = functionsRunningWith(All, hasSetMaxNReg);
    for (KernelManifest &Manifest : Manifests)
      Manifest.Header.BlocksMayWait = Manifest.Header.ReadsCurrentTable ||
                                      Awaited.contains(&Manifest.Kernel);
    SiteTable Sites(Opts.Relocatable);
    LocalNames Names;
    SmallVector<Function *> WarpSpecialised;
    SmallVector<std::pair<Function *, unsigned>> LimitedCallees;
    for (Body &B : Bodies) {
      bool HasWgmma = WithWgmma.contains(B.F);
      bool IsSpecialised = HasWgmma || WithSetMaxNReg.contains(B.F);
      FaultPolicy Policy{chooseHandler(B, IsSpecialised, HasWgmma),
                         !Awaited.contains(B.F),
                         chooseRecovery(B, IsSpecialised)};
      if (Print)
        Print->start(*B.F, Policy, !isKernel(*B.F) || B.FullEntryOf);
      unsigned Limit = Opts.Relocatable && !isKernel(*B.F)
                           ? limitOfCallee(*B.F, Opts.MaxRegisters, FAM)
                           : 0;
      B.HasChanged =
          instrument(*B.F, {Calls, B.Launch, B.ReadsCurrentTable, LookUps},
                     Policy, Sites, Names, FAM, Print);
      B.HasChanged |= reportStackOverflow(*B.F, Policy, Sites);
      if (B.HasChanged && IsSpecialised)
        WarpSpecialised.push_back(B.F);
      if (B.HasChanged && Limit)
        LimitedCallees.emplace_back(B.F, Limit);
    }
    FAM.clear();
    removeMarkers(M);
    for (Body &B : Bodies) {
      removeWitnesses(*B.F);
      unpinPlaces(*B.F);
      keepBulkAddressesWhole(*B.F);
      if (!isKernel(*B.F) || B.HasChanged)
        forgetEffects(*B.F);
    }
    for (Body &B : Bodies)
      if (B.HasChanged && !B.F->hasOptNone())
        tidy(*B.F, Opts.Recover && Opts.BuffersOnly, FAM);
    GlobalVariable *Table =
        linkBoundsRuntime(M, Sites, WarpSpecialised, Opts.Relocatable);
    for (auto [F, Limit] : LimitedCallees)
      limitRegisters(*F, Limit);
    FAM.clear();
    for (Body &B : Bodies)
      if (B.FullEntryOf && B.HasChanged)
        B.FullEntryOf->Header.HasNarrow =
            fitLargeBlocks(*B.F, B.FullEntryOf->Kernel, FAM);
    FAM.clear();
    for (KernelManifest &Manifest : Manifests) {
      if (Manifest.Header.HasGraph)
        fitGraphEntry(Manifest.Kernel, FAM);
      Manifest.Sites = Table;
      Manifest.write();
      if (Print)
        Print->manifest(Manifest);
    }
  }

private:
  struct Body {
    Function *F;
    const KernelManifest *Launch = nullptr;
    bool IsHosted = false;
    bool ReadsCurrentTable = false;
    bool HasChanged = false;
    /// Set for the one entry of each kernel that has all its checks.
    KernelManifest *FullEntryOf = nullptr;
  };

  Handler chooseHandler(const Body &B, bool IsSpecialised,
                        bool HasWgmma) const {
    // The caller of a function may have given up its registers.
    if (IsSpecialised && (B.IsHosted || !isKernel(*B.F)))
      return Handler::Warpgroup;
    if (B.IsHosted)
      return Handler::Hosted;
    if (HasWgmma && !Opts.WgmmaReports)
      return Handler::Warpgroup;
    return isKernel(*B.F) && !Opts.Relocatable ? Handler::Kernel
                                               : Handler::Anywhere;
  }

  Recovery chooseRecovery(const Body &B, bool IsSpecialised) const {
    // Only a hosted entry has a handler that is small enough to be inlined.
    if (!Opts.Recover || (!B.IsHosted && (IsSpecialised || Opts.BuffersOnly)))
      return Recovery::None;
    return Opts.BuffersOnly ? Recovery::AtEnd : Recovery::AtOnce;
  }

  /// Gives functions and kernels the parameters through which bounds arrive.
  void prepareBodies(ArrayRef<Function *> Functions) {
    BoundsFlow Flow(Functions);
    AccessCounts Remarks(Flow, Functions);
    struct PlannedKernel {
      Function *Plain, *Proved;
      KernelManifest *Manifest;
    };
    SmallVector<PlannedKernel> Kernels;
    SmallPtrSet<Function *, 16> Unclaimed(from_range, Functions);
    for (Function *F : Functions) {
      setStage(*F, Stage::Checked);
      if (!isUserKernel(*F))
        continue;
      Function *Proved = findEntry(*F, ABI::ProvedSuffix);
      Kernels.push_back({F, Unclaimed.erase(Proved) ? Proved : nullptr,
                         &Manifests.emplace_back(*F)});
      for (Function *Entry : {F, Kernels.back().Proved})
        if (Entry)
          request(Flow.needsOf(*Entry), Manifests.back());
      // Its checks are all in its copies, so it needs those in any case.
      if (plainEntryOf(*F) == PlainEntry::Unchecked) {
        Manifests.back().Header.HasChecked = true;
        Manifests.back().Header.HasGraph |= mayBeNode(*F);
      }
      if (Flow.needsOf(*F).CurrentTable) {
        // The runtime sees to it that their allocations are in that table.
        Manifests.back().Header.ReadsCurrentTable = true;
        Manifests.back().addSlotForEachPointer();
      }
      if (!isTwin(*F))
        Remarks.report(*F, Manifests.back());
    }

    Flow.demandVersions(LookUps);
    for (Function *F : Functions) {
      if (!Unclaimed.contains(F) || isUserKernel(*F))
        continue;
      const Needs &Needed = Flow.needsOf(*F);
      if (Function *Bounded = passBoundsThroughCalls(*F, Needed, Calls);
          Bounded != F) {
        Bodies.push_back({Bounded});
        if (F->isDefTriviallyDead()) {
          F->eraseFromParent();
          continue;
        }
      }
      Bodies.push_back({F});
      Bodies.back().ReadsCurrentTable = Needed.HasOtherCallers;
    }
    for (auto [Plain, Proved, Manifest] : Kernels) {
      size_t Full = Bodies.size();
      Bodies.push_back({Plain});
      if (Manifest->Header.HasGraph) {
        addHostedEntry(copyOf(*Plain, ABI::GraphSuffix), /*Launch=*/nullptr);
        Bodies.back().ReadsCurrentTable = true;
      }
      if (Manifest->Header.HasChecked) {
        Full = Bodies.size();
        addHostedEntry(copyOf(*Plain, ABI::CheckedSuffix), Manifest);
      }
      Bodies[Full].FullEntryOf = Manifest;
      if (unsigned NumWindows = Manifest->numWindows(); Proved)
        addHostedEntry(*Proved,
                       NumWindows || needsHost(Flow.needsOf(*Proved), *Manifest)
                           ? Manifest
                           : nullptr,
                       NumWindows);
      exemptPlainEntry(*Plain);
    }
  }

  bool mayBeNode(const Function &Kernel) const {
    return Opts.GraphEntries && !isTwin(Kernel);
  }

  static Function &copyOf(Function &Kernel, StringRef Suffix) {
    ValueToValueMapTy Copies;
    Function *Copy = compat::cloneKernel(&Kernel, Copies);
    publish(*Copy, Kernel, Suffix);
    return *Copy;
  }

  static bool needsHost(const Needs &Needed, const KernelManifest &Manifest) {
    return Manifest.hasRoomForBounds() && Needed.dependOnHost();
  }

  void request(const Needs &Needed, KernelManifest &Manifest) {
    bool LacksSlot = false;
    for (ArgumentField Field : Needed.Fields)
      LacksSlot |= !Manifest.addSlot(Field);
    Manifest.Header.HasGraph |=
        mayBeNode(Manifest.Kernel) && Needed.dependOnHost();
    if (Manifest.Header.HasGraph || LacksSlot)
      LookUps.Kinds |= Suppliers::Launch;
    if (!needsHost(Needed, Manifest))
      return;
    Manifest.Header.HasChecked = true;
    Manifest.Header.LooksUpPointers |= Needed.Table || LacksSlot;
  }

  void addHostedEntry(Function &Entry, const KernelManifest *Launch,
                      unsigned NumWindows = 0) {
    Bodies.push_back(
        {Launch ? addLaunchBounds(Entry, Launch->Slots.size() + NumWindows)
                : &Entry,
         Launch,
         /*IsHosted=*/true});
  }

  Module &M;
  const Options &Opts;
  FunctionAnalysisManager &FAM;
  Printer *Print;
  Conventions Calls;
  /// See BoundsSupply.
  Suppliers LookUps{Suppliers::Table | Suppliers::OtherFile};
  std::deque<KernelManifest> Manifests;
  std::vector<Body> Bodies;
};
} // namespace

PreservedAnalyses CheckBoundsPass::run(Module &M, ModuleAnalysisManager &AM) {
  return checkBounds(M, Opts, AM, /*Print=*/nullptr);
}

PreservedAnalyses bounds::checkBounds(Module &M, const Options &Opts,
                                      ModuleAnalysisManager &AM,
                                      Printer *Print) {
  if (StringRef Kind = unsupportedCode(M); isDeviceModule(M) && !Kind.empty())
    Diagnostics(M, Opts).warn(Warning::Unsupported, nullptr, nullptr,
                              "bounds are not checked in " + Kind);
  if (isOpenMPDeviceModule(M) && any_of(M, isKernel))
    Diagnostics(M, Opts).warn(Warning::Unsupported, nullptr, nullptr,
                              "OpenMP target regions are not guarded");
  if (functionsBefore(M, Stage::Checked).empty())
    return PreservedAnalyses::all();
  AM.invalidate(M, PreserveEvidencePass(Opts).run(M, AM));
  AM.invalidate(M, ProveAccessesPass(Opts).run(M, AM));
  auto &FAM = AM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  bool IsLimited = Opts.CheckLimit && applyCheckLimit(M, *Opts.CheckLimit);
  // The limit counts a kernel's own accesses, and says nothing of a copy's.
  dropProvedEntries(M, FAM, /*All=*/IsLimited);
  BoundsChecker(M, Opts, FAM, Print).run(functionsBefore(M, Stage::Checked));
  return PreservedAnalyses::none();
}
