//===- Printer.cpp - print<ptxguard-bounds> -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Printer.h"
#include "Bounds/Preserve/IndexWitness.h"
#include "Bounds/Verdicts.h"
#include "Support/Markers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

void bounds::printBounds(Module &M, const Options &Opts,
                         ModuleAnalysisManager &AM) {
  if (StringRef Kind = unsupportedCode(M); !Kind.empty())
    errs() << "Bounds are not checked in " << Kind << '\n';
  else if (functionsBefore(M, Stage::Checked).empty())
    errs() << "No function is left to check\n";
  Options Quiet = Opts;
  Quiet.AllWarnings = Severity::Off;
  Quiet.Severities.clear();
  Printer Print(errs());
  std::unique_ptr<Module> Copy = CloneModule(M);
  checkBounds(*Copy, Quiet, AM, &Print);
  AM.clear(*Copy, Copy->getName());
}

void Printer::start(const Function &F, FaultPolicy Policy, bool Counted) {
  static constexpr StringLiteral Actions[] = {
      "is logged as a warp-specialised kernel allows", "is logged",
      "is logged or printed", "is logged or printed, for any caller"};
  OS << "Bounds of '" << F.getName() << "':\n  a fault "
     << Actions[size_t(Policy.Kind)] << ", and stops "
     << (Policy.CanStopAlone ? "one thread if asked\n" : "the whole kernel\n");
  IsCounted = Counted;
  Last = LastCounted;
}

static StringRef whyUnchecked(const Instruction &I) {
  static constexpr StringLiteral Reasons[] = {
      "unchecked: this code has no bounds for its origin",
      "proved: in bounds in every launch",
      "proved: in bounds in the launches that start this entry",
      "proved: in bounds for the threads that run this copy of its loop",
      "proved: in bounds, and as aligned as the hardware needs",
      "unchecked: exempt, or past check-limit"};
  return Reasons[size_t(verdictOf(I))];
}

void Printer::accesses(Function &F, ArrayRef<BoundedAccess> Bounded) {
  SmallPtrSet<const Use *, 32> HasBounds(
      from_range,
      map_range(Bounded, [](const BoundedAccess &B) { return B.A.Address; }));
  Origins Sources(F);
  LocalNames Names;
  ModuleSlotTracker Slots(F.getParent());
  for (Instruction &I : instructions(F)) {
    InstructionAccesses All = accessesToCheck(I);
    bool IsOpen = !All.Known.empty();
    if (!IsOpen && !isInternal(I))
      All = describeAccesses(I);
    if (All.Known.empty() && !All.HasUnknown)
      continue;
    OS << (isWitness(I) ? "  witness" : "  access");
    if (IsOpen)
      OS << ' ' << (Numbers[&I] = ++Last);
    for (const SourceLocation &Place : placesOf(I))
      OS << " at " << Place.str();
    OS << "\n  ";
    I.print(OS, Slots);
    if (std::optional<IndexWitness> W = readIndexWitness(I); W && IsOpen) {
      OS << "\n    index on "
         << (!W->Part.empty() ? W->Part.str() : W->Indexed.isLinear() ? "all axes"
                                   : "axis " + utostr(W->Indexed.Axis - 1))
         << (!W->Part.empty() ? " in " : W->Indexed.IsView ? " of a view of " : " of ")
         << readWitness(I)->Object.phrase() << "\n    checked\n";
      continue;
    }
    for (const Access &A : All.Known) {
      OS << "\n    " << nameOf(A.Kind) << " of "
         << (A.Size.isConstant() ? utostr(A.Size.Bytes) : "any number of")
         << " bytes";
      SmallPtrSet<Value *, 8> Seen;
      StringRef Before = " in ";
      Sources.forEachRoot(addressOf(A), Seen, [&](Value *Root) {
        Origin O = Sources.classify(Root);
        OS << std::exchange(Before, " or ")
           << (O.Kind == Origin::Parameter ? "what a caller passes"
               : O.Kind == Origin::Result  ? "what a callee returns"
               : O.Kind == Origin::Null    ? "null"
               : O.Kind == Origin::Unknown
                   ? "an unknown object"
                   : describeObject(F, *Root, O, Names).phrase());
      });
      OS << "\n    "
         << (HasBounds.contains(A.Address) ? "checked" : whyUnchecked(I));
    }
    OS << (All.HasUnknown ? "\n    unchecked: what it accesses is not known\n"
                          : "\n");
  }
  if (IsCounted)
    LastCounted = Last;
}

void Printer::plan(ArrayRef<BoundedAccess> Bounded, ArrayRef<Batch> Batches) {
  SmallPtrSet<const BoundedAccess *, 32> Covered;
  for (const Batch &B : Batches) {
    OS << "  branch" << (B.isWindowed() ? " for threads outside a window" : "")
       << (B.IsDeferred ? " after the loop, which skips a bad load\n"
           : B.Checks.front().First ? " before the loop\n"
                                    : "\n");
    for (const Check &C : B.Checks) {
      OS << "    check of access ";
      interleaveComma(C.Members, OS, [&](Check::Member Each) {
        Covered.insert(Each.Of);
        OS << Numbers.at(Each.Of->A.instruction());
      });
      if (!C.leader().Bytes)
        OS << ": bytes [" << C.Begin << ", " << C.End << ')';
      if (C.IsInBounds)
        OS << ", which are in bounds";
      if (C.Aligned)
        OS << ", with "
           << (C.Aligned->Of->Alignment.OnlyPointer ? "a pointer"
                                                    : "an address")
           << " aligned to " << C.Aligned->Of->Alignment.Needed.value();
      if (C.First)
        OS << (C.Aligned ? ", from " : " from ") << *C.First;
      if (C.Step)
        OS << ", by " << *C.Step << " for " << *C.LaterIterations
           << " more iterations";
      if (C.Copies > 1)
        OS << ", for " << C.Copies << " unrolled copies";
      OS << (C.Index ? ", and that the index fits an int\n" : "\n");
    }
  }
  for (const BoundedAccess &B : Bounded)
    if (!Covered.contains(&B))
      OS << "  access " << Numbers.at(B.A.instruction())
         << " is covered by another check, or by the range of its index\n";
}

static void printStep(const KernelManifest &Manifest, unsigned Index,
                      raw_ostream &OS) {
  static constexpr StringLiteral Shape[] = {
      "gridDim.x",  "gridDim.y",  "gridDim.z",           "blockDim.x",
      "blockDim.y", "blockDim.z", "dynamic shared bytes"};
  static constexpr StringLiteral Operations[] = {"",
                                                 "",
                                                 "",
                                                 "any",
                                                 "add",
                                                 "multiply",
                                                 "divide",
                                                 "remainder",
                                                 "shift-right",
                                                 "power-of-two",
                                                 "and",
                                                 "or",
                                                 "min",
                                                 "max",
                                                 "join",
                                                 "meet",
                                                 "at-most",
                                                 "at-least",
                                                 "signed",
                                                 "unsigned",
                                                 "if-signed",
                                                 "if-unsigned",
                                                 "index in window ",
                                                 "index below "};
  static_assert(std::size(Operations) == size_t(ABI::Op::Index) + 1);
  const ABI::Step &S = Manifest.Steps[Index];
  OS << "  step " << Index << " = " << Operations[size_t(S.Operation)];
  if (S.Operation == ABI::Op::Constant)
    OS << S.Immediate;
  else if (S.Operation == ABI::Op::Loaded)
    OS << S.Immediate + 1;
  else if (S.Operation == ABI::Op::Shape || S.Operation == ABI::Op::Index)
    OS << Shape[S.Immediate];
  else if (S.Operation == ABI::Op::Argument)
    OS << "argument " << S.Parameter + 1 << " at byte " << S.Immediate;
  else if (S.hasOperands())
    OS << " of step " << S.A << (S.A == S.B ? "" : " and step " + utostr(S.B));
  OS << (S.Bits ? ", " + utostr(S.Bits) + " bits\n" : "\n");
}

void Printer::manifest(const KernelManifest &Manifest) {
  const ABI::Manifest &Header = Manifest.Header;
  OS << "Manifest of '" << Manifest.Kernel.getName() << "':\n  entries: plain"
     << (Header.HasChecked ? ", checked" : "")
     << (Header.HasProved ? ", proved" : "")
     << (Header.HasNarrow ? ", narrow" : "")
     << (Header.HasGraph ? ", graph" : "")
     << (Header.ReadsCurrentTable ? "; callees read the current table" : "")
     << (!Header.PlainIfProved ? ""
         : Header.HasProved
             ? "; a proof of the buffers alone starts the plain one"
             : "; a proved launch starts the plain one")
     << (Header.LooksUpPointers ? "; looks up loaded pointers\n" : "\n");
  for (auto [Index, Slot] : enumerate(Manifest.Slots))
    OS << "  pointer " << Index << ": argument " << Slot.Parameter + 1
       << " at byte " << Slot.Offset
       << (Slot.IsCovered ? ", covered by its footprints\n" : "\n");
  for (unsigned Index = 0; Index < Manifest.Steps.size(); ++Index)
    printStep(Manifest, Index, OS);
  for (const ABI::Footprint &F : Manifest.Footprints)
    OS << "  footprint in "
       << (F.Object == ABI::Footprint::Static
               ? "an object of " + utostr(F.StaticSize) + " bytes"
           : F.Object == ABI::Footprint::DynamicShared ? "dynamic shared memory"
           : F.Object == ABI::Footprint::Loaded ? "a loaded pointer"
                                                : "pointer " + utostr(F.Object))
       << ": bytes [" << F.Begin << ", " << F.End << ") from step " << F.Offsets
       << (F.Window ? ", for window " + utostr(F.Window) : "")
       << (F.IsAssumed ? ", which a proof covers\n" : "\n");
}
