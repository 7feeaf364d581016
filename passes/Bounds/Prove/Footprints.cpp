//===- Footprints.cpp - The offsets that each access can reach ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Prove/Footprints.h"
#include "NVPTX/Target.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::bounds;
using ABI::Op;

bool InstructionRanges::isInBounds() const {
  return IsComplete && all_of(Accesses, [](auto &E) { return E.IsProved; });
}

bool InstructionRanges::isProvable() const {
  return IsComplete &&
         all_of(Accesses, [](auto &E) { return E.IsProved || E.IsProvable; });
}

FootprintAnalysis::FootprintAnalysis(Function &F, const DominatorTree &DT,
                                     const LoopInfo &Loops,
                                     const FailurePaths *Ignored)
    : DT(DT), Sources(F), Ranges(F, Sources, DT, Loops, Ignored) {
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    for (Instruction &I : *Block) {
      auto *Call = dyn_cast<CallBase>(&I);
      if (Function *Callee = Call ? Call->getCalledFunction() : nullptr;
          Callee && isUserCode(*Callee)) {
        CallsUserCode = true;
        for (Value *Argument : Call->args())
          if (Argument->getType()->isPointerTy())
            markUncovered(Argument);
      }
      InstructionAccesses Accesses = accessesToCheck(I);
      if (Accesses.Known.empty())
        continue;
      InstructionRanges &Out = Instructions.emplace_back(
          InstructionRanges{&I, {}, !Accesses.HasUnknown});
      if (std::optional<IndexWitness> W = readIndexWitness(I))
        describeIndex(*W, Out);
      else
        for (const Access &A : Accesses.Known)
          describe(A, Out);
    }
}

void FootprintAnalysis::markUncovered(Value *Address) {
  Sources.forEachRoot(Address, SeenUncovered, [&](Value *Root) {
    if (Origin O = Sources.classify(Root); O.Kind == Origin::Launch)
      Uncovered.push_back(O.Field);
  });
}

/// A footprint has no size that varies. So this one is in an object of one
/// byte, and lies as far below that as the index lies outside its axis.
void FootprintAnalysis::describeIndex(const IndexWitness &W,
                                      InstructionRanges &Out) {
  RangeProgram &Program = Ranges.Program;
  StepId Room =
      Ranges.roomInAxis(W.Index, W.Extent, Ranges.Facts.at(Out.I->getParent()));
  StepId Excess = Program.binary(Op::Min, Room, Program.constant(0));
  // An index often moves with an extent that varies, which ranges do not show.
  bool IsProvable = Program.isBounded(Excess) &&
                    Program.dependsOnLaunch(Excess) &&
                    Ranges.Forms.isLaunchConstant(Ranges.Forms.of(W.Extent));
  Out.NeedsHost = isIndexOfArgument(*Out.I);
  Out.Accesses.push_back({{Origin::Static, 1},
                          Excess,
                          0,
                          1,
                          ABI::isWithin(Program.widest(Excess), {0, 1}),
                          IsProvable});
}

/// Whether \p A can have a footprint, if all its roots are of \p Kinds.
static bool isDescribable(const Access &A, Roots All, unsigned Kinds) {
  constexpr int64_t Largest = int64_t(1) << 40;
  return All.Kinds && !(All.Kinds & ~Kinds) && A.Size.Bytes <= Largest &&
         -Largest <= A.Displacement && A.Displacement <= Largest;
}

static constexpr unsigned Sized =
    1 << Origin::Static | 1 << Origin::DynamicShared | 1 << Origin::Launch;

void FootprintAnalysis::describe(const Access &A, InstructionRanges &Out) {
  Value *Address = addressOf(A);
  Roots All = Sources.rootsOf(Address);
  Out.NeedsHost |= All.include(Origin::Launch) || All.include(Origin::Loaded) ||
                   All.include(Origin::Result);
  if (isDescribable(A, All, Sized)) {
    addRanges(A, Out);
    addAlignment(A, Out);
    return;
  }
  Out.IsComplete = false;
  markUncovered(Address);
}

std::vector<WindowedAccess> FootprintAnalysis::findWindowed() {
  Ranges.supposeWindows();
  std::vector<WindowedAccess> Found;
  for (const InstructionRanges &Each : Instructions) {
    if (Each.isProvable() || isWitness(*Each.I))
      continue;
    InstructionAccesses All = accessesToCheck(*Each.I);
    InstructionRanges Supposed{Each.I, {}, !All.HasUnknown};
    SmallSetVector<LoadInst *, 2> Loads;
    Align OfLoaded;
    for (const Access &A : All.Known) {
      Roots From = Sources.rootsOf(addressOf(A));
      if (auto *Pointer = dyn_cast_or_null<LoadInst>(From.Only);
          Pointer && Pointer->getType()->isPointerTy() &&
          isDescribable(A, From, 1 << Origin::Loaded))
        Loads.insert(Pointer);
      else if (!isDescribable(A, From, Sized))
        Supposed.IsComplete = false;
      if (!Supposed.IsComplete)
        break;
      addRanges(A, Supposed);
      if (addAlignment(A, Supposed,
                       From.include(Origin::Loaded) ? From.Only : nullptr))
        OfLoaded = std::max(OfLoaded, alignmentToProve(A));
    }
    for (const AccessRange &E : Supposed.Accesses)
      if (int Number = Ranges.Program.loadOf(E.Offsets); Number >= 0)
        Loads.insert(Ranges.Supposed[Number]);
      else if (Number == RangeProgram::SeveralLoads)
        Supposed.IsComplete = false;
    if (!Supposed.isProvable() || Supposed.IsAlignmentOpen || Loads.size() != 1)
      continue;
    append_range(Supposed.Accesses, Supposed.LowBits);
    LoadInst *Loaded = Loads.front();
    Found.push_back({Each.I, Loaded,
                     !DT.dominates(Loaded, Each.I) &&
                         Ranges.needsOptionalBuffer(Loaded->getParent()) &&
                         Loaded->getType()->isIntegerTy(),
                     Supposed.Accesses, OfLoaded});
  }
  return Found;
}

void FootprintAnalysis::addRanges(const Access &A, InstructionRanges &Out) {
  Value *Address = addressOf(A);
  // Neighbouring accesses differ in the constant, and so share their steps.
  RangeProgram &Program = Ranges.Program;
  const Fact *Known = Ranges.Facts.at(A.instruction()->getParent());
  Value *Mask = A.Guard;
  if (Mask)
    match(Mask, m_ZExt(m_Value(Mask)));
  bool IsGuardKnown = !Mask || Mask->getType()->isIntegerTy(1);
  if (Mask && IsGuardKnown)
    Known = Ranges.Facts.given(Known, Mask, true, A.instruction()->getParent());
  LinearForm Form = Ranges.Forms.of({Address, true});
  int64_t Begin = std::exchange(Form.Constant, 0) + A.Displacement;
  int64_t End = Begin + int64_t(A.Size.Bytes);
  StepId Offsets = Ranges.rangeOf(Form, Known);
  if (A.Size.Count) {
    StepId Bytes = Program.scale(Ranges.unsignedRange(A.Size.Count, Known),
                                 A.Size.BytesPerCount);
    StepId Last = Program.add(Bytes, int64_t(A.Size.Bytes) - 1);
    Offsets = Program.binary(Op::Add, Offsets,
                             Program.between(Program.constant(0), Last));
    End = Begin + 1;
  }

  auto Add = [&](Value *Root) {
    Origin O = Sources.classify(Root);
    Range Widest = Program.widest(Offsets) + Range::between(Begin, End - 1);
    bool IsStatic = O.Kind == Origin::Static;
    bool IsProved = IsStatic && ABI::isWithin(Widest, {0, O.Size});
    // A launch cannot improve on a range that does not depend on it.
    bool IsProvable = Program.isBounded(Offsets) && IsGuardKnown &&
                      (!IsStatic || Program.dependsOnLaunch(Offsets));
    StepId Reached =
        IsProvable && !IsProved ? Ranges.ifReached(Offsets, Known) : Offsets;
    Out.Accesses.push_back({O, Reached, Begin, End, IsProved, IsProvable});
  };
  if (Value *Only = Sources.rootsOf(Address).Only)
    return Add(Only);
  SmallPtrSet<Value *, 8> Seen;
  Sources.forEachRoot(Address, Seen, Add);
}

bool FootprintAnalysis::addAlignment(const Access &A, InstructionRanges &Out,
                                     Value *Loaded) {
  RangeProgram &Program = Ranges.Program;
  Align Needed = alignmentToProve(A);
  AlignmentConditions All = Multiples(Sources, Ranges.Forms).of(A, Needed);
  auto MustBeZero = [&](StepId Bits) {
    const Fact *Known = Ranges.Facts.at(Out.I->getParent());
    Out.LowBits.push_back({{Origin::Static, 1},
                           Ranges.ifReached(Bits, Known),
                           0,
                           1,
                           /*IsProved=*/false,
                           /*IsProvable=*/true});
  };
  Out.IsAlignmentOpen |= All.IsOpen;
  for (Value *Pointer : All.Pointers)
    // Its other bits would make each launch look new to the host.
    if (Origin O = Sources.classify(Pointer); O.Kind == Origin::Launch)
      MustBeZero(Program.argument(O.Field, Log2(Needed)));
    else
      Out.IsAlignmentOpen |= Pointer != Loaded;
  for (const Product &P : All.Products) {
    StepId Mask = Program.constant((int64_t(1) << P.Bits) - 1);
    std::optional<StepId> Bits;
    for (Value *Factor : P.Factors) {
      StepId Own = Ranges.rangeOf(Ranges.Forms.of(Factor), nullptr);
      Out.IsAlignmentOpen |= !Program.isBounded(Own);
      Bits = Program.binary(
          Op::And, Bits ? Program.binary(Op::Multiply, *Bits, Own) : Own, Mask);
    }
    MustBeZero(*Bits);
  }
  return All.Pointers.contains(Loaded);
}
