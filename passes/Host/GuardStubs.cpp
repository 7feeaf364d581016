//===- GuardStubs.cpp - No launch without a configuration -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A template that is given a kernel can call it like any function. nvcc's stub
// then does nothing. clang's launches with whatever its frame holds, and the
// host runtime would take that for a stream.
//
//===----------------------------------------------------------------------===//

#include "Host/Host.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace ptxguard;

PreservedAnalyses GuardStubsPass::run(Module &M, ModuleAnalysisManager &) {
  Function *Pop = M.getFunction("__cudaPopCallConfiguration");
  if (!Pop || !canBeRouted(M))
    return PreservedAnalyses::all();
  for (User *U : Pop->users()) {
    auto *Status = dyn_cast<CallInst>(U);
    if (!Status || !Status->use_empty() || !Status->getType()->isIntegerTy() ||
        !Status->getFunction()->getReturnType()->isVoidTy() ||
        !isStub(*Status->getFunction()))
      continue;
    IRBuilder<> Builder(Status->getNextNode());
    Instruction *End = SplitBlockAndInsertIfThen(
        Builder.CreateIsNotNull(Status), Builder.GetInsertPoint(),
        /*Unreachable=*/true);
    ReplaceInstWithInst(End, ReturnInst::Create(M.getContext()));
  }
  return PreservedAnalyses::none();
}
