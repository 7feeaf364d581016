//===- CertainFaults.cpp - Accesses that are wrong whenever they run ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/CheckPlan.h"
#include "Bounds/Preserve/Subscripts.h"
#include "Bounds/Verdicts.h"
#include "Support/SourcePlace.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/SCCPSolver.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

/// The offset that \p Walk has the last time that \p Block runs in its loop.
static const SCEV *lastOffset(const SCEVAddRecExpr &Walk, BasicBlock &Block,
                              ScalarEvolution &SE, DominatorTree &DT) {
  const Loop *L = Walk.getLoop();
  BasicBlock *Exiting = L->getExitingBlock(), *Latch = L->getLoopLatch();
  const auto *Iterations = dyn_cast<SCEVConstant>(SE.getBackedgeTakenCount(L));
  if (!Iterations || !Exiting || !Latch || !L->contains(&Block) ||
      !DT.dominates(&Block, Latch) || mayStopIn(*L))
    return nullptr;
  // What comes after the exit test runs one time fewer.
  bool IsAfterTest = !DT.dominates(&Block, Exiting);
  if (IsAfterTest && Iterations->isZero())
    return nullptr;
  return Walk.evaluateAtIteration(
      SE.getConstant(Iterations->getAPInt() - IsAfterTest), SE);
}

/// What depends on `__builtin_constant_p` or `__builtin_object_size`, which
/// become constants only after the optimiser has run.
static SetVector<Value *> undecidedValues(Function &F) {
  SetVector<Value *> Found;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<IntrinsicInst>(&I);
        Call && is_contained({Intrinsic::is_constant, Intrinsic::objectsize},
                             Call->getIntrinsicID()))
      Found.insert(Call);
  for (size_t Next = 0; Next < Found.size(); ++Next)
    Found.insert_range(Found[Next]->users());
  return Found;
}

/// The blocks that can run once constant conditions are taken into account, as
/// in a template's `int n = N; if (n > 4)`.
static SetVector<BasicBlock *> liveBlocks(Function &F,
                                          FunctionAnalysisManager &FAM) {
  SCCPSolver Constants(
      F.getDataLayout(),
      [&](Function &Of) -> const TargetLibraryInfo & {
        return FAM.getResult<TargetLibraryAnalysis>(Of);
      },
      F.getContext());
  Constants.markBlockExecutable(&F.getEntryBlock());
  for (Argument &Parameter : F.args())
    Constants.markOverdefined(&Parameter);
  do
    Constants.solve();
  while (Constants.resolvedUndefsIn(F));

  auto &SE = FAM.getResult<ScalarEvolutionAnalysis>(F);
  SetVector<Value *> Undecided = undecidedValues(F);
  SetVector<BasicBlock *> Live;
  Live.insert(&F.getEntryBlock());
  for (size_t Next = 0; Next < Live.size(); ++Next) {
    Instruction *End = Live[Next]->getTerminator();
    if (Undecided.contains(End))
      continue;
    std::optional<bool> Taken;
    if (auto *Branch = dyn_cast<BranchInst>(End);
        Branch && Branch->isConditional())
      if (auto *Test = dyn_cast<ICmpInst>(Branch->getCondition()))
        Taken = SE.evaluatePredicate(Test->getPredicate(),
                                     SE.getSCEV(Test->getOperand(0)),
                                     SE.getSCEV(Test->getOperand(1)));
    for (auto [Index, Successor] : enumerate(successors(End)))
      if (Taken != (Index == 1) &&
          Constants.isEdgeFeasible(End->getParent(), Successor))
        Live.insert(Successor);
  }
  return Live;
}

namespace {
class FaultFinder {
public:
  FaultFinder(Function &F, FunctionAnalysisManager &FAM, LocalNames &Names,
              Diagnostics &Diags)
      : F(F), FAM(FAM), Names(Names), Diags(Diags), Sources(F) {}

  void examine(const Access &A) {
    if (none_of(subscriptsOf(A), [&](const MarkedIndex &Each) {
          return examineIndex(A, Each.Check);
        }))
      examineAddress(A);
  }

private:
  /// What \p S is when \p A runs or, in a loop, when it last does.
  std::optional<int64_t> lastValue(const SCEV *S, const Access &A) {
    if (auto *Walk = dyn_cast<SCEVAddRecExpr>(S))
      S = lastOffset(*Walk, *A.instruction()->getParent(), evolution(),
                     FAM.getResult<DominatorTreeAnalysis>(F));
    if (const auto *Known = dyn_cast_or_null<SCEVConstant>(S))
      return Known->getAPInt().getSExtValue();
    return std::nullopt;
  }

  /// Returns whether the index is wrong.
  bool examineIndex(const Access &A, const IndexWitness &W) {
    const SCEV *Walk = evolution().getSCEV(W.Index);
    std::optional<int64_t> Index = lastValue(Walk, A);
    uint64_t Extent = cast<ConstantInt>(W.Extent)->getZExtValue();
    if (!Index || uint64_t(*Index) < Extent)
      return false;
    warn(A, Walk,
         formatv("index {0} of {1}, which has {2} element{3}", *Index, W.Part,
                 Extent, Extent == 1 ? "" : "s"));
    return true;
  }

  void examineAddress(const Access &A) {
    Value *Root = Sources.rootsOf(A.address()).Only;
    Origin O = Root ? Sources.classify(Root) : Origin{Origin::Unknown};
    if (O.Kind != Origin::Static || !A.Size.isConstant() || A.isConditional() ||
        A.MeantByte || A.WordBytes || !A.address()->getType()->isPointerTy())
      return;
    ScalarEvolution &SE = evolution();
    const SCEV *Address = SE.getSCEV(A.address());
    const auto *Base = dyn_cast<SCEVUnknown>(SE.getPointerBase(Address));
    if (!Base || Base->getValue()->stripPointerCasts() != Root)
      return;
    const SCEV *Walk = SE.removePointerBase(Address);
    std::optional<int64_t> Offset = lastValue(Walk, A);
    if (!Offset)
      return;
    uint64_t Byte = *Offset + uint64_t(A.Displacement);
    bool MayWrap = int64_t(Byte) > 0 && isNarrowVariable(*Root);
    if (ABI::Bounds{MayWrap ? uint32_t(Byte) : Byte, O.Size}.holds(
            A.Size.Bytes))
      return;
    ObjectDescription Object = describeObject(F, *Root, O, Names);
    Object.Name = Diags.language().nameOf(Object.Name);
    Object.Parameter -= Diags.language().HiddenFirst;
    warn(A, Walk,
         formatv("byte {0} of {1}, which has {2}", int64_t(Byte),
                 Object.phrase(), formatBytes(O.Size)));
  }

  void warn(const Access &A, const SCEV *Walk, const std::string &Where) {
    if (!Live)
      Live = liveBlocks(F, FAM);
    if (Live->contains(A.instruction()->getParent()))
      Diags.warn(Warning::OutOfBounds, &F, A.instruction()->getDebugLoc(),
                 formatv("{0}this {1} of {2} is at {3}",
                         isa<SCEVAddRecExpr>(Walk)
                             ? "in the last iteration of its loop, "
                             : "",
                         nameOf(A.Kind), formatBytes(A.Size.Bytes), Where));
  }

  ScalarEvolution &evolution() {
    return FAM.getResult<ScalarEvolutionAnalysis>(F);
  }

  Function &F;
  FunctionAnalysisManager &FAM;
  LocalNames &Names;
  Diagnostics &Diags;
  Origins Sources;
  std::optional<SetVector<BasicBlock *>> Live;
};
} // namespace

void bounds::warnOfCertainFaults(Function &F, FunctionAnalysisManager &FAM,
                                 LocalNames &Names, Diagnostics &Diags) {
  if (F.getSubprogram() && isSystemFile(F.getSubprogram()->getFile()))
    return;
  FaultFinder Finder(F, FAM, Names, Diags);
  for (BasicBlock *Block : depth_first(&F))
    for (Instruction &I : *Block)
      for (const Access &A : accessesToCheck(I).Known)
        Finder.examine(A);
}
