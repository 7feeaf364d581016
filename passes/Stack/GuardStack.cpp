//===- GuardStack.cpp - Recursion that outgrows the stack -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The driver sizes a thread's stack for the frames that ptxas can add up, and
// for a recursive kernel to 1 KiB. A call past that is an illegal address. This
// pass tells the host which kernels recurse, so that it can raise the limit,
// and makes each function of a cycle look at what is left:
//
//   define i32 @"f$deep"(i32 %n, i32 %depth) {
//     %left = call i32 @__ptxguard_stack_left(i32 <address in the frame>)
//     br <%left is less than a margin>, label %overflow, label %body
//   overflow:
//     <a marker with %depth, which the bounds pass makes a report of>
//   body:
//     %r = call i32 @"f$deep"(i32 %m, i32 <%depth + 1>)
//
//===----------------------------------------------------------------------===//

#include "Analysis/CallTree.h"
#include "Kernel/EmbeddedRuntime.h"
#include "Kernel/Entries.h"
#include "Kernel/Manifest.h"
#include "NVPTX/Target.h"
#include "Stack/Recursion.h"
#include "Support/Markers.h"
#include "Support/Signature.h"
#include "Support/SourcePlace.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Instrumentation.h"

using namespace llvm;
using namespace ptxguard;

namespace ptxguard::bitcode {
StringRef StackRuntime(); // NOLINT(readability-identifier-naming)
} // namespace ptxguard::bitcode

static Function *withDepth(Function &Old) {
  SmallVector<Type *> Parameters(Old.getFunctionType()->params());
  Parameters.push_back(Type::getInt32Ty(Old.getContext()));
  Function *New =
      moveBodyToNewType(Old, FunctionType::get(Old.getReturnType(), Parameters,
                                               /*isVarArg=*/false));
  for (auto [From, To] : zip_first(Old.args(), New->args()))
    From.replaceAllUsesWith(&To);
  Old.takeName(New);
  New->setName(Old.getName() + "$deep");
  New->setLinkage(GlobalValue::InternalLinkage);
  New->setComdat(nullptr);
  return New;
}

static CallInst *callAtDepth(IRBuilderBase &Builder, Function &Deep,
                             SmallVector<Value *> Arguments,
                             AttributeList Attributes, Value *Depth) {
  Arguments.push_back(Depth);
  CallInst *Call = Builder.CreateCall(&Deep, Arguments);
  Call->setCallingConv(Deep.getCallingConv());
  Call->setAttributes(Attributes);
  return Call;
}

static Value *depthOf(Function &Deep) {
  return Deep.getArg(Deep.arg_size() - 1);
}

/// Gives each of \p Members one more parameter, and returns the new functions.
static SmallVector<Function *> countDepth(ArrayRef<Function *> Members) {
  SmallVector<Function *> All;
  for (Function *Old : Members)
    All.push_back(withDepth(*Old));
  for (auto [Old, Deep] : zip_equal(Members, All)) {
    SmallVector<CallInst *> Calls;
    for (Function &Caller : *Old->getParent())
      for (Instruction &I : instructions(Caller))
        if (auto *Call = dyn_cast<CallInst>(&I);
            Call && namedCallee(*Call) == Old &&
            Call->getFunctionType() == Old->getFunctionType() &&
            !Call->isMustTailCall())
          Calls.push_back(Call);
    for (CallInst *Call : Calls) {
      IRBuilder<> Builder(Call);
      Value *Depth = Builder.getInt32(1);
      if (is_contained(All, Call->getFunction()))
        Depth = Builder.CreateAdd(depthOf(*Call->getFunction()), Depth);
      Call->replaceAllUsesWith(callAtDepth(Builder, *Deep,
                                           SmallVector<Value *>(Call->args()),
                                           Call->getAttributes(), Depth));
      Call->eraseFromParent();
    }
    // For callers out of sight.
    IRBuilder<> Builder(BasicBlock::Create(Old->getContext(), "", Old));
    CallInst *First = callAtDepth(
        Builder, *Deep, SmallVector<Value *>(make_pointer_range(Old->args())),
        Old->getAttributes().removeFnAttributes(Old->getContext()),
        Builder.getInt32(1));
    Builder.CreateRet(First->getType()->isVoidTy() ? nullptr : First);
  }
  eraseReplaced(Members);
  return All;
}

/// Leaves \p Builder at the start of \p F, and gives an address in its frame.
static Value *enter(IRBuilderBase &Builder, Function &F) {
  F.addFnAttr(StackAttribute);
  for (Attribute::AttrKind Kind : {Attribute::Memory, Attribute::WillReturn})
    F.removeFnAttr(Kind);
  PrepareToSplitEntryBlock(F.getEntryBlock(), F.getEntryBlock().begin());
  Builder.SetInsertPointPastAllocas(&F);
  Builder.SetCurrentDebugLocation(headOf(F));
  AllocaInst *Here = Builder.CreateAlloca(Builder.getInt8Ty());
  markSpillSlot(*Here);
  return Builder.CreatePtrToInt(
      Builder.CreateAddrSpaceCast(
          Here, Builder.getPtrTy(NVPTXAS::ADDRESS_SPACE_LOCAL)),
      Builder.getInt32Ty());
}

static void checkOnEntry(Function &F, const Recursion::Cycle &Of) {
  IRBuilder<> Builder(F.getContext());
  Type *Word = Builder.getInt32Ty();
  Value *Left = emitRuntimeCall(Builder, "__ptxguard_stack_left", Word,
                                enter(Builder, F));
  Builder.SetInsertPoint(SplitBlockAndInsertIfThen(
      Builder.CreateICmpULT(Left, Builder.getInt32(Of.Margin)),
      Builder.GetInsertPoint(), /*Unreachable=*/true,
      MDBuilder(F.getContext()).createUnlikelyBranchWeights()));
  Builder.SetCurrentDebugLocation(headOf(F));
  markStackOverflow(
      Builder, {emitRuntimeCall(Builder, "__ptxguard_stack_bytes", Word, {}),
                Of.HasDepth ? depthOf(F) : Builder.getInt32(0)});
  Builder.CreateIntrinsic(Intrinsic::trap, {});
}

static void prepareKernel(const Recursion::Kernel &K) {
  IRBuilder<> Builder(K.Entry->getContext());
  emitRuntimeCall(Builder, "__ptxguard_enter_stack", Builder.getVoidTy(),
                  enter(Builder, *K.Entry));
  if (!isUserKernel(*K.Entry))
    return;
  KernelManifest Manifest(*K.Entry);
  Manifest.Header.StackMargin = K.Margin;
  Manifest.Header.RecursesElsewhere = K.IsElsewhere;
  Manifest.write();
  if (!K.IsElsewhere && !isTwin(*K.Entry))
    K.Entry->getContext().diagnose(
        OptimizationRemark("ptxguard-guard-stack", "Recursive", K.Entry)
        << displayName(*K.Entry)
        << " may recurse, so its first launch raises the limit of the stack");
}

PreservedAnalyses GuardStackPass::run(Module &M, ModuleAnalysisManager &) {
  if (!isDeviceModule(M) || M.getDataLayout().getPointerSizeInBits() != 64)
    return PreservedAnalyses::all();
  Recursion Found = findRecursion(M, Opts.Relocatable);
  if (Found.Cycles.empty() && Found.Kernels.empty())
    return PreservedAnalyses::all();

  for (const Recursion::Cycle &Each : Found.Cycles)
    for (Function *F : Each.HasDepth
                           ? countDepth(Each.Members)
                           : SmallVector<Function *>(ArrayRef(Each.Members)))
      checkOnEntry(*F, Each);
  for_each(Found.Kernels, prepareKernel);
  if (Opts.Relocatable && !Found.Cycles.empty())
    leaveMark(M, ABI::RecursesName);
  eraseReplaced(linkAndInlineRuntime(M, bitcode::StackRuntime()));
  return PreservedAnalyses::none();
}
