//===- IndexMarks.cpp - From a front end's marks to witnesses -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A front end passes each index through a function that returns it:
//
//   %j = call i64 @__ptxguard_index(i64 %index, i64 %extent, i32 1,
//                                   ptr %array, i32 %wraps)
//
// The mark itself checks nothing. Each access whose address is computed from it
// gets a witness, so a row that is taken before its guard and never used is no
// fault, and neither is the address past the end of one.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/CheckPlan.h"
#include "Bounds/Preserve/IndexWitness.h"
#include "Bounds/Prove/Prove.h"
#include "Bounds/Verdicts.h"
#include "Support/SourcePlace.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static constexpr StringLiteral MarkName = "__ptxguard_index";

namespace {
enum Operand : unsigned {
  IndexOperand,
  ExtentOperand,
  AxisOperand,
  ArrayOperand,
  WrapsOperand
};
} // namespace

Function *bounds::takeIndexMark(Module &M, Diagnostics &Diags) {
  Function *Mark = M.getFunction(MarkName);
  if (!Mark)
    return nullptr;
  IRBuilder<> Types(M.getContext());
  Type *Word = Types.getInt64Ty(), *Half = Types.getInt32Ty();
  if (Mark->getFunctionType() !=
          FunctionType::get(Word, {Word, Word, Half, Types.getPtrTy(), Half},
                            /*isVarArg=*/false) ||
      Mark->hasAddressTaken() || !all_of(Mark->users(), IsaPred<CallInst>)) {
    Diags.warn(Warning::Unsupported, nullptr, nullptr,
               "indices are not checked against their axes: " + MarkName +
                   " has to be called directly, as i64 (i64, i64, i32, ptr, "
                   "i32)");
    return nullptr;
  }
  Mark->deleteBody();
  Mark->setComdat(nullptr);
  Mark->setAttributes({});
  Mark->setDoesNotAccessMemory();
  Mark->setDoesNotThrow();
  Mark->setWillReturn();
  return Mark;
}

/// What \p From is computed from, as far as \p Follow lets the walk go.
static SmallSetVector<Instruction *, 16>
sourcesOf(Value *From, function_ref<bool(Instruction &)> Follow) {
  constexpr size_t MaxSources = 256;
  SmallSetVector<Instruction *, 16> Found;
  if (auto *I = dyn_cast<Instruction>(From))
    Found.insert(I);
  for (size_t Next = 0; Next < std::min(Found.size(), MaxSources); ++Next)
    if (Instruction *I = Found[Next]; Follow(*I))
      for (Value *Operand : I->operands())
        if (auto *Source = dyn_cast<Instruction>(Operand))
          Found.insert(Source);
  return Found;
}

static bool comesFromMemory(Value *Index) {
  auto Reads = [](Instruction *I) { return I->mayReadFromMemory(); };
  return any_of(sourcesOf(Index, [&](Instruction &I) { return !Reads(&I); }),
                Reads);
}

/// Whether each thread that runs \p Mark goes on to \p Access.
static bool leadsTo(Instruction &Mark, Instruction &Access) {
  return Mark.getParent() == Access.getParent() &&
         none_of(make_range(Mark.getIterator(), Access.getIterator()), mayStop);
}

static unsigned axisOf(const CallInst *Mark) {
  return cast<ConstantInt>(Mark->getArgOperand(AxisOperand))->getZExtValue();
}

namespace {
class MarkLowering {
public:
  MarkLowering(ArrayRef<CallInst *> Marks, const DominatorTree &DT)
      : Marks(from_range, Marks), DT(DT) {}

  void visit(const Access &A) {
    if (A.Guard || !A.Size.isConstant())
      return;
    SmallVector<CallInst *, 4> Behind =
        marksIn(A.address(), [&](Instruction &I) { return !leavesElement(I); });
    // All dominate the access, so this is the order of the program.
    sort(Behind, [&](CallInst *A, CallInst *B) {
      return A != B && DT.dominates(A, B);
    });
    for (CallInst *Mark : Behind)
      if (!AtMark.contains(Mark))
        addWitness(*Mark, Behind, A);
  }

  /// What an address is to use in place of \p Mark.
  Value *resultOf(CallInst &Mark) const {
    Value *Index = Mark.getArgOperand(IndexOperand);
    CallInst *Checked = AtMark.lookup(&Mark);
    return Checked && comesFromMemory(Index) ? Checked : Index;
  }

private:
  SmallVector<CallInst *, 4>
  marksIn(Value *V, function_ref<bool(Instruction &)> Follow) const {
    SmallVector<CallInst *, 4> Found;
    // A choice between two addresses may leave a marked index unused.
    for (Instruction *I : sourcesOf(V, [&](Instruction &I) {
           return isa<BinaryOperator, CastInst, GetElementPtrInst, FreezeInst>(
                      I) &&
                  Follow(I);
         }))
      if (auto *Mark = dyn_cast<CallInst>(I); Marks.contains(Mark))
        Found.push_back(Mark);
    return Found;
  }

  /// Whether \p I is pointer arithmetic, as in `end[-1]`, after which the marks
  /// behind its pointer no longer say where an access goes. A step into a field
  /// is not, and neither is the marked subscript of a view.
  bool leavesElement(Instruction &I) const {
    auto *Step = dyn_cast<GetElementPtrInst>(&I);
    if (!Step || !Step->hasIndices())
      return false;
    Value *Distance = Step->getOperand(1);
    if (auto *Fixed = dyn_cast<ConstantInt>(Distance))
      return Step->getSourceElementType()->isIntegerTy(8) ? Fixed->isNegative()
                                                          : !Fixed->isZero();
    return marksIn(Distance, [](Instruction &) { return true; }).empty();
  }

  void addWitness(CallInst &Mark, ArrayRef<CallInst *> Behind,
                  const Access &A) {
    Instruction &At = leadsTo(Mark, *A.instruction()) ? Mark : *A.instruction();
    IRBuilder<> Builder(&At);
    Builder.SetCurrentDebugLocation(Mark.getDebugLoc());
    IndexWitness W{
        Mark.getArgOperand(IndexOperand),
        Mark.getArgOperand(ExtentOperand),
        nullptr,
        Mark.getArgOperand(ArrayOperand),
        {uint8_t(axisOf(&Mark) + 1), 0,
         !cast<ConstantInt>(Mark.getArgOperand(WrapsOperand))->isZero(), false},
        {}};
    packOthers(W, Behind, Builder);
    auto PlaceOf = [](Instruction &I) {
      return toSourceLocation(userPlace(I.getDebugLoc()));
    };
    if (SourceLocation Place = PlaceOf(*A.instruction()), Own = PlaceOf(Mark);
        std::tie(Place.File, Place.Line) != std::tie(Own.File, Own.Line))
      W.AccessPlace = Place;
    CallInst *Call = emitIndexWitness(Builder, W, A);
    if (&At == &Mark)
      AtMark[&Mark] = Call;
  }

  /// The subscript is those of \p Behind that index the same array.
  void packOthers(IndexWitness &W, ArrayRef<CallInst *> Behind,
                  IRBuilder<> &Builder) const {
    SmallVector<CallInst *, 4> All(make_filter_range(Behind, [&](CallInst *M) {
      return M->getArgOperand(ArrayOperand)->stripPointerCasts() ==
             W.Array->stripPointerCasts();
    }));
    stable_sort(All,
                [](CallInst *A, CallInst *B) { return axisOf(A) < axisOf(B); });
    if (All.size() > ABI::Subscript::MaxRank)
      return;
    for (auto [Axis, Mark] : enumerate(All))
      if (axisOf(Mark) != Axis ||
          !DT.dominates(Mark->getArgOperand(IndexOperand),
                        &*Builder.GetInsertPoint()))
        return;
    W.Indexed.Rank = All.size();
    All.erase(All.begin() + W.Indexed.Axis - 1);
    for (CallInst *Mark : reverse(All)) {
      Value *Index = Mark->getArgOperand(IndexOperand);
      W.Others =
          W.Others ? Builder.CreateAdd(
                         Builder.CreateShl(W.Others, W.Indexed.bitsOfOthers()),
                         Index)
                   : Index;
    }
  }

  SmallPtrSet<CallInst *, 32> Marks;
  const DominatorTree &DT;
  /// The witnesses that stand at their mark, and so serve all its accesses.
  DenseMap<CallInst *, CallInst *> AtMark;
};
} // namespace

/// Follows indices through the tuples in which front ends pass them.
static void unpackIndices(Function &F) {
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    for (Instruction &I : *Block)
      if (auto *Extract = dyn_cast<ExtractValueInst>(&I))
        if (Value *Packed = FindInsertedValue(Extract->getAggregateOperand(),
                                              Extract->getIndices()))
          Extract->replaceAllUsesWith(Packed);
}

static bool isWellFormed(const CallInst &Mark) {
  const auto *Axis = dyn_cast<ConstantInt>(Mark.getArgOperand(AxisOperand));
  return Axis && Axis->getValue().ult(UINT8_MAX) &&
         isa<ConstantInt>(Mark.getArgOperand(WrapsOperand));
}

void bounds::lowerIndexMarks(Function &Mark, FunctionAnalysisManager &FAM,
                             Diagnostics &Diags) {
  // A view reaches its accesses through structs and calls.
  Module &M = *Mark.getParent();
  exposeOrigins(functionsBefore(M, Stage::Proved), FAM);

  MapVector<Function *, SmallVector<CallInst *>> MarksIn;
  for (User *U : make_early_inc_range(Mark.users())) {
    auto *Call = cast<CallInst>(U);
    if (isWellFormed(*Call)) {
      MarksIn[Call->getFunction()].push_back(Call);
      continue;
    }
    Diags.warn(Warning::Unsupported, Call->getFunction(), Call->getDebugLoc(),
               "this index is not checked against its axis: its mark needs a "
               "constant axis from 0 to 254, and a constant last argument");
    Call->replaceAllUsesWith(Call->getArgOperand(IndexOperand));
    Call->eraseFromParent();
  }

  for (auto &[F, Marks] : MarksIn) {
    unpackIndices(*F);
    SmallVector<Access> Accesses;
    for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(F))
      for (Instruction &I : *Block)
        if (!isWitness(I))
          append_range(Accesses, accessesToCheck(I).Known);
    MarkLowering Lowering(Marks, FAM.getResult<DominatorTreeAnalysis>(*F));
    for (const Access &A : Accesses)
      Lowering.visit(A);
    for (CallInst *Call : Marks) {
      Call->replaceAllUsesWith(Lowering.resultOf(*Call));
      Call->eraseFromParent();
    }
    simplifyIndexWitnesses(*F, FAM);
    FAM.invalidate(*F, PreservedAnalyses::allInSet<CFGAnalyses>());
  }
  FAM.clear(Mark, Mark.getName());
  Mark.eraseFromParent();
}
