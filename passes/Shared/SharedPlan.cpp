//===- SharedPlan.cpp - Which static shared arrays move -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Shared/SharedPlan.h"
#include "Analysis/CallTree.h"
#include "Analysis/SharedVariables.h"
#include "Kernel/Entries.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/SpecialRegisters.h"
#include "NVPTX/Target.h"
#include "ptxguard/abi/Manifest.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace ptxguard;

bool ptxguard::isDynamicSize(const Instruction &I) {
  return I.getType()->isIntegerTy(32) &&
         specialRegister(I) == "dynamic_smem_size";
}

static StringRef pinOf(const GlobalVariable &Variable, const CallTree &Tree) {
  for (Function *F : Tree.functions())
    for (Instruction &I : instructions(F)) {
      if (Variable.hasName() && inlinePTXText(I).contains(Variable.getName()) &&
          inlinePTXText(I).contains(".shared"))
        return "inline PTX names it";
      if (readsSpecialRegister(I, "dynamic_smem_size") && !isDynamicSize(I))
        return "inline PTX computes with %dynamic_smem_size";
      auto *Call = dyn_cast<CallBase>(&I);
      Function *Callee = Call ? namedCallee(*Call) : nullptr;
      if (Callee && Callee->isDeclaration() && !Callee->isIntrinsic() &&
          !isSystemCall(*Callee) && Variable.hasExternalLinkage())
        return "a function of another file may use it";
    }
  return any_of(Tree.functions(),
                [&](Function *F) {
                  return (Tree.isBehindPointer(*F) || F->isInterposable()) &&
                         !isKernel(*F) &&
                         is_contained(sharedVariablesOf(*F), &Variable);
                })
             ? "a function that is called through a pointer uses it"
             : "";
}

static void chooseMoves(SharedPlan &Plan, const CallTree &Tree) {
  // ptxas chooses the order of those that stay, and so their padding.
  auto Padded = [](const SharedArray &A) {
    return A.Bytes +
           A.Variable->getPointerAlignment(A.Variable->getDataLayout())
               .value() -
           1;
  };
  uint64_t Staying = 0;
  for (const SharedArray &A : Plan.Arrays)
    Staying += Padded(A);
  for (SharedArray &A : Plan.Arrays) {
    if (Staying <= ABI::PortableSharedBytes)
      return;
    if (A.Pin = pinOf(*A.Variable, Tree); !A.Pin.empty())
      continue;
    const DataLayout &DL = A.Variable->getDataLayout();
    Align Needed = std::max(A.Variable->getPointerAlignment(DL),
                            DL.getPrefTypeAlign(A.Variable->getValueType()));
    A.Offset = alignTo(Plan.MovedBytes, Needed);
    Plan.MovedBytes = *A.Offset + A.Bytes;
    Plan.Alignment = std::max(Plan.Alignment, Needed);
    Staying -= Padded(A);
  }
  uint64_t Pinned = 0;
  for (const SharedArray &A : Plan.Arrays)
    Pinned += A.Offset ? 0 : A.Bytes;
  Plan.IsStuck = Pinned > ABI::PortableSharedBytes;
}

/// ptxas lets a target such as sm_90a declare all the memory that it has.
static bool hasNoStaticLimit(const Function &Kernel) {
  return Kernel.getFnAttribute("target-cpu").getValueAsString().ends_with("a");
}

std::vector<SharedPlan> ptxguard::planSharedMemory(Module &M) {
  MapVector<Function *, SmallVector<Function *>> Families;
  for (Function &F : M)
    if (isUserCode(F) && isKernel(F))
      Families[&usersKernelOf(F)].push_back(&F);

  std::vector<SharedPlan> Plans;
  for (auto &[Kernel, Entries] : Families) {
    SharedPlan Plan{{Kernel}, {}};
    copy_if(Entries, std::back_inserter(Plan.Entries),
            [First = Kernel](Function *F) { return F != First; });
    CallTree Tree(Plan.Entries);
    SetVector<GlobalVariable *> Variables;
    for (Function *F : reverse(Tree.functions()))
      Variables.insert_range(sharedVariablesOf(*F));
    for (GlobalVariable *Each : Variables)
      if (!Each->isDeclaration()) {
        Plan.Arrays.push_back(
            {Each,
             M.getDataLayout().getTypeAllocSize(Each->getValueType()),
             {},
             {}});
        Plan.BytesBefore += Plan.Arrays.back().Bytes;
      }
    if (Plan.Arrays.empty())
      continue;
    stable_sort(Plan.Arrays, [](const SharedArray &A, const SharedArray &B) {
      return A.Bytes > B.Bytes;
    });
    Plan.Overflows = Plan.BytesBefore > (hasNoStaticLimit(*Kernel)
                                             ? MostSharedBytes
                                             : ABI::PortableSharedBytes);
    if (Plan.Overflows)
      chooseMoves(Plan, Tree);
    Plans.push_back(std::move(Plan));
  }
  return Plans;
}
