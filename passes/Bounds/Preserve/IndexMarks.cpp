//===- IndexMarks.cpp - From marked indices to witnesses ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A front end passes each index through a function that returns it:
//
//   %j = call i64 @__ptxguard_index(i64 %index, i64 %extent, i32 1,
//                                   ptr %array, i32 %flags)
//
// The mark itself checks nothing. Each access whose address is computed from it
// gets a witness, so a row that is taken before its guard and never used is no
// fault, and neither is the address past the end of one. Subscripts.cpp adds
// marks for C++.
//
// A language that checks bounds itself never makes the bad access, and says so
// before it throws:
//
//   call void @__ptxguard_refused(ptr %address, i64 %bytes, i32 %kind)
//
// That counts as the access, so that its failure is reported as any other.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Preserve/IndexMarks.h"
#include "Bounds/Instrument/CheckPlan.h"
#include "Bounds/Preserve/Subscripts.h"
#include "Bounds/Prove/Prove.h"
#include "Bounds/Verdicts.h"
#include "Support/Markers.h"
#include "Support/SourcePlace.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

namespace {
enum IndexOperands : unsigned {
  IndexOperand,
  ExtentOperand,
  AxisOperand,
  ArrayOperand,
  FlagsOperand
};
enum IndexFlags : unsigned { Wraps = 1, OfView = 2 };
enum RefusalOperands : unsigned { AddressOperand, BytesOperand, KindOperand };
} // namespace

/// Returns null unless \p M has a function \p Name that fits.
static Function *takeMark(Module &M, StringRef Name, FunctionType *Wanted,
                          StringRef Loss, Diagnostics &Diags) {
  Function *Mark = M.getFunction(Name);
  if (!Mark)
    return nullptr;
  if (Mark->getFunctionType() != Wanted || Mark->hasAddressTaken() ||
      !all_of(Mark->users(), IsaPred<CallInst>)) {
    Diags.warn(Warning::Unsupported, nullptr, nullptr,
               Loss + ": " + Name + " has to be called directly, as " +
                   to_string(*Wanted));
    return nullptr;
  }
  Mark->deleteBody();
  Mark->setComdat(nullptr);
  Mark->setAttributes({});
  if (Wanted->getReturnType()->isVoidTy())
    Mark->setOnlyAccessesInaccessibleMemory();
  else
    Mark->setDoesNotAccessMemory();
  Mark->setDoesNotThrow();
  Mark->setWillReturn();
  return Mark;
}

IndexMarks::IndexMarks(Module &M, const Options &Opts, Diagnostics &Diags)
    : M(M), ChecksAxes(Opts.InnerBounds != CheckedIndices::None),
      MarksSubscripts(Opts.InnerBounds == CheckedIndices::All &&
                      keepsSubscripts(M, Diags)),
      Diags(Diags) {
  IRBuilder<> Types(M.getContext());
  Type *Word = Types.getInt64Ty(), *Half = Types.getInt32Ty();
  Type *Pointer = Types.getPtrTy();
  Refusal = takeMark(M, "__ptxguard_refused",
                     FunctionType::get(Types.getVoidTy(), {Pointer, Word, Half},
                                       /*isVarArg=*/false),
                     "refused accesses are not reported", Diags);
  if (ChecksAxes || Refusal)
    Index = takeMark(M, "__ptxguard_index",
                     FunctionType::get(Word, {Word, Word, Half, Pointer, Half},
                                       /*isVarArg=*/false),
                     "indices are not checked against their axes", Diags);
}

void IndexMarks::addTo(Function &F, LocalNames &Names) {
  HasSubscripts |= MarksSubscripts && markSubscripts(F, Names);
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

static uint32_t numberOf(const CallInst *Mark, unsigned Operand) {
  return cast<ConstantInt>(Mark->getArgOperand(Operand))->getZExtValue();
}

static unsigned axisOf(const CallInst *Mark) {
  return numberOf(Mark, AxisOperand);
}

static bool hasFlag(const CallInst *Mark, IndexFlags Flag) {
  return numberOf(Mark, FlagsOperand) & Flag;
}

static MarkedIndex readMark(CallInst *Mark) {
  return {Mark,
          {Mark->getArgOperand(IndexOperand),
           Mark->getArgOperand(ExtentOperand),
           nullptr,
           Mark->getArgOperand(ArrayOperand),
           {axisOf(Mark) == UINT32_MAX ? ABI::Subscript::AllAxes
                                       : uint8_t(axisOf(Mark) + 1),
            0, hasFlag(Mark, Wraps), hasFlag(Mark, OfView)},
           {}}};
}

namespace {
class MarkLowering {
public:
  /// \p Marks are those of the front end.
  MarkLowering(ArrayRef<CallInst *> Marks, const DominatorTree &DT,
               bool Recovers)
      : Marks(from_range, Marks), DT(DT), Recovers(Recovers) {}

  /// Gives \p A a witness for each marked index of its address, and returns
  /// those.
  SmallVector<MarkedIndex, 2> visit(const Access &A) {
    if (A.isConditional() || !A.Size.isConstant())
      return {};
    SmallVector<CallInst *, 4> Behind =
        marksIn(A.address(), [&](Instruction &I) { return !leavesElement(I); });
    // All dominate the access, so this is the order of the program.
    sort(Behind, [&](CallInst *A, CallInst *B) {
      return A != B && DT.dominates(A, B);
    });
    SmallVector<MarkedIndex, 2> All(map_range(Behind, readMark));
    append_range(All, subscriptsOf(A));
    for (const MarkedIndex &Each : All)
      if (!AtMark.contains(Each.Mark))
        addWitness(Each, Behind, A);
    return All;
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
           // The index into a view leads to one into its parent.
           return Marks.contains(dyn_cast<CallInst>(&I)) ||
                  (isa<BinaryOperator, CastInst, GetElementPtrInst, FreezeInst>(
                       I) &&
                   Follow(I));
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

  void addWitness(MarkedIndex Marked, ArrayRef<CallInst *> Behind,
                  const Access &A) {
    CallInst &Mark = *Marked.Mark;
    IndexWitness &W = Marked.Check;
    Instruction &At =
        !Recovers && leadsTo(Mark, *A.instruction()) ? Mark : *A.instruction();
    IRBuilder<> Builder(&At);
    Builder.SetCurrentDebugLocation(Mark.getDebugLoc());
    if (Marks.contains(&Mark))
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
                 W.Array->stripPointerCasts() &&
             hasFlag(M, OfView) == W.Indexed.IsView;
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
  bool Recovers;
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

static bool isNumber(const Value *V, int64_t Least, int64_t Most) {
  const auto *Number = dyn_cast<ConstantInt>(V);
  return Number && Least <= Number->getSExtValue() &&
         Number->getSExtValue() <= Most;
}

static SmallVector<CallInst *> callsOf(Function *Mark) {
  return Mark ? map_to_vector(Mark->users(),
                              [](User *U) { return cast<CallInst>(U); })
              : SmallVector<CallInst *>();
}

void IndexMarks::dropIllFormedCalls() {
  auto Drop = [&](CallInst *Call, StringRef Why) {
    Diags.warn(Warning::Unsupported, Call->getFunction(), Call->getDebugLoc(),
               Why);
    if (!Call->use_empty())
      Call->replaceAllUsesWith(Call->getArgOperand(IndexOperand));
    Call->eraseFromParent();
  };
  for (CallInst *Call : callsOf(Index))
    if (!isNumber(Call->getArgOperand(AxisOperand), -1,
                  ABI::Subscript::AllAxes - 2) ||
        !isNumber(Call->getArgOperand(FlagsOperand), 0, Wraps | OfView))
      Drop(Call,
           "this index is not checked against its axis: its mark needs a "
           "constant axis from -1 to 253, and constant flags from 0 to 3");
  for (CallInst *Call : callsOf(Refusal))
    if (!isNumber(Call->getArgOperand(KindOperand), 0,
                  int(ABI::AccessKind::Use)))
      Drop(Call, "this refused access is not reported: its mark needs a "
                 "constant kind from 0 to 3");
}

/// The language has found one of the access's marked indices to be wrong or, if
/// it has none, its address.
static void lowerRefusal(CallInst &Call, MarkLowering &Lowering) {
  auto Kind = ABI::AccessKind(numberOf(&Call, KindOperand));
  Value *Bytes = Call.getArgOperand(BytesOperand);
  auto *Fixed = dyn_cast<ConstantInt>(Bytes);
  if (isOptedOut(Call) || !Lowering
                               .visit({&Call.getArgOperandUse(AddressOperand),
                                       Kind,
                                       {Fixed ? Fixed->getZExtValue() : 1}})
                               .empty())
    return;
  IRBuilder<> Builder(&Call);
  markAccess(Builder, Call.getArgOperand(AddressOperand), Bytes, Kind,
             Align(1));
}

/// Emits whether all \p Indices of \p A are within their axes.
static Value *emitAllFit(ArrayRef<MarkedIndex> Indices, const Access &A) {
  IRBuilder<> Builder(A.instruction());
  return Builder.CreateAnd(
      to_vector(map_range(Indices, [&](const MarkedIndex &Each) {
        return Builder.CreateICmpULT(Each.Check.Index, Each.Check.Extent);
      })));
}

void IndexMarks::lower(Function &F, FunctionAnalysisManager &FAM) {
  SmallVector<CallInst *> Indices, Subscripts, Refusals;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallInst>(&I)) {
      if (Call->getCalledOperand() == Index)
        Indices.push_back(Call);
      else if (Call->getCalledOperand() == Refusal)
        Refusals.push_back(Call);
      else if (isSubscriptMark(*Call))
        Subscripts.push_back(Call);
    }
  if (Indices.empty() && Subscripts.empty() && Refusals.empty())
    return;

  unpackIndices(F);
  bool Recovers = recovers(F);
  SmallVector<Access> Accesses;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    for (Instruction &I : *Block)
      if (ChecksAxes && !isWitness(I))
        append_range(Accesses, accessesToCheck(I).Known);
  MarkLowering Lowering(Indices, FAM.getResult<DominatorTreeAnalysis>(F),
                        Recovers);
  SmallVector<std::pair<Value *, const Access *>> Conditional;
  for (const Access &A : Accesses)
    if (auto Marked = Lowering.visit(A); Recovers && !Marked.empty())
      Conditional.emplace_back(emitAllFit(Marked, A), &A);
  for (CallInst *Call : Refusals) {
    lowerRefusal(*Call, Lowering);
    Call->eraseFromParent();
  }
  // What stands in for the read of a copy is under the condition of its write.
  for (auto [Condition, A] : reverse(Conditional))
    skipUnless(Condition, *A);
  for (CallInst *Call : concat<CallInst *>(Indices, Subscripts)) {
    Call->replaceAllUsesWith(Lowering.resultOf(*Call));
    Call->eraseFromParent();
  }
  FAM.invalidate(F, PreservedAnalyses::none());
  simplifyIndexWitnesses(F, FAM);
}

void IndexMarks::lower(FunctionAnalysisManager &FAM) {
  if (!Index && !Refusal && !HasSubscripts)
    return;
  // A view or a reference reaches its accesses through structs and calls.
  exposeOrigins(functionsBefore(M, Stage::Proved), FAM);
  dropIllFormedCalls();
  for (Function &F : M)
    lower(F, FAM);
  for (Function *Mark : {Index, Refusal})
    if (Mark) {
      FAM.clear(*Mark, Mark->getName());
      Mark->eraseFromParent();
    }
}
