//===- IndexWitness.cpp - An index and the extent of its axis -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Preserve/IndexWitness.h"
#include "Bounds/Instrument/CheckPlan.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

/// Of the bundle, and of the metadata with what is constant.
static constexpr StringLiteral Tag = "ptxguard.index";

bool bounds::isIndexWitness(const Value &V) {
  return isWitness(V) && cast<Instruction>(V).getMetadata(Tag);
}

static bool isView(const Value &Array) {
  return isa<GEPOperator, IntToPtrInst>(Array.stripPointerCasts());
}

std::optional<IndexWitness> bounds::readIndexWitness(const Value &V) {
  if (!isIndexWitness(V))
    return std::nullopt;
  const auto &Call = cast<CallInst>(V);
  ArrayRef<Use> Inputs = Call.getOperandBundle(Tag)->Inputs;
  const MDNode &Node = *Call.getMetadata(Tag);
  auto Number = [&](unsigned Index) -> unsigned {
    return mdconst::extract<ConstantInt>(Node.getOperand(Index))
        ->getZExtValue();
  };
  Value *Array =
      isa<ConstantPointerNull>(Inputs[2]) ? nullptr : Inputs[2].get();
  IndexWitness W{Call.getArgOperand(0),
                 Inputs[0],
                 Number(1) > 1 ? Inputs[1].get() : nullptr,
                 Array,
                 {uint8_t(Number(0)), uint8_t(Number(1)), Number(2) != 0,
                  Number(3) != 0 || (Array && isView(*Array))},
                 {}};
  W.AccessPlace.File = cast<MDString>(Node.getOperand(4))->getString();
  W.AccessPlace.Line = Number(5);
  W.AccessPlace.Column = Number(6);
  W.Part = cast<MDString>(Node.getOperand(7))->getString();
  W.Recovers = Number(8);
  return W;
}

static void writeConstants(CallInst &Call, const IndexWitness &W) {
  LLVMContext &C = Call.getContext();
  auto Number = [&](unsigned N) {
    return ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(C), N));
  };
  Call.setMetadata(
      Tag, MDNode::get(C, {Number(W.Indexed.Axis), Number(W.Indexed.Rank),
                           Number(W.Indexed.Wraps), Number(W.Indexed.IsView),
                           MDString::get(C, W.AccessPlace.File),
                           Number(W.AccessPlace.Line),
                           Number(W.AccessPlace.Column), MDString::get(C, W.Part), Number(W.Recovers)}));
}

CallInst *bounds::emitIndexWitness(IRBuilderBase &Builder,
                                   const IndexWitness &W, const Access &For) {
  Value *Inputs[] = {W.Extent, W.Others ? W.Others : Builder.getInt64(0),
                     W.Array};
  CallInst *Call =
      emitBlankWitness(Builder, W.Index, OperandBundleDef(Tag.str(), Inputs));
  writeWitness(*Call, {}, For.Size.Bytes, For.Kind);
  writeConstants(*Call, W);
  return Call;
}

bool bounds::isIndexOfArgument(const Value &V) {
  return isIndexWitness(V) && is_contained({ABI::ObjectKind::Argument,
                                            ABI::ObjectKind::ArgumentField},
                                           readWitness(V)->Object.Kind);
}

/// A witness that holds on to a local array would keep it out of registers.
static bool nameArray(CallInst &Call, Origins &Sources, LocalNames &Names) {
  IndexWitness W = *readIndexWitness(Call);
  Value *Root = W.Array ? Sources.rootsOf(W.Array).Only : nullptr;
  Origin O = Root ? Sources.classify(Root) : Origin{Origin::Unknown};
  if (!is_contained({Origin::Static, Origin::DynamicShared, Origin::Launch},
                    O.Kind))
    return false;
  Witness Old = *readWitness(Call);
  writeWitness(Call, describeObject(*Call.getFunction(), *Root, O, Names),
               Old.Bytes, Old.Kind);
  writeConstants(Call, W);
  Call.replaceUsesOfWith(W.Array, Constant::getNullValue(W.Array->getType()));
  return true;
}

static SmallVector<CallInst *> indexWitnessesOf(Function &F) {
  SmallVector<CallInst *> Found;
  if (any_of(instructions(F), isIndexWitness))
    for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
      for (Instruction &I : *Block)
        if (isIndexWitness(I))
          Found.push_back(cast<CallInst>(&I));
  return Found;
}

bool bounds::simplifyIndexWitnesses(Function &F, FunctionAnalysisManager &FAM) {
  // How far back to look for the same witness, which keeps the time linear.
  constexpr size_t Window = 16;
  Origins Sources(F);
  LocalNames Names;
  DenseMap<std::tuple<Value *, Value *, unsigned>, SmallVector<CallInst *, 1>>
      Earlier;
  SmallVector<CallInst *> Redundant;
  bool Changed = false;
  for (CallInst *Call : indexWitnessesOf(F)) {
    Changed |= nameArray(*Call, Sources, Names);
    IndexWitness W = *readIndexWitness(*Call);
    auto *Index = dyn_cast<ConstantInt>(W.Index);
    auto *Extent = dyn_cast<ConstantInt>(W.Extent);
    if (Index && Extent && Index->getValue().ult(Extent->getValue())) {
      Redundant.push_back(Call);
      continue;
    }
    if (W.Recovers)
      continue;
    auto &Same = Earlier[{W.Index, W.Extent, isIndexOfArgument(*Call)}];
    ArrayRef Recent = ArrayRef(Same).take_back(Window);
    const auto *First = find_if(Recent, [&](CallInst *Other) {
      return FAM.getResult<DominatorTreeAnalysis>(F).dominates(Other, Call);
    });
    if (First == Recent.end()) {
      Same.push_back(Call);
      continue;
    }
    Call->replaceAllUsesWith(*First);
    Redundant.push_back(Call);
  }
  for (CallInst *Call : Redundant)
    eraseWitness(*Call);
  return Changed || !Redundant.empty();
}

void bounds::hoistIndexWitnesses(Function &F, FunctionAnalysisManager &FAM) {
  LoopStops StopsIn;
  for (CallInst *Call : indexWitnessesOf(F)) {
    const DominatorTree &DT = FAM.getResult<DominatorTreeAnalysis>(F);
    for (Loop *L = FAM.getResult<LoopAnalysis>(F).getLoopFor(Call->getParent());
         L && L->hasLoopInvariantOperands(Call) &&
         runsInEachIteration(Call->getParent(), *L, DT, StopsIn);
         L = L->getParentLoop()) {
      Instruction *Before = L->getLoopPreheader()->getTerminator();
      for (Instruction *Above = Before->getPrevNode();
           Above && !isa<PHINode>(Above) && !Above->mayHaveSideEffects() &&
           !is_contained(Call->operands(), Above);
           Above = Above->getPrevNode())
        Before = Above;
      Call->moveBefore(Before->getIterator());
    }
  }
}
