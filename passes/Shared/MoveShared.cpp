//===- MoveShared.cpp - Making static shared memory fit -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A kernel may declare 48 KiB of shared memory, though a GPU has up to 227. The
// rest is only for dynamic shared memory, whose size a launch gives. This pass
// moves the largest arrays to the end of that, and the host adds their bytes:
//
//   @tile = addrspace(3) global [8192 x double] undef
//   %x = load double, ptr addrspace(3) @tile
//
// becomes, in outline,
//
//   @dynamic = external addrspace(3) global [0 x i8]
//   %tile = (@dynamic + %dynamic_smem_size - 65536) & -8
//   %x = load double, ptr addrspace(3) %tile
//
// The program's own dynamic memory keeps its address, and each read of its size
// leaves the added bytes out. The pass runs after those that check, which so
// see each array as the variable that it was.
//
//===----------------------------------------------------------------------===//

#include "Analysis/CallTree.h"
#include "Analysis/SharedVariables.h"
#include "Kernel/EmbeddedRuntime.h"
#include "Kernel/Entries.h"
#include "Kernel/Manifest.h"
#include "NVPTX/Target.h"
#include "Shared/SharedPlan.h"
#include "Support/Compat.h"
#include "Support/Diagnostics.h"
#include "Support/Signature.h"
#include "Support/SourcePlace.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Instrumentation.h"

using namespace llvm;
using namespace ptxguard;

namespace ptxguard::bitcode {
StringRef RefusalsRuntime(); // NOLINT(readability-identifier-naming)
} // namespace ptxguard::bitcode

/// "'east' (20,000 bytes), 'north' (20,000 bytes)"
template <typename Range>
static std::string listed(const Range &Arrays, const Diagnostics &Diags) {
  SmallVector<std::string> All;
  for (const SharedArray &A : Arrays)
    All.push_back(formatv("'{0}' ({1})", Diags.nameOf(*A.Variable),
                          formatBytes(A.Bytes)));
  return join(All, ", ");
}

static auto movesOf(const SharedPlan &Plan) {
  return make_filter_range(
      Plan.Arrays, [](const SharedArray &A) { return A.Offset.has_value(); });
}

/// Returns whether the plan is to be carried out.
static bool announce(const SharedPlan &Plan, const Options &Opts,
                     Diagnostics &Diags) {
  Function &Kernel = *Plan.Entries.front();
  std::string Need =
      "the kernel's shared arrays take " + formatBytes(Plan.BytesBefore);
  if (Plan.BytesBefore > MostSharedBytes) {
    Diags.fail(Warning::SharedMoved, &Kernel, headOf(Kernel),
               Need + ", and no GPU has more than " +
                   formatBytes(MostSharedBytes) +
                   " for a block: " + listed(Plan.Arrays, Diags));
    return false;
  }
  Need += " and static shared memory holds " +
          formatBytes(ABI::PortableSharedBytes);
  if (!Opts.HostRuntime) {
    Diags.warn(Warning::Unsupported, &Kernel, headOf(Kernel),
               Need + ", but they cannot move without the host runtime");
    return false;
  }
  if (!Plan.IsStuck) {
    Diags.warn(Warning::SharedMoved, &Kernel, headOf(Kernel),
               "moved " + listed(movesOf(Plan), Diags) +
                   " to dynamic shared memory: " + Need);
    OptimizationRemarkEmitter Remarks(&Kernel);
    for (const SharedArray &A : movesOf(Plan))
      Remarks.emit([&] {
        return OptimizationRemark("ptxguard-move-shared", "Moved", &Kernel)
               << "moved '" << ore::NV("Object", Diags.nameOf(*A.Variable))
               << "' of " << ore::NV("Bytes", A.Bytes)
               << " bytes to dynamic shared memory";
      });
    return true;
  }
  for (const SharedArray &A : Plan.Arrays)
    if (!A.Offset)
      Diags.warn(Warning::Unsupported, &Kernel, headOf(Kernel),
                 Need + ", but " + listed(ArrayRef(A), Diags) +
                     " cannot move to dynamic shared memory: " + A.Pin);
  return false;
}

namespace {
class Mover {
public:
  explicit Mover(const SharedPlan &Plan)
      : Plan(Plan), M(*Plan.Entries.front()->getParent()) {}

  /// Adds to \p Replaced the functions that it has called copies of.
  void run(SetVector<Function *> &Replaced) {
    MapVector<Function *, Function *> Copies;
    for (Function *F : findAffected()) {
      ValueToValueMapTy Map;
      Function *Copy = Copies[F] = isKernel(*F) ? F : CloneFunction(F, Map);
      if (Copy == F)
        continue;
      std::string Name = F->getName().str();
      do
        Name += "$moved";
      while (M.getNamedValue(Name));
      Copy->setName(Name);
      Copy->setLinkage(GlobalValue::InternalLinkage);
      Copy->setComdat(nullptr);
      Replaced.insert(F);
    }
    for (Function *F : make_second_range(Copies)) {
      for (Instruction &I : instructions(F))
        if (auto *Call = dyn_cast<CallBase>(&I))
          if (Function *Copy = Copies.lookup(namedCallee(*Call)))
            Call->setCalledOperand(Copy);
      rewrite(*F);
    }
    // Only this one is ever started by a launcher that has not added the bytes.
    refuseWithoutRoom(*Plan.Entries.front());
  }

private:
  bool isAffected(Function &F) const {
    SmallVector<GlobalVariable *> Named = sharedVariablesOf(F);
    return any_of(instructions(F), isDynamicSize) ||
           any_of(movesOf(Plan), [&](const SharedArray &A) {
             return is_contained(Named, A.Variable);
           });
  }

  /// With their callers. Unlike a CallTree, this takes in the device runtime.
  SetVector<Function *> findAffected() const {
    SetVector<Function *> Reached(from_range, Plan.Entries), Affected;
    DenseMap<Function *, SmallVector<Function *>> Callers;
    for (size_t Next = 0; Next < Reached.size(); ++Next)
      for (Instruction &I : instructions(Reached[Next]))
        if (auto *Call = dyn_cast<CallBase>(&I))
          if (Function *Callee = namedCallee(*Call);
              Callee && !Callee->isDeclaration()) {
            Callers[Callee].push_back(Reached[Next]);
            Reached.insert(Callee);
          }
    Affected.insert_range(make_filter_range(
        Reached, [&](Function *F) { return isAffected(*F); }));
    for (size_t Next = 0; Next < Affected.size(); ++Next)
      Affected.insert_range(Callers[Affected[Next]]);
    return Affected;
  }

  /// ptxas aligns each declaration in turn, so this one has to come last.
  Constant *dynamicMemory() const {
    Type *Bytes = ArrayType::get(Type::getInt8Ty(M.getContext()), 0);
    constexpr StringLiteral Name = "__ptxguard_dynamic_shared";
    return M.getOrInsertGlobal(Name, Bytes, [&] {
      auto *Declared = new GlobalVariable(
          M, Bytes, /*isConstant=*/false, GlobalValue::ExternalLinkage, nullptr,
          Name, nullptr, GlobalValue::NotThreadLocal,
          NVPTXAS::ADDRESS_SPACE_SHARED);
      Declared->setAlignment(Align(16));
      return Declared;
    });
  }

  void rewrite(Function &F) const {
    for (Instruction &I : make_early_inc_range(instructions(F)))
      if (isDynamicSize(I)) {
        IRBuilder<> Builder(I.getNextNode());
        Value *Own = Builder.CreateSub(&I, Builder.getInt32(Plan.addedBytes()));
        I.replaceUsesWithIf(Own, [&](Use &U) { return U.getUser() != Own; });
      }

    SmallVector<GlobalVariable *> Named = sharedVariablesOf(F);
    Value *Start = nullptr;
    for (const SharedArray &A : movesOf(Plan)) {
      if (!is_contained(Named, A.Variable))
        continue;
      convertUsersOfConstantsToInstructions(A.Variable, &F);
      if (!Start)
        Start = emitStart(F);
      IRBuilder<> Builder(cast<Instruction>(Start)->getNextNode());
      Value *Array =
          Builder.CreatePtrAdd(Start, Builder.getInt32(A.Offset.value_or(0)));
      A.Variable->replaceUsesWithIf(Array, [&](Use &U) {
        auto *I = dyn_cast<Instruction>(U.getUser());
        return I && I->getFunction() == &F;
      });
    }
  }

  Value *emitStart(Function &F) const {
    IRBuilder<> Builder(&F.getEntryBlock(),
                        F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    Value *Unaligned = Builder.CreatePtrAdd(
        dynamicMemory(),
        Builder.CreateSub(compat::readDynamicSharedSize(Builder),
                          Builder.getInt32(Plan.MovedBytes)));
    Type *Index = M.getDataLayout().getIndexType(Unaligned->getType());
    return Builder.CreateIntrinsic(
        Intrinsic::ptrmask, {Unaligned->getType(), Index},
        {Unaligned,
         ConstantInt::getSigned(Index, -int64_t(Plan.Alignment.value()))});
  }

  void refuseWithoutRoom(Function &Kernel) const {
    PrepareToSplitEntryBlock(Kernel.getEntryBlock(),
                             Kernel.getEntryBlock().begin());
    IRBuilder<> Builder(Kernel.getContext());
    Builder.SetInsertPointPastAllocas(&Kernel);
    Value *Lacks = Builder.CreateICmpULT(compat::readDynamicSharedSize(Builder),
                                         Builder.getInt32(Plan.addedBytes()));
    Builder.SetInsertPoint(SplitBlockAndInsertIfThen(
        Lacks, Builder.GetInsertPoint(), /*Unreachable=*/true,
        MDBuilder(Kernel.getContext()).createUnlikelyBranchWeights()));
    emitRuntimeCall(Builder, "__ptxguard_refuse_without_shared",
                    Builder.getVoidTy(), {});
    for (Attribute::AttrKind Kind : {Attribute::Memory, Attribute::WillReturn})
      Kernel.removeFnAttr(Kind);
  }

  const SharedPlan &Plan;
  Module &M;
};
} // namespace

static void tellLauncher(const SharedPlan &Plan, const Diagnostics &Diags) {
  for (Function *Entry : Plan.Entries)
    if (isUserKernel(*Entry)) {
      KernelManifest Manifest(*Entry);
      Manifest.Header.MovedSharedBytes = Plan.addedBytes();
      Manifest.write();
    }
  Function &Kernel = *Plan.Entries.front();
  Constant *Text = ConstantDataArray::getString(Kernel.getContext(),
                                                listed(Plan.Arrays, Diags));
  publish(*new GlobalVariable(*Kernel.getParent(), Text->getType(),
                              /*isConstant=*/true, GlobalValue::ExternalLinkage,
                              Text, "", nullptr, GlobalValue::NotThreadLocal,
                              NVPTXAS::ADDRESS_SPACE_GLOBAL),
          Kernel, ABI::MovedSharedSuffix);
}

/// Adds the functions that still name one of \p Arrays, and their callers, but
/// no kernels. Inlining leaves such functions behind if they are exported.
static void addUsersOf(ArrayRef<GlobalVariable *> Arrays, Module &M,
                       SetVector<Function *> &Users) {
  for (Function &F : M)
    if (!isKernel(F) && any_of(sharedVariablesOf(F), [&](GlobalVariable *V) {
          return is_contained(Arrays, V);
        }))
      Users.insert(&F);
  for (size_t Next = 0; Next < Users.size(); ++Next)
    for (User *U : Users[Next]->users())
      if (auto *Call = dyn_cast<CallBase>(U);
          Call && !isKernel(*Call->getFunction()))
        Users.insert(Call->getFunction());
}

PreservedAnalyses MoveSharedPass::run(Module &M, ModuleAnalysisManager &) {
  if (!isDeviceModule(M))
    return PreservedAnalyses::all();
  Diagnostics Diags(M, Opts);
  SetVector<Function *> Replaced;
  SetVector<GlobalVariable *> Moved;
  for (const SharedPlan &Plan : planSharedMemory(M)) {
    if (!Plan.Overflows || !announce(Plan, Opts, Diags))
      continue;
    Mover(Plan).run(Replaced);
    tellLauncher(Plan, Diags);
    for (const SharedArray &A : movesOf(Plan))
      Moved.insert(A.Variable);
  }
  if (Moved.empty())
    return PreservedAnalyses::all();
  // ptxas counts an array even for a function that nothing calls.
  if (!Opts.Relocatable) {
    addUsersOf(Moved.getArrayRef(), M, Replaced);
    SetVector<GlobalValue *> Unexported(from_range, Replaced);
    Unexported.insert_range(Moved);
    for (GlobalValue *Each : Unexported)
      if (!Each->isDiscardableIfUnused())
        Each->setLinkage(GlobalValue::InternalLinkage);
  }
  eraseReplaced(Replaced.getArrayRef());
  for (GlobalVariable *Variable : Moved) {
    Variable->removeDeadConstantUsers();
    if (Variable->use_empty() && Variable->isDiscardableIfUnused())
      Variable->eraseFromParent();
  }
  linkDeviceRuntime(M, bitcode::RefusalsRuntime());
  return PreservedAnalyses::none();
}
