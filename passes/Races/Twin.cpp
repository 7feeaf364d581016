//===- Twin.cpp - The copy of a kernel that is checked for races ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The optimiser may add a load that the source does not have, and delete one
// that a race would have changed. So the checks go into a copy that is made
// before it runs. Only with its calls inlined does such a copy show which
// pointers may be shared, and which values decide a branch.
//
//===----------------------------------------------------------------------===//

#include "Analysis/CallTree.h"
#include "Analysis/SharedVariables.h"
#include "Kernel/Entries.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/Target.h"
#include "NVPTX/Warpgroups.h"
#include "Races/Races.h"
#include "Support/Compat.h"
#include "Support/Markers.h"
#include "ptxguard/abi/Manifest.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;
using namespace ptxguard;

/// The instructions that may be inlined into one twin.
static constexpr size_t InlineBudget = 200'000;

SmallVector<Function *> races::kernelsToCheck(Module &M) {
  SmallVector<Function *> Kernels;
  for (Function &F : M)
    if (isUserCode(F) && isUserKernel(F) && !isTwin(F) &&
        !findEntry(F, ABI::RacesSuffix) &&
        any_of(CallTree(&F).functions(), [](Function *Each) {
          return !sharedVariablesOf(*Each).empty();
        }))
      Kernels.push_back(&F);
  return Kernels;
}

StringRef races::obstacleToTwin(Function &Kernel) {
  if (Kernel.getDataLayout().getPointerSizeInBits() != 64)
    return "it is 32-bit device code";
  if (isBeforeVolta(Kernel))
    return "its target is older than sm_70";
  for (StringRef Suffix :
       {ABI::CheckedSuffix, ABI::GraphSuffix, ABI::ProvedSuffix})
    if (findEntry(Kernel, Suffix))
      return "its bounds have been checked already";
  CallTree Tree(&Kernel);
  return usesWarpgroups(Tree.functions())
             ? "ptxas allows no calls among its wgmma or setmaxnreg"
             : "";
}

static bool canInline(Function &F) {
  // libdevice's longer functions are plain arithmetic on their arguments.
  return !(F.getName().starts_with("__nv_") && F.size() > 1) &&
         isInlineViable(F).isSuccess() &&
         none_of(instructions(F), [](Instruction &I) {
           return definesUnscopedNames(inlinePTXText(I));
         });
}

/// Returns whether it has inlined any.
static bool inlineCalls(Function &Twin, size_t &Budget) {
  CallTree Tree(&Twin);
  DenseMap<Function *, size_t> Sizes;
  for (Function *F : drop_end(Tree.functions()))
    if (!Tree.isRecursive(*F) && canInline(*F))
      Sizes[F] = F->getInstructionCount();

  SmallVector<CallBase *> Work;
  for (const CallTree::Edge &E : Tree.callsIn(Twin))
    if (E.isDirect())
      Work.push_back(E.Call);
  size_t Before = Budget;
  while (!Work.empty()) {
    CallBase *Call = Work.pop_back_val();
    Function *Callee = copyableCallee(*Call);
    size_t Size = Sizes.lookup(Callee);
    if (!Size || Size > Budget)
      continue;
    Call->setCalledFunction(Callee);
    if (InlineFunctionInfo Info; InlineFunction(*Call, Info).isSuccess()) {
      Budget -= Size;
      append_range(Work, Info.InlinedCallSites);
    }
  }
  return Budget != Before;
}

Function &races::makeTwin(Function &Kernel, FunctionAnalysisManager &FAM) {
  ValueToValueMapTy Copies;
  Function &Twin = *compat::cloneKernel(&Kernel, Copies);
  publish(Twin, Kernel, ABI::RacesSuffix);
  Twin.addFnAttr(TwinAttribute);
  // Calls through pointers may become direct.
  size_t Budget = InlineBudget;
  for (bool HasInlined = true; HasInlined;) {
    HasInlined = inlineCalls(Twin, Budget);
    removeUnreachableBlocks(Twin);
    FAM.invalidate(Twin, PreservedAnalyses::none());
    SROAPass(SROAOptions::PreserveCFG).run(Twin, FAM);
  }
  FAM.invalidate(Twin, PreservedAnalyses::none());
  return Twin;
}

/// The registers that \p L surely takes, for what it carries round.
static uint64_t carriedWords(const Loop &L) {
  uint64_t Words = 0;
  for (const PHINode &Phi : L.getHeader()->phis())
    Words += Phi.getDataLayout().getTypeStoreSize(Phi.getType()) / 4;
  return Words;
}

/// A kernel that holds a tile in registers cannot start the largest block
/// anyway, and its twin would spill in every block.
static bool raiseRegisterLimit(Function &Twin) {
  Function &Kernel = usersKernelOf(Twin);
  if (hasRegisterLimit(Kernel) || !hasRegisterLimit(Twin))
    return false;
  uint64_t Words = 0;
  LoopInfo Loops((DominatorTree(Kernel)));
  for (Loop *L : Loops.getLoopsInPreorder())
    Words = std::max(Words, carriedWords(*L));
  if (Words <= FullBlockRegisters)
    return false;
  Twin.removeFnAttr("nvvm.maxnreg");
  return true;
}

bool races::settleTwins(Module &M) {
  bool Changed = false;
  for (Function &Twin : make_filter_range(M, isTwin)) {
    Changed |= raiseRegisterLimit(Twin);
    LoopInfo Loops((DominatorTree(Twin)));
    for (Loop *L : Loops.getLoopsInPreorder())
      if (hasUnrollTransformation(L) == TM_ForcedByUser) {
        L->setLoopAlreadyUnrolled();
        Changed = true;
      }
  }
  return Changed;
}
