//===- ExposeOrigins.cpp - Pointers out of stack slots and small calls ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// In code that was not optimised, every pointer passes through memory and every
// accessor is a call, so that no pointer has an origin and the line of a fault
// would be in some header.
//
//===----------------------------------------------------------------------===//

#include "Analysis/CallTree.h"
#include "Bounds/Preserve/Subscripts.h"
#include "Bounds/Prove/Prove.h"
#include "Bounds/Verdicts.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/Target.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Mem2Reg.h"

using namespace llvm;
using namespace ptxguard;

void bounds::promoteScalars(Function &F, FunctionAnalysisManager &FAM) {
  FAM.invalidate(F, PromotePass().run(F, FAM));
}

static bool holdsPointer(Type *T) {
  return T->isPointerTy() || any_of(T->subtypes(), holdsPointer);
}

/// Without the optimiser, each inlined copy of an array has a place of its own
/// in the caller's frame, where the calls shared one.
static bool hasLargeLocal(Function &F) {
  constexpr uint64_t MaxBytes = 128;
  return any_of(F.getEntryBlock(), [&](Instruction &I) {
    auto *Alloca = dyn_cast<AllocaInst>(&I);
    std::optional<TypeSize> Size =
        Alloca ? Alloca->getAllocationSize(F.getDataLayout()) : std::nullopt;
    return Size && Size->getKnownMinValue() > MaxBytes;
  });
}

/// InlineFunction() leaves it to its user to ask.
static bool canInline(Function &Callee, Function &Caller) {
  return !Callee.isPresplitCoroutine() &&
         AttributeFuncs::areInlineCompatible(Caller, Callee) &&
         isInlineViable(Callee).isSuccess() &&
         none_of(instructions(Callee), [](Instruction &I) {
           return definesUnscopedNames(inlinePTXText(I));
         });
}

/// Without optimisation, ptxas crashes on such an atomic if its function also
/// computes the half that it adds.
static bool hasHalfAtomic(Function &F) {
  return F.hasOptNone() && any_of(instructions(F), [](Instruction &I) {
           return inlinePTXText(I).contains("noftz") &&
                  any_of(inlinePTXOf(I), [](const PTXStatement &S) {
                    return S.Opcode == "atom" || S.Opcode == "red";
                  });
         });
}

static bool isWorthInlining(CallBase &Call) {
  Function *Callee = Call.getCalledFunction();
  if (!Callee || !isUserCode(*Callee) || isKernel(*Callee) ||
      Callee->isInterposable() || bounds::isExempt(*Callee))
    return false;
  // At -O0, clang marks every function both noinline and optnone.
  if (Call.isNoInline() && !Callee->hasOptNone())
    return false;
  constexpr unsigned MaxInstructions = 400;
  bool IsIndexHelper = Callee->size() == 1 && Callee->front().size() <= 16;
  return Callee->getInstructionCount() <= MaxInstructions &&
         (IsIndexHelper || holdsPointer(Callee->getFunctionType()) ||
          any_of(instructions(Callee), IsaPred<IntToPtrInst>)) &&
         !(Call.getFunction()->hasOptNone() && hasLargeLocal(*Callee)) &&
         !hasHalfAtomic(*Callee) && canInline(*Callee, *Call.getFunction());
}

namespace {
/// Follows the pointers in aggregates that live in registers, as Numba's arrays
/// do, back to where they were put in.
class FieldTracer {
public:
  /// Returns whether anything changed.
  bool run(Function &F) {
    // Unreachable code may define an aggregate in terms of itself.
    bool HasChanged = EliminateUnreachableBlocks(F);
    SmallVector<ExtractValueInst *> Pointers;
    for (Instruction &I : instructions(F))
      if (isa<ExtractValueInst>(I) && I.getType()->isPointerTy())
        Pointers.push_back(cast<ExtractValueInst>(&I));
    for (ExtractValueInst *Old : Pointers)
      if (Value *New = trace(Old->getAggregateOperand(), Old->getIndices())) {
        Old->replaceAllUsesWith(New);
        HasChanged = true;
      }
    return HasChanged;
  }

private:
  using Path = SmallVector<unsigned, 2>;

  /// Null if the aggregate is not built in this function.
  Value *trace(Value *Whole, ArrayRef<unsigned> Indices) {
    while (auto *Insert = dyn_cast<InsertValueInst>(Whole)) {
      ArrayRef<unsigned> Set = Insert->getIndices();
      bool IsInside = Indices.take_front(Set.size()) == Set;
      Whole = Insert->getOperand(IsInside);
      if (IsInside)
        Indices = Indices.drop_front(Set.size());
      if (Indices.empty())
        return Whole;
    }
    if (auto *Part = dyn_cast<ExtractValueInst>(Whole))
      return trace(Part->getAggregateOperand(),
                   to_vector_of<unsigned>(
                       concat<const unsigned>(Part->getIndices(), Indices)));
    auto *Merge = dyn_cast<PHINode>(Whole);
    if (!Merge)
      return nullptr;
    auto [Known, IsNew] = Split.try_emplace({Merge, Path(Indices)});
    if (IsNew) {
      Known->second = PHINode::Create(
          ExtractValueInst::getIndexedType(Merge->getType(), Indices), 0, "",
          Merge->getIterator());
      for (BasicBlock *From : Merge->blocks())
        addIncoming(*Known->second, *From,
                    Merge->getIncomingValueForBlock(From), Indices);
    }
    return Known->second;
  }

  void addIncoming(PHINode &Field, BasicBlock &From, Value *Whole,
                   ArrayRef<unsigned> Indices) {
    // A block that comes twice has to bring one value.
    int Earlier = Field.getBasicBlockIndex(&From);
    Value *Incoming =
        Earlier < 0 ? trace(Whole, Indices) : Field.getIncomingValue(Earlier);
    if (!Incoming)
      Incoming =
          IRBuilder<>(From.getTerminator()).CreateExtractValue(Whole, Indices);
    Field.addIncoming(Incoming, &From);
  }

  std::map<std::pair<PHINode *, Path>, PHINode *> Split;
};
} // namespace

void bounds::exposeOrigins(ArrayRef<Function *> Functions,
                           FunctionAnalysisManager &FAM) {
  SmallPtrSet<Function *, 16> Wanted(from_range, Functions);
  CallTree Tree(Functions);
  SmallVector<Function *> CalleesFirst(make_filter_range(
      Tree.functions(), [&](Function *F) { return Wanted.contains(F); }));

  LocalNames Names;
  SmallPtrSet<Function *, 16> Inlined;
  for (Function *F : CalleesFirst) {
    SmallVector<CallBase *> Calls;
    for (const CallTree::Edge &E : Tree.callsIn(*F))
      if (!Tree.isRecursive(*E.Callee->F) && isWorthInlining(*E.Call))
        Calls.push_back(E.Call);
    if (Calls.empty() && none_of(F->getEntryBlock(), IsaPred<AllocaInst>))
      continue;
    for (CallBase *Call : Calls) {
      Inlined.insert(Call->getCalledFunction());
      InlineFunctionInfo Info;
      InlineFunction(*Call, Info);
    }
    // removeUnreachableBlocks() would also delete a store through null.
    EliminateUnreachableBlocks(*F);
    FAM.invalidate(*F, PreservedAnalyses::none());
    promoteScalars(*F, FAM);
    decideSubscripts(*F);
    // SROA deletes accesses that it finds out of bounds.
    FAM.invalidate(*F, addWitnesses(*F, Names));
    FAM.invalidate(*F, SROAPass(SROAOptions::PreserveCFG).run(*F, FAM));
  }
  for (Function *F : CalleesFirst) {
    if (FieldTracer().run(*F))
      FAM.invalidate(*F, PreservedAnalyses::none());
    if (splitVectorIndices(*F))
      FAM.invalidate(*F, PreservedAnalyses::allInSet<CFGAnalyses>());
    if (!isExempt(*F) && splitIntegerAddresses(*F, FAM))
      FAM.invalidate(*F, PreservedAnalyses::allInSet<CFGAnalyses>());
  }

  for (Function *F : reverse(CalleesFirst))
    if (Inlined.contains(F) && F->isDefTriviallyDead()) {
      FAM.clear(*F, F->getName());
      F->eraseFromParent();
    }
}
