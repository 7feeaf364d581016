//===- MoveLargeArguments.cpp - Make the parameter space fit --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A kernel's arguments share a parameter space of 32,764 bytes. Where they need
// more, the largest are passed as pointers to copies in global memory:
//
//   define ptx_kernel void @k(ptr byval([10000 x i32]) %curve)
//
// becomes
//
//   define ptx_kernel void @k(ptr noalias readonly %curve)
//
// ptxguard/abi/LargeArguments.h has the launcher's part. All threads share a
// copy, so a kernel that may write its argument first copies it again. This
// runs before the optimiser, which drops that second copy where inlining shows
// it to be unwritten, and before any pass describes the kernel's parameters.
//
//===----------------------------------------------------------------------===//

#include "Analysis/LocalNames.h"
#include "Analysis/PointerFlow.h"
#include "Kernel/EmbeddedRuntime.h"
#include "Kernel/Manifest.h"
#include "Kernel/ParameterSpace.h"
#include "NVPTX/Target.h"
#include "Support/Compat.h"
#include "Support/Diagnostics.h"
#include "Support/Markers.h"
#include "Support/Signature.h"
#include "Support/SourcePlace.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Instrumentation.h"

using namespace llvm;
using namespace ptxguard;

namespace ptxguard::bitcode {
StringRef RefusalsRuntime(); // NOLINT(readability-identifier-naming)
} // namespace ptxguard::bitcode

static Align alignmentOfCopy(const KernelParameter &P) {
  return std::max(P.Alignment, Align::Of<decltype(ABI::CopyTag)>());
}

/// Replaces the aggregate \p V by reads of \p Address, which holds it and does
/// not change. The back end would split a load of the whole into its elements.
static void readInPlace(Value &V, Value &Address, Align Alignment) {
  for (Use &U : make_early_inc_range(V.uses())) {
    auto *I = cast<Instruction>(U.getUser());
    const DataLayout &DL = I->getDataLayout();
    IRBuilder<> Builder(I);
    if (auto *Extract = dyn_cast<ExtractValueInst>(I)) {
      SmallVector<Value *> Path{Builder.getInt32(0)};
      for (unsigned Index : Extract->indices())
        Path.push_back(Builder.getInt32(Index));
      uint64_t Offset = DL.getIndexedOffsetInType(V.getType(), Path);
      readInPlace(
          *Extract,
          *Builder.CreateInBoundsPtrAdd(&Address, Builder.getInt64(Offset)),
          commonAlignment(Alignment, Offset));
      Extract->eraseFromParent();
    } else if (auto *Store = dyn_cast<StoreInst>(I);
               Store && V.getType()->isAggregateType()) {
      Builder.CreateMemCpy(
          Store->getPointerOperand(), Store->getAlign(), &Address, Alignment,
          DL.getTypeStoreSize(V.getType()), Store->isVolatile());
      Store->eraseFromParent();
    }
  }
  if (V.use_empty())
    return;
  auto *Definition = dyn_cast<Instruction>(&V);
  IRBuilder<> Builder(V.getContext());
  if (Definition)
    Builder.SetInsertPoint(Definition);
  else
    Builder.SetInsertPointPastAllocas(cast<Argument>(Address).getParent());
  V.replaceAllUsesWith(
      Builder.CreateAlignedLoad(V.getType(), &Address, Alignment));
}

/// Gives each thread its own copy of \p P, unless none can tell the difference.
static void copyIfWritten(const KernelParameter &P, Argument &Shared) {
  PointerFlow Flow = followPointer(Shared);
  if (compat::isGridConstant(Shared) ||
      (!Flow.isWritten() && Flow.Escapes.empty()))
    return;
  Function &Kernel = *Shared.getParent();
  IRBuilder<> Builder(&*Kernel.getEntryBlock().begin());
  AllocaInst *Own = Builder.CreateAlloca(Shared.getParamByValType(), nullptr,
                                         Shared.getName() + ".copy");
  Own->setAlignment(P.Alignment);
  recordLocalName(*Own, formatv("argument {0}", Shared.getArgNo() + 1).str());
  Shared.replaceAllUsesWith(Own);
  Builder.SetInsertPointPastAllocas(&Kernel);
  Builder.SetCurrentDebugLocation(headOf(Kernel));
  Builder.CreateMemCpy(Own, P.Alignment, &Shared, P.Alignment, P.Bytes);
}

static void declareAsCopy(const KernelParameter &P, Argument &Pointer) {
  Function &Kernel = *Pointer.getParent();
  Kernel.setAttributes(Kernel.getAttributes().removeParamAttributes(
      Kernel.getContext(), Pointer.getArgNo()));
  AttrBuilder Attributes(Kernel.getContext());
  Attributes.addAttribute(Attribute::NoAlias)
      .addAttribute(Attribute::ReadOnly)
      .addAttribute(CopyAttribute)
      .addAlignmentAttr(alignmentOfCopy(P))
      .addDereferenceableAttr(P.Bytes);
  Pointer.addAttrs(Attributes);
}

/// Stops the kernel at its start unless \p Pointer came from a launcher that
/// made a copy.
static void checkTag(Argument &Pointer) {
  Function &Kernel = *Pointer.getParent();
  IRBuilder<> Builder(Kernel.getContext());
  Builder.SetInsertPointPastAllocas(&Kernel);
  Builder.SetCurrentDebugLocation(headOf(Kernel));
  LoadInst *Tag = Builder.CreateLoad(
      Builder.getInt64Ty(),
      Builder.CreatePtrAdd(&Pointer, Builder.getInt64(-sizeof(ABI::CopyTag))));
  markInternal(*Tag);
  Value *IsWrong = Builder.CreateICmpNE(Tag, Builder.getInt64(ABI::CopyTag));
  Builder.SetInsertPoint(SplitBlockAndInsertIfThen(
      IsWrong, Builder.GetInsertPoint(), /*Unreachable=*/true,
      MDBuilder(Kernel.getContext()).createUnlikelyBranchWeights()));
  Builder.SetCurrentDebugLocation(headOf(Kernel));
  Builder.CreateCall(Kernel.getParent()->getOrInsertFunction(
      "__ptxguard_refuse_launch", Builder.getVoidTy()));
}

static void listForLauncher(Function &Kernel, ArrayRef<KernelParameter> Large) {
  KernelManifest Manifest(Kernel);
  for (const KernelParameter &P : Large)
    Manifest.Large.push_back(
        {P.Value->getArgNo(), P.Bytes, alignmentOfCopy(P).value()});
  Manifest.write();
}

static void passAsPointers(Function &Old, ArrayRef<KernelParameter> Large) {
  listForLauncher(Old, Large);
  PrepareToSplitEntryBlock(Old.getEntryBlock(), Old.getEntryBlock().begin());
  SmallVector<Type *> Types(Old.getFunctionType()->params());
  for (const KernelParameter &P : Large)
    Types[P.Value->getArgNo()] = PointerType::getUnqual(Old.getContext());
  Function *New = moveBodyToNewType(
      Old, FunctionType::get(Old.getReturnType(), Types, Old.isVarArg()));
  Old.replaceAllUsesWith(New);
  for (auto [From, To] : zip_equal(Old.args(), New->args()))
    if (From.getType() == To.getType())
      From.replaceAllUsesWith(&To);

  for (const KernelParameter &P : Large) {
    Argument &Pointer = *New->getArg(P.Value->getArgNo());
    if (Pointer.hasByValAttr())
      copyIfWritten(P, Pointer);
    else
      readInPlace(*P.Value, Pointer, P.Alignment);
    declareAsCopy(P, Pointer);
  }
  for (const KernelParameter &P : Large)
    checkTag(*New->getArg(P.Value->getArgNo()));
  // The kernel now reads memory, and may not return.
  for (Attribute::AttrKind Kind : {Attribute::Memory, Attribute::WillReturn})
    New->removeFnAttr(Kind);
  Old.eraseFromParent();
}

static std::string nameOrNumber(const Argument &Parameter,
                                const FrontEnd &Language) {
  auto Named = Language.Names.find(Parameter.getName().str());
  return Named == Language.Names.end()
             ? utostr(Parameter.getArgNo() + 1 - Language.HiddenFirst)
             : "'" + Named->second + "'";
}

PreservedAnalyses MoveLargeArgumentsPass::run(Module &M,
                                              ModuleAnalysisManager &AM) {
  if (!isDeviceModule(M))
    return PreservedAnalyses::all();
  Diagnostics Diags(M, Opts);
  bool Changed = false;
  for (Function &F : make_early_inc_range(M)) {
    if (!isKernel(F) || !isUserCode(F))
      continue;
    ParameterPlan Plan = planParameters(F);
    if (!Plan.overflows())
      continue;
    std::string Overflow = formatv(
        "the kernel's arguments take {0} and the parameter space holds {1}",
        formatBytes(Plan.BytesBefore), formatBytes(Plan.Limit));
    if (StringRef Obstacle = obstacleToMoving(F, Plan, Opts);
        !Obstacle.empty()) {
      Diags.warn(Warning::Unsupported, &F, headOf(F),
                 Overflow +
                     ", but they cannot move to global memory: " + Obstacle);
      continue;
    }
    for (const KernelParameter &P : Plan.Large)
      Diags.warn(Warning::ArgumentMoved, &F, headOf(F),
                 formatv("each launch copies argument {0} ({1}) to global "
                         "memory: {2}",
                         nameOrNumber(*P.Value, Opts.Language),
                         formatBytes(P.Bytes), Overflow));
    passAsPointers(F, Plan.Large);
    Changed = true;
  }
  if (!Changed)
    return PreservedAnalyses::all();
  linkDeviceRuntime(M, bitcode::RefusalsRuntime());
  return PreservedAnalyses::none();
}
