//===- PreserveEvidence.cpp - The stage before the optimiser --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/EnclosingWord.h"
#include "Bounds/Preserve/IndexMarks.h"
#include "Bounds/Preserve/Preserve.h"
#include "Bounds/Prove/Prove.h"
#include "Bounds/Verdicts.h"
#include "Support/Annotations.h"
#include "Support/Markers.h"
#include "ptxguard/Annotations.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Scalar/LowerExpectIntrinsic.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

/// A C++ reference lets the optimiser load from it where the source does not.
/// That would turn an unused reference past the end into a report.
static void forbidSpeculation(Function &F) {
  auto Strip = [&](AttributeList List) {
    // The runtime's own copy of an argument is certain to be there.
    for (unsigned Index : List.indexes())
      if (!List.hasAttributeAtIndex(Index, CopyAttribute))
        for (Attribute::AttrKind Kind :
             {Attribute::Dereferenceable, Attribute::DereferenceableOrNull})
          List = List.removeAttributeAtIndex(F.getContext(), Index, Kind);
    return List;
  };
  F.setAttributes(Strip(F.getAttributes()));
  for (Instruction &I : instructions(F)) {
    I.setMetadata(LLVMContext::MD_dereferenceable, nullptr);
    I.setMetadata(LLVMContext::MD_dereferenceable_or_null, nullptr);
    if (auto *Call = dyn_cast<CallBase>(&I)) {
      Call->setAttributes(Strip(Call->getAttributes()));
      // A call also has the attributes of a callee that is only declared.
      if (Function *Callee = Call->getCalledFunction();
          Callee && Callee->isDeclaration())
        Callee->setAttributes(Strip(Callee->getAttributes()));
    }
  }
}

/// The optimiser takes the path to a store through null to be dead, and deletes
/// it, unless the store is volatile.
static void keepStoresThroughNull(Function &F) {
  for (Instruction &I : instructions(F))
    if (auto *Store = dyn_cast<StoreInst>(&I);
        Store && !NullPointerIsDefined(&F, Store->getPointerAddressSpace()) &&
        isa<ConstantPointerNull>(
            getUnderlyingObject(Store->getPointerOperand())))
      Store->setVolatile(true);
}

static void exempt(Function &F) {
  for (Instruction &I : instructions(F)) {
    InstructionAccesses Accesses = describeAccesses(I);
    if (Accesses.HasUnknown || !Accesses.Known.empty())
      I.setNoSanitizeMetadata();
  }
  // The optimiser can lose those marks, but not this. Inlining would lose it.
  F.addFnAttr(Attribute::DisableSanitizerInstrumentation);
  if (!F.hasFnAttribute(Attribute::AlwaysInline))
    F.addFnAttr(Attribute::NoInline);
}

PreservedAnalyses PreserveEvidencePass::run(Module &M,
                                            ModuleAnalysisManager &AM) {
  SmallVector<Function *> Functions = functionsBefore(M, Stage::Preserved);
  if (Functions.empty())
    return PreservedAnalyses::all();
  auto &FAM = AM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  auto Exempt = findAnnotated(M, PTXGUARD_UNCHECKED_ANNOTATION);
  Diagnostics Diags(M, Opts);
  IndexMarks Marks(M, Opts, Diags);
  erase_if(Functions, std::mem_fn(&Function::isDeclaration));
  LocalNames Names;
  for (Function *F : Functions) {
    setStage(*F, Stage::Preserved);
    promoteScalars(*F, FAM);
    forbidSpeculation(*F);
    if (Exempt.contains(F) || isExempt(*F)) {
      exempt(*F);
      continue;
    }
    if (Opts.BuffersOnly) {
      checkBuffersOnly(*F);
      rebaseExchangedPointers(*F);
    } else if (Opts.Recover) {
      letRecover(*F);
    }
    // As the pipeline is about to. A hint would hide a constant condition.
    FAM.invalidate(*F, LowerExpectIntrinsicPass().run(*F, FAM));
    recordWords(*F);
    Marks.addTo(*F, Names);
    wrapLocalIndices(*F);
    warnOfCertainFaults(*F, FAM, Names, Diags);
    keepStoresThroughNull(*F);
    FAM.invalidate(*F, addWitnesses(*F, Names));
    if (!F->hasOptNone())
      pinPlaces(*F);
  }
  exemptFailureReports(Functions);
  Marks.lower(FAM);
  return PreservedAnalyses::none();
}
