//===- LaunchProof.cpp - What a kernel's manifest lets the host prove -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Prove/LaunchProof.h"
#include "Bounds/Prove/Prove.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/CaptureTracking.h"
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

  /// Fails if the manifest is full. \p Window is as in a footprint.
  bool add(const AccessRange &E, bool IsAssumed, uint8_t Window,
           bool IsCheckedByPlain = false) {
    std::optional<unsigned> Object =
        E.Object.Kind == Origin::Launch   ? Manifest.addSlot(E.Object.Field)
        : E.Object.Kind == Origin::Static ? ABI::Footprint::Static
        : E.Object.Kind == Origin::Loaded ? ABI::Footprint::Loaded
                                          : ABI::Footprint::DynamicShared;
    if (!Object || (Window > Manifest.numWindows() && !Manifest.hasRoomFor(1)))
      return false;
    auto Same = find_if(Manifest.Footprints, [&](const ABI::Footprint &F) {
      return F.Object == *Object && F.StaticSize == E.Object.Size &&
             F.Offsets == E.Offsets && F.IsAssumed == IsAssumed &&
             F.Window == Window;
    });
    if (Same != Manifest.Footprints.end()) {
      Same->Begin = std::min(Same->Begin, E.Begin);
      Same->End = std::max(Same->End, E.End);
      Same->IsCheckedByPlain &= IsCheckedByPlain;
      return true;
    }
    // Each step takes time in a launch whose arguments are new.
    constexpr size_t MaxFootprints = 256, MaxHintSteps = 512;
    if (Manifest.Footprints.size() == MaxFootprints ||
        !keep(E.Offsets, IsAssumed || Window ? ABI::MaxSteps : MaxHintSteps))
      return false;
    if (Window)
      WindowOfLoad[Program.loadOf(E.Offsets)] = Window;
    Manifest.Footprints.push_back(
        {E.Begin, E.End, E.Object.Size, E.Offsets, uint16_t(*Object), IsAssumed,
         Program.isBounded(E.Offsets), Window, IsCheckedByPlain});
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
          } else if (S.Operation == ABI::Op::Loaded) {
            uint8_t Window = WindowOfLoad.lookup(S.Immediate);
            S = Window ? ABI::Step{S.Operation, S.Bits, 0, 0, 0, Window - 1}
                       : Program.steps()[RangeProgram::Any];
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
  bool keep(StepId Result, size_t MaxSteps) {
    std::set<StepId> New;
    for (SmallVector<StepId> ToVisit{Result}; !ToVisit.empty();) {
      StepId Id = ToVisit.pop_back_val();
      if (Kept.count(Id) || !New.insert(Id).second)
        continue;
      if (Kept.size() + New.size() > MaxSteps)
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
  DenseMap<int64_t, uint8_t> WindowOfLoad;
};
} // namespace

/// Whether many checks are of objects whose size the device knows, and most of
/// the others would stay whatever the host proves. The rest of those are then
/// not worth the risk that a loose footprint fails the proof.
static bool isMostlyStatic(const FootprintAnalysis &Analysis,
                           const LoopInfo &Loops) {
  size_t Static = 0;
  double Provable = 0, Open = 0;
  for (const InstructionRanges &Each : Analysis.Instructions)
    if (Each.NeedsHost)
      (Each.isProvable() ? Provable : Open) += weightOf(*Each.I, Loops);
    else
      Static += Each.isProvable() && !Each.isInBounds();
  return Static >= ManyChecks && Open > Provable;
}

/// The accesses behind each load whose comparison would cost much less than
/// their checks, the best first.
static auto chooseWindows(Function &Kernel, FootprintAnalysis &Analysis,
                          const LoopInfo &Loops) {
  MapVector<LoadInst *, SmallVector<WindowedAccess>> ByLoad;
  for (WindowedAccess &Each : Analysis.findWindowed())
    ByLoad[Each.Loaded].push_back(std::move(Each));
  // A mark would keep a local array that the pointer may reach from the pool.
  bool LocalsEscape = any_of(instructions(Kernel), [](Instruction &I) {
    return isa<AllocaInst>(I) && PointerMayBeCaptured(&I, true);
  });
  auto Gain = [&](const auto &Candidate) {
    double Saved = 0;
    for (const WindowedAccess &Each : Candidate.second)
      Saved += weightOf(*Each.I, Loops);
    return Saved - 3 * weightOf(*Candidate.first, Loops);
  };
  auto Chosen = ByLoad.takeVector();
  erase_if(Chosen, [&](const auto &Candidate) {
    return Gain(Candidate) <= 0 ||
           (LocalsEscape && Candidate.first->getType()->isPointerTy());
  });
  stable_sort(Chosen,
              [&](const auto &A, const auto &B) { return Gain(A) > Gain(B); });
  Chosen.truncate(std::min<size_t>(Chosen.size(), ABI::MaxWindows));
  return Chosen;
}

/// Whether a window would leave branches in a loop, which launches without the
/// table can be spared. Those with it are then not proved.
static bool isBestTakenAsAbsent(ArrayRef<WindowedAccess> Accesses,
                                const LoopInfo &Loops) {
  SmallPtrSet<const Loop *, 4> Around;
  for (const WindowedAccess &Each : Accesses)
    Around.insert(Loops.getLoopFor(Each.I->getParent()));
  return all_of(Accesses, std::mem_fn(&WindowedAccess::IsOptional)) &&
         any_of(Around, [](const Loop *L) { return L && !canUnswitch(*L); });
}

LaunchProof::LaunchProof(Function &Kernel, FootprintAnalysis &Analysis,
                         const LoopInfo &Loops)
    : Manifest(Kernel) {
  bool LeavesBuffers = isMostlyStatic(Analysis, Loops);
  FootprintWriter Writer(Analysis.program(), Manifest);
  SmallVector<ArgumentField> Uncovered = Analysis.Uncovered;
  auto Write = [&](const InstructionRanges &Each, bool IsAssumed) {
    bool IsWritten = true;
    for (const AccessRange &E : Each.Accesses) {
      bool IsLaunch = E.Object.Kind == Origin::Launch;
      if (E.IsProved || (!IsAssumed && !IsLaunch) ||
          Writer.add(E, IsAssumed, /*Window=*/0, !Each.NeedsHost))
        continue;
      IsWritten = false;
      if (IsLaunch)
        Uncovered.push_back(E.Object.Field);
    }
    return IsWritten;
  };
  auto CanAssume = [&](const InstructionRanges &Each) {
    return Each.isProvable() && !(LeavesBuffers && Each.NeedsHost);
  };

  for (const InstructionRanges &Each : Analysis.Instructions)
    if (!Each.isProved() && CanAssume(Each)) {
      if (!Write(Each, /*IsAssumed=*/true))
        IsOverfull = true;
      else if (!Each.IsAlignmentOpen &&
               all_of(Each.LowBits, [&](const AccessRange &E) {
                 return Writer.add(E, /*IsAssumed=*/true, /*Window=*/0,
                                   !Each.NeedsHost);
               }))
        Assumed.insert(Each.I);
      else if (!Each.isInBounds())
        InBounds.push_back(Each.I);
    }
  if (!Kernel.hasOptNone())
    for (auto &[Loaded, Accesses] : chooseWindows(Kernel, Analysis, Loops)) {
      bool IsAbsent = !LeavesBuffers && isBestTakenAsAbsent(Accesses, Loops);
      Align OfLoaded;
      for (const WindowedAccess &Each : Accesses) {
        if (!all_of(Each.Accesses, [&](const AccessRange &E) {
              return Writer.add(E, IsAbsent, IsAbsent ? 0 : Windows.size() + 1);
            }))
          continue;
        OfLoaded = std::max(OfLoaded, Each.Alignment);
        if (IsAbsent)
          Assumed.insert(Each.I);
        else
          Windowed.push_back(Each.I);
      }
      if (Manifest.numWindows() > Windows.size())
        Windows.emplace_back(Loaded, OfLoaded);
    }
  // The others only help to tell which buffer a pointer is meant for.
  for (const InstructionRanges &Each : Analysis.Instructions)
    if (!Each.isProved() && !CanAssume(Each))
      Write(Each, /*IsAssumed=*/false);

  Writer.finish();
  for (ABI::PointerSlot &Slot : Manifest.Slots)
    Slot.IsCovered =
        !is_contained(Uncovered, ArgumentField{Slot.Parameter, Slot.Offset});
}
