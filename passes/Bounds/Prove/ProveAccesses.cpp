//===- ProveAccesses.cpp - The stage amid the optimiser -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Most kernels index by thread, block and size arguments alone. For those the
// host can show a whole launch to be in bounds, and start a copy of the kernel
// that has no checks. When it cannot, the checked entry runs: a failed
// proof costs time, and is never a report.
//
//===----------------------------------------------------------------------===//

#include "Analysis/CallTree.h"
#include "Bounds/Preserve/IndexWitness.h"
#include "Bounds/Prove/Footprints.h"
#include "Bounds/Prove/Prove.h"
#include "Bounds/RegisterBudget.h"
#include "Kernel/Entries.h"
#include "Kernel/Manifest.h"
#include "NVPTX/Target.h"
#include "Support/Compat.h"
#include "llvm/IR/InstIterator.h"
#include <set>

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

namespace {
/// Copies ranges, and the steps that they need, into a manifest.
class FootprintWriter {
public:
  FootprintWriter(const RangeProgram &Program, KernelManifest &Manifest)
      : Program(Program), Manifest(Manifest) {}

  /// Fails if the manifest is full.
  bool add(const AccessRange &E, bool IsAssumed) {
    std::optional<unsigned> Object =
        E.Object.Kind == Origin::Launch   ? Manifest.addSlot(E.Object.Field)
        : E.Object.Kind == Origin::Static ? ABI::Footprint::Static
                                          : ABI::Footprint::DynamicShared;
    if (!Object)
      return false;
    auto Same = find_if(Manifest.Footprints, [&](const ABI::Footprint &F) {
      return F.Object == *Object && F.StaticSize == E.Object.Size &&
             F.Offsets == E.Offsets && F.IsAssumed == IsAssumed;
    });
    if (Same != Manifest.Footprints.end()) {
      Same->Begin = std::min(Same->Begin, E.Begin);
      Same->End = std::max(Same->End, E.End);
      return true;
    }
    constexpr size_t MaxFootprints = 128;
    if (Manifest.Footprints.size() == MaxFootprints || !keep(E.Offsets))
      return false;
    Manifest.Footprints.push_back({E.Begin,
                                   E.End,
                                   E.Object.Size,
                                   E.Offsets,
                                   uint16_t(*Object),
                                   IsAssumed,
                                   Program.isBounded(E.Offsets),
                                   {}});
    return true;
  }

  /// Writes the steps, inputs first.
  void finish() {
    DenseMap<unsigned, StepId> NewIds;
    for (bool WantsInputs : {true, false})
      for (StepId Id : Kept)
        if (ABI::Step S = Program.steps()[Id]; S.isInput() == WantsInputs) {
          if (S.hasOperands()) {
            S.A = NewIds.at(S.A);
            S.B = NewIds.at(S.B);
          }
          NewIds[Id] = Manifest.Steps.size();
          Manifest.Steps.push_back(S);
        }
    assert(Manifest.Steps.size() <= ABI::MaxSteps &&
           "the host has no room for these steps");
    for (ABI::Footprint &F : Manifest.Footprints)
      F.Offsets = NewIds.at(F.Offsets);
  }

private:
  bool keep(StepId Result) {
    std::set<StepId> New;
    for (SmallVector<StepId> ToVisit{Result}; !ToVisit.empty();) {
      StepId Id = ToVisit.pop_back_val();
      if (Kept.count(Id) || !New.insert(Id).second)
        continue;
      if (Kept.size() + New.size() > ABI::MaxSteps)
        return false;
      if (const ABI::Step &S = Program.steps()[Id]; S.hasOperands())
        ToVisit.append({S.A, S.B});
    }
    Kept.merge(New);
    return true;
  }

  const RangeProgram &Program;
  KernelManifest &Manifest;
  std::set<StepId> Kept;
};
} // namespace

/// Writes the footprints of a kernel, and returns the instructions that a
/// successful proof makes safe.
static SmallVector<const InstructionRanges *>
writeFootprints(const FootprintAnalysis &Analysis, KernelManifest &Manifest) {
  FootprintWriter Writer(Analysis.program(), Manifest);
  SmallVector<ArgumentField> Uncovered = Analysis.Uncovered;
  SmallVector<const InstructionRanges *> Assumed;
  // The others only help to tell which buffer a pointer is meant for.
  for (bool WantsProvable : {true, false})
    for (const InstructionRanges &Each : Analysis.Instructions) {
      if (Each.isProved() || Each.isProvable() != WantsProvable)
        continue;
      bool IsWritten = true;
      for (const AccessRange &E : Each.Accesses) {
        bool IsLaunch = E.Object.Kind == Origin::Launch;
        if (E.IsProved || (!WantsProvable && !IsLaunch) ||
            Writer.add(E, WantsProvable))
          continue;
        IsWritten = false;
        if (IsLaunch)
          Uncovered.push_back(E.Object.Field);
      }
      if (WantsProvable && IsWritten)
        Assumed.push_back(&Each);
    }
  Writer.finish();
  for (ABI::PointerSlot &Slot : Manifest.Slots)
    Slot.IsCovered =
        !is_contained(Uncovered, ArgumentField{Slot.Parameter, Slot.Offset});
  return Assumed;
}

/// Gives \p Kernel an entry that does not check \p Assumed, if that pays.
static bool addProvedEntry(Function &Kernel,
                           ArrayRef<const InstructionRanges *> Assumed,
                           FunctionAnalysisManager &FAM) {
  ValueToValueMapTy Copies;
  Function *Proved = compat::cloneKernel(&Kernel, Copies);
  for (const InstructionRanges *Each : Assumed) {
    auto *Copy = cast<Instruction>(Copies[Each->I]);
    if (isWitness(*Copy))
      eraseWitness(*Copy);
    else
      setVerdict(*Copy, Verdict::Assumed);
  }
  if (!savesEnough(*Proved, Kernel, FAM)) {
    FAM.clear(*Proved, Proved->getName());
    Proved->eraseFromParent();
    return false;
  }
  publish(*Proved, Kernel, ABI::ProvedSuffix);
  return true;
}

static bool calleesHaveChecks(Function &Kernel) {
  CallTree Tree(&Kernel);
  return any_of(drop_end(Tree.functions()), [](Function *F) {
    return any_of(instructions(F), [](Instruction &I) {
      return !accessesToCheck(I).Known.empty();
    });
  });
}

static void writeLaunchProof(Function &Kernel,
                             const FootprintAnalysis &Analysis,
                             FunctionAnalysisManager &FAM) {
  KernelManifest Manifest(Kernel);
  SmallVector<const InstructionRanges *> Assumed =
      writeFootprints(Analysis, Manifest);
  SmallPtrSet<const InstructionRanges *, 32> IsAssumed(from_range, Assumed);
  // The plain entry checks exactly the accesses that do not need the host.
  bool PlainIsEnough =
      !(Analysis.CallsUserCode && calleesHaveChecks(Kernel)) &&
      all_of(Analysis.Instructions, [&](const InstructionRanges &Each) {
        return Each.isProved() || IsAssumed.contains(&Each) == Each.NeedsHost;
      });
  PlainEntry Plan = planPlainEntry(Kernel, FAM);
  PlainIsEnough &= !Assumed.empty() && Plan != PlainEntry::Unchecked;
  // The host can choose by the size of the block, and so needs no limit.
  if (!Assumed.empty() && !Kernel.hasOptNone() &&
      (!PlainIsEnough || Plan == PlainEntry::Tight))
    Manifest.Header.HasProved = addProvedEntry(Kernel, Assumed, FAM);
  Manifest.Header.PlainIfProved = PlainIsEnough && !Manifest.Header.HasProved;
  Manifest.write();
}

/// A kernel that checks each index itself has a fact for each, and their steps
/// can overfill the manifest. A correct launch seldom needs those facts.
static void offerLaunchProof(Function &Kernel, const FootprintAnalysis &Full,
                             FunctionAnalysisManager &FAM) {
  auto CountCovered = [&](const FootprintAnalysis &Analysis) {
    KernelManifest Trial(Kernel);
    return ptrdiff_t(writeFootprints(Analysis, Trial).size());
  };
  ptrdiff_t Covered = CountCovered(Full);
  if (Covered < count_if(
                    Full.Instructions,
                    [](const InstructionRanges &Each) {
                      return !Each.isProved() && Each.isProvable();
                    })) {
    CallTree Tree(&Kernel);
    FailurePaths Failures(Tree);
    FootprintAnalysis Lean(Kernel, FAM.getResult<DominatorTreeAnalysis>(Kernel),
                           FAM.getResult<LoopAnalysis>(Kernel), &Failures);
    if (CountCovered(Lean) > Covered)
      return writeLaunchProof(Kernel, Lean, FAM);
  }
  writeLaunchProof(Kernel, Full, FAM);
}

PreservedAnalyses ProveAccessesPass::run(Module &M, ModuleAnalysisManager &AM) {
  if (functionsBefore(M, Stage::Proved).empty())
    return PreservedAnalyses::all();
  auto &FAM = AM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  exposeOrigins(functionsBefore(M, Stage::Proved), FAM);

  // A kernel's entries depend on what is left to check in its callees.
  SmallVector<Function *> Functions = functionsBefore(M, Stage::Proved);
  std::stable_partition(Functions.begin(), Functions.end(),
                        [](Function *F) { return !isKernel(*F); });
  for (Function *F : Functions) {
    setStage(*F, Stage::Proved);
    hoistIndexWitnesses(*F, FAM);
    simplifyIndexWitnesses(*F, FAM);
    const LoopInfo &Loops = FAM.getResult<LoopAnalysis>(*F);
    FootprintAnalysis Analysis(*F, FAM.getResult<DominatorTreeAnalysis>(*F),
                               Loops);
    for (const InstructionRanges &Each : Analysis.Instructions)
      if (Each.isProved() && isWitness(*Each.I))
        eraseWitness(*Each.I);
      else if (Each.isProved())
        setVerdict(*Each.I, Verdict::Proved);
    if (isUserKernel(*F)) {
      offerLaunchProof(*F, Analysis, FAM);
      if (Function *Proved = findEntry(*F, ABI::ProvedSuffix))
        wrapVariableIndices(*Proved);
    }
    // An index that is proved in bounds does not wrap, and keeps its form.
    wrapVariableIndices(*F);
  }
  return PreservedAnalyses::none();
}
