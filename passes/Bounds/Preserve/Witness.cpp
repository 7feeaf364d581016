//===- Witness.cpp - Evidence that outlasts the optimiser -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The optimiser takes every access to be in bounds. It turns the index into a
// one-row array to zero, deletes a store past a local array, and folds a load
// past a constant table. The fault then never happens, but the program is still
// wrong, and the verdict would depend on the optimisation level.
//
// So such an access gets a witness: a call of llvm.annotation that holds its
// offset. The call costs nothing in the optimiser's heuristics and does not use
// the pointer, so arrays still move to registers. It is checked like an access,
// and then removed.
//
//===----------------------------------------------------------------------===//

#include "Bounds/Preserve/IndexWitness.h"
#include "Bounds/Preserve/Preserve.h"
#include "Bounds/Verdicts.h"
#include "Support/Markers.h"
#include "llvm/Analysis/Utils/Local.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/GlobalStatus.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static constexpr StringLiteral WitnessKind = "ptxguard.witness";
static constexpr StringLiteral WitnessedKind = "ptxguard.witnessed";

/// Whether \p V was made as a witness. Merging two loses their metadata.
static bool hasWitnessForm(const Value &V) {
  const auto *Call = dyn_cast<IntrinsicInst>(&V);
  return Call && Call->getIntrinsicID() == Intrinsic::annotation &&
         isa<ConstantPointerNull>(Call->getArgOperand(1));
}

bool bounds::isWitness(const Value &V) {
  return hasWitnessForm(V) && cast<Instruction>(V).getMetadata(WitnessKind);
}

std::optional<Witness> bounds::readWitness(const Value &V) {
  if (!isWitness(V))
    return std::nullopt;
  auto &Call = const_cast<CallInst &>(cast<CallInst>(V));
  const MDNode &Node = *Call.getMetadata(WitnessKind);
  auto Number = [&](unsigned Index) {
    return mdconst::extract<ConstantInt>(Node.getOperand(Index))
        ->getZExtValue();
  };
  Witness W{
      &Call.getArgOperandUse(0), {}, Number(3), ABI::AccessKind(Number(4))};
  W.Object.Name = cast<MDString>(Node.getOperand(0))->getString();
  W.Object.Where = ABI::Space(Number(1));
  W.Object.Size = Number(2);
  W.Object.Kind = ABI::ObjectKind(Number(5));
  W.Object.Parameter = Number(6);
  W.Object.FieldOffset = Number(7);
  return W;
}

CallInst *bounds::emitBlankWitness(IRBuilderBase &Builder, Value *Checked,
                                   ArrayRef<OperandBundleDef> More) {
  Constant *NoText = ConstantPointerNull::get(Builder.getPtrTy());
  CallInst *Call = Builder.CreateCall(
      Intrinsic::getOrInsertDeclaration(
          Builder.GetInsertBlock()->getModule(), Intrinsic::annotation,
          {Builder.getInt64Ty(), Builder.getPtrTy()}),
      {Checked, NoText, NoText, Builder.getInt32(0)}, More);
  Call->addFnAttr(Attribute::NoMerge);
  // LLVM takes a call with a bundle that it does not know to access anything.
  if (!More.empty())
    Call->setMemoryEffects(MemoryEffects::inaccessibleMemOnly());
  return Call;
}

void bounds::writeWitness(CallInst &Call, const ObjectDescription &Object,
                          uint64_t Bytes, ABI::AccessKind Kind) {
  LLVMContext &C = Call.getContext();
  auto Number = [&](uint64_t N) {
    return ConstantAsMetadata::get(ConstantInt::get(Type::getInt64Ty(C), N));
  };
  Call.setMetadata(
      WitnessKind,
      MDNode::get(C, {MDString::get(C, Object.Name),
                      Number(uint64_t(Object.Where)), Number(Object.Size),
                      Number(Bytes), Number(uint64_t(Kind)),
                      Number(uint64_t(Object.Kind)), Number(Object.Parameter),
                      Number(Object.FieldOffset)}));
}

void bounds::eraseWitness(Instruction &I) {
  I.replaceAllUsesWith(I.getOperand(0));
  I.eraseFromParent();
}

static CallInst *emitWitness(const Access &A, ArrayRef<GEPOperator *> Steps,
                             const ObjectDescription &Object) {
  Instruction &At = *A.instruction();
  IRBuilder<> Builder(&At);
  Value *Offset = nullptr;
  for (GEPOperator *Step : reverse(Steps)) {
    Value *Part = Builder.CreateSExtOrTrunc(
        emitGEPOffset(&Builder, At.getDataLayout(), Step,
                      /*NoAssumptions=*/true),
        Builder.getInt64Ty());
    Offset = Offset ? Builder.CreateAdd(Offset, Part) : Part;
  }
  CallInst *Call =
      emitBlankWitness(Builder, Offset ? Offset : Builder.getInt64(0));
  markObject(*Call, {"", Object.Size});
  writeWitness(*Call, Object, A.Size.Bytes, A.Kind);
  return Call;
}

/// A thread that goes on needs more than a report: the access has to be gone
/// before the optimiser takes it to be in bounds.
static void skipIfOutside(CallInst &Offset, const Access &A) {
  uint64_t Size = readWitness(Offset)->Object.Size;
  IRBuilder<> Builder(Offset.getNextNode());
  skipUnless(Builder.CreateICmpULT(
                 &Offset,
                 Builder.getInt64(Size + 1 - std::min(Size + 1, A.Size.Bytes))),
             A);
}

/// Whether an index of \p Step can only be 0, if it is in bounds.
static bool hasSoleElement(const GEPOperator &Step, uint64_t ObjectSize,
                           const DataLayout &DL) {
  for (auto Index = gep_type_begin(Step); Index != gep_type_end(Step); ++Index)
    if (!isa<Constant>(Index.getOperand()) &&
        Index.getSequentialElementStride(DL).getKnownMinValue() * 2 >
            ObjectSize)
      return true;
  return false;
}

namespace {
class WitnessAdder {
public:
  WitnessAdder(Function &F, LocalNames &Names)
      : F(F), Sources(F), Names(Names) {}

  /// Returns the witness, if \p A needs one.
  CallInst *visit(const Access &A) {
    if (!A.Size.isConstant() || !A.Size.Bytes || A.isConditional() ||
        A.Displacement || A.MeantByte || A.WordBytes)
      return nullptr;
    SmallVector<GEPOperator *, 4> Steps;
    Value *Root = A.address();
    for (unsigned Depth = 0; Depth < 32; ++Depth) {
      Derivation D = Sources.derive(Root);
      if (D.Kind == Derivation::Element)
        Steps.push_back(cast<GEPOperator>(Root));
      else if (D.Kind != Derivation::Cast)
        break;
      Root = D.From;
    }
    if (!isa<AllocaInst, GlobalVariable, Argument>(Root))
      return nullptr;
    Origin O = Sources.classify(Root);
    if (O.Kind != Origin::Static || !isAtRisk(A, Steps, *Root, O.Size))
      return nullptr;
    return emitWitness(A, Steps, describeObject(F, *Root, O, Names));
  }

private:
  bool isAtRisk(const Access &A, ArrayRef<GEPOperator *> Steps, Value &Root,
                uint64_t Size) {
    const DataLayout &DL = F.getDataLayout();
    uint64_t Offset = 0;
    bool IsConstant = all_of(Steps, [&](GEPOperator *Step) {
      APInt Part(DL.getIndexTypeSizeInBits(Step->getType()), 0);
      bool IsKnown = Step->accumulateConstantOffset(DL, Part);
      Offset += Part.getSExtValue();
      return IsKnown;
    });
    if (IsConstant)
      return !ABI::Bounds{Offset, Size}.holds(A.Size.Bytes);
    auto *Variable = dyn_cast<GlobalVariable>(&Root);
    return !Variable || canFoldAway(*Variable) ||
           any_of(Steps, [&](GEPOperator *Step) {
             return hasSoleElement(*Step, Size, DL);
           });
  }

  /// Whether the optimiser knows the contents, or that nothing reads them.
  bool canFoldAway(GlobalVariable &Variable) {
    auto [Known, IsNew] = Foldable.try_emplace(
        &Variable,
        Variable.isConstant() && Variable.hasDefinitiveInitializer());
    GlobalStatus Status;
    if (IsNew && Variable.hasLocalLinkage() &&
        !GlobalStatus::analyzeGlobal(&Variable, Status))
      Known->second |=
          !Status.IsLoaded || Status.StoredType == GlobalStatus::NotStored;
    return Known->second;
  }

  Function &F;
  Origins Sources;
  LocalNames &Names;
  DenseMap<GlobalVariable *, bool> Foldable;
};
} // namespace

static PreservedAnalyses keepingControlFlow(bool Changed) {
  return Changed ? PreservedAnalyses::allInSet<CFGAnalyses>()
                 : PreservedAnalyses::all();
}

PreservedAnalyses bounds::addWitnesses(Function &F, LocalNames &Names) {
  WitnessAdder Adder(F, Names);
  unsigned Witnessed = F.getContext().getMDKindID(WitnessedKind);
  bool Changed = false;
  SmallVector<std::pair<CallInst *, Access>> Added;
  for (Instruction &I : instructions(F)) {
    if (!I.mayReadOrWriteMemory() || I.hasMetadata(Witnessed) || isWitness(I))
      continue;
    for (const Access &A : accessesToCheck(I).Known) {
      Changed |= wrapConstantOffset(A);
      if (CallInst *Call = Adder.visit(A)) {
        I.setMetadata(Witnessed, MDNode::get(F.getContext(), {}));
        Added.emplace_back(Call, A);
      }
    }
  }
  if (Added.empty() || !recovers(F))
    return keepingControlFlow(Changed || !Added.empty());
  // What stands in for the read of a copy is under the condition of its write.
  for (auto &[Call, A] : reverse(Added))
    skipIfOutside(*Call, A);
  return PreservedAnalyses::none();
}

void bounds::removeWitnesses(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    if (hasWitnessForm(I))
      eraseWitness(I);
    else if (I.hasMetadataOtherThanDebugLoc())
      I.setMetadata(WitnessedKind, nullptr);
  }
}

PreservedAnalyses AddWitnessesPass::run(Function &F,
                                        FunctionAnalysisManager &) {
  LocalNames Names;
  return stageOf(F) == Stage::Preserved ? addWitnesses(F, Names)
                                        : PreservedAnalyses::all();
}

PreservedAnalyses PruneWitnessesPass::run(Function &F,
                                          FunctionAnalysisManager &FAM) {
  if (stageOf(F) == Stage::Untouched)
    return PreservedAnalyses::all();
  bool Changed = simplifyIndexWitnesses(F, FAM);
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    auto *Offset =
        hasWitnessForm(I) ? dyn_cast<ConstantInt>(I.getOperand(0)) : nullptr;
    std::optional<Witness> W = Offset ? readWitness(I) : std::nullopt;
    if (W && !isIndexWitness(I) &&
        ABI::Bounds{Offset->getZExtValue(), W->Object.Size}.holds(W->Bytes)) {
      eraseWitness(I);
      Changed = true;
    }
  }
  return keepingControlFlow(Changed);
}
