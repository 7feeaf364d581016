//===- Transform.cpp - Carrying out a plan --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Locals/Interleave.h"
#include "Locals/Promotion.h"
#include "Support/Markers.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Instrumentation.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;
using namespace ptxguard::locals;

/// Drops what is no longer true of a function that accesses the pool.
static AttributeList withoutMemoryFacts(AttributeList Attributes,
                                        LLVMContext &C) {
  AttributeMask Facts;
  for (Attribute::AttrKind Kind :
       {Attribute::Memory, Attribute::NoSync, Attribute::Speculatable})
    Facts.addAttribute(Kind);
  return Attributes.removeFnAttributes(C, Facts);
}

/// Drops what is not true of a logical address, which is never dereferenced but
/// is turned into an integer.
static AttributeList withoutPointerFacts(AttributeList Attributes,
                                         LLVMContext &C, unsigned Parameters) {
  AttributeMask Facts;
  for (Attribute::AttrKind Kind :
       {Attribute::Captures, Attribute::DeadOnReturn, Attribute::DeadOnUnwind,
        Attribute::Dereferenceable, Attribute::DereferenceableOrNull,
        Attribute::Initializes, Attribute::NoAlias, Attribute::ReadNone,
        Attribute::ReadOnly, Attribute::StructRet, Attribute::Writable,
        Attribute::WriteOnly})
    Facts.addAttribute(Kind);
  for (unsigned Index : seq(Parameters))
    if (!Attributes.hasParamAttr(Index, Attribute::ByVal))
      Attributes = Attributes.removeParamAttributes(C, Index, Facts);
  return withoutMemoryFacts(Attributes.removeRetAttributes(C, Facts), C);
}

/// Drops the other claims that a pointer may be read. They would let a load be
/// hoisted above the check of its address.
static void forgetDereferenceable(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F))) {
    I.setMetadata(LLVMContext::MD_dereferenceable, nullptr);
    I.setMetadata(LLVMContext::MD_dereferenceable_or_null, nullptr);
    if (auto *Assume = dyn_cast<AssumeInst>(&I);
        Assume && Assume->countOperandBundlesOfType("dereferenceable"))
      Assume->eraseFromParent();
  }
}

namespace {

class Transform {
public:
  Transform(const KernelPlan &Plan, Constant &PoolUser, LocalNames &Names,
            bool MarkAccesses)
      : Plan(Plan), PoolUser(PoolUser), Names(Names),
        MarkAccesses(MarkAccesses), M(*Plan.Kernel->getParent()),
        Builder(M.getContext()) {}

  void run() {
    // Copies come first, while the plan's instructions are all there.
    for (Function *Original : Plan.Copies)
      copy(*Original);
    Versions[Plan.Kernel].F = Plan.Kernel;
    for (Version &V : make_second_range(Versions))
      emitPrologue(V);

    for (const Move &Moved : Plan.Moves)
      replaceAlloca(Moved);
    // A rewrite may split its block, which is cheapest from the end.
    for (const PooledAccess &A : reverse(Plan.Accesses)) {
      Interleaver &Accesses = *versionAround(*A.I).Accesses;
      Instruction &I = counterpart(*A.I);
      if (A.PrefetchBytes)
        Accesses.prefetch(cast<LoadInst>(I), A.PrefetchBytes);
      Accesses.rewrite(I, A.Operands);
    }
    resolveIndirectCalls();
    for (Version &V : make_second_range(Versions))
      redirectCalls(V);

    for (Instruction *Exit : Plan.Exits)
      releaseBefore(counterpart(*Exit), versionAround(*Exit));
    for (BasicBlock &Block : *Plan.Kernel)
      if (isa<ReturnInst>(Block.getTerminator()))
        releaseBefore(*Block.getTerminator(), Versions[Plan.Kernel]);

    for (Version &V : make_second_range(Versions))
      RecursivelyDeleteTriviallyDeadInstructionsPermissive(V.Prologue);
  }

private:
  /// The kernel, or its copy of a device function.
  struct Version {
    Function *F = nullptr;
    std::unique_ptr<ValueToValueMapTy> FromOriginal;
    /// The logical address of the thread's frame, and the block's lease. They
    /// are passed as integers, since there are no bounds to pass with them.
    Value *Frame = nullptr, *Lease = nullptr;
    /// The generic address of the contiguous part of the frame.
    Instruction *Contiguous = nullptr;
    std::unique_ptr<Interleaver> Accesses;
    /// What is to be deleted if it finds no use.
    SmallVector<WeakTrackingVH> Prologue;
  };

  Version &versionAround(const Instruction &Original) {
    assert(Versions.contains(Original.getFunction()) &&
           "the plan changes a function that it does not copy");
    return Versions[Original.getFunction()];
  }

  template <typename T> T &counterpart(T &Original) {
    const Version &V = versionAround(Original);
    return V.FromOriginal ? *cast<T>(V.FromOriginal->lookup(&Original))
                          : Original;
  }

  void copy(Function &Original) {
    SmallVector<Type *> Parameters(Original.getFunctionType()->params());
    Parameters.append(2, Builder.getInt64Ty());
    Version &V = Versions[&Original];
    V.F = Function::Create(FunctionType::get(Original.getReturnType(),
                                             Parameters, /*isVarArg=*/false),
                           Original.getLinkage(),
                           Original.getName() + ".pooled", M);
    V.FromOriginal = std::make_unique<ValueToValueMapTy>();
    for (auto [Old, New] : zip_first(Original.args(), V.F->args())) {
      New.setName(Old.getName());
      (*V.FromOriginal)[&Old] = &New;
    }
    SmallVector<ReturnInst *> Returns;
    CloneFunctionInto(V.F, &Original, *V.FromOriginal,
                      CloneFunctionChangeType::LocalChangesOnly, Returns);
    V.F->setLinkage(GlobalValue::InternalLinkage);
    V.F->setAttributes(withoutPointerFacts(V.F->getAttributes(), M.getContext(),
                                           Original.arg_size()));
    (V.Frame = V.F->getArg(Original.arg_size()))->setName("frame");
    (V.Lease = V.F->getArg(Original.arg_size() + 1))->setName("lease");
  }

  CallInst *callRuntime(StringRef Name, Type *Result,
                        ArrayRef<Value *> Arguments) {
    SmallVector<Type *> Parameters =
        map_to_vector(Arguments, [](Value *V) { return V->getType(); });
    CallInst *Call = Builder.CreateCall(
        M.getOrInsertFunction(
            Name, FunctionType::get(Result, Parameters, /*isVarArg=*/false)),
        Arguments);
    markInternal(*Call);
    return Call;
  }

  Value *isCooperativeLaunch() {
    if (!Plan.UsesGridBarrier)
      return Builder.getInt32(0);
    // The driver puts the address of the grid's barrier in these registers.
    Value *High =
        Builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_envreg1, {});
    Value *Low =
        Builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_envreg2, {});
    return Builder.CreateOr(High, Low);
  }

  void acquireSlot(Version &V) {
    Function &Kernel = *V.F;
    Kernel.setAttributes(
        withoutMemoryFacts(Kernel.getAttributes(), M.getContext()));
    Kernel.setConvergent();
    Kernel.addFnAttr(PooledAttribute, std::to_string(Plan.pooledBytes()));
    Kernel.addFnAttr(MustFinishAttribute);
    if (Plan.BlocksMayWait || !Plan.IndirectCalls.empty())
      Kernel.addFnAttr(MustPrintAttribute);
    if (Plan.LimitsRegisters)
      Kernel.addFnAttr("nvvm.maxntid", std::to_string(ABI::MaxBlockThreads));

    Value *User = Builder.CreateAddrSpaceCast(&PoolUser, Builder.getPtrTy());
    Value *Bytes = Builder.getInt64(Plan.pooledBytes());
    CallInst *Lease = callRuntime("__ptxguard_acquire_slot", Builder.getPtrTy(),
                                  {User, Bytes, isCooperativeLaunch()});
    Lease->setConvergent();
    V.Lease = Builder.CreatePtrToInt(Lease, Builder.getInt64Ty(), "lease");
    V.Frame =
        callRuntime("__ptxguard_frame", Builder.getInt64Ty(), {Lease, Bytes});
    if (uint64_t Step = Plan.Alignment.value(); Step > ABI::FrameAlignment)
      V.Frame = Builder.CreateAnd(plus(V.Frame, Step - 1), -Step);
    V.Frame->setName("frame");
  }

  Value *plus(Value *Address, uint64_t Bytes) {
    return Bytes ? Builder.CreateAdd(Address, Builder.getInt64(Bytes))
                 : Address;
  }

  void emitPrologue(Version &V) {
    forgetDereferenceable(*V.F);
    BasicBlock &Entry = V.F->getEntryBlock();
    Builder.SetInsertPoint(PrepareToSplitEntryBlock(Entry, Entry.begin()));
    DISubprogram *Scope = V.F->getSubprogram();
    Builder.SetCurrentDebugLocation(
        Scope ? DILocation::get(M.getContext(), Scope->getScopeLine(), 0, Scope)
              : nullptr);
    if (V.F == Plan.Kernel)
      acquireSlot(V);
    if (MarkAccesses)
      markLease(Builder, V.Lease);

    Value *Lane = Builder.CreateZExt(
        Builder.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_laneid, {}),
        Builder.getInt64Ty(), "lane");
    V.Accesses = std::make_unique<Interleaver>(Builder, Lane, MarkAccesses);
    V.Prologue.push_back(&*std::prev(Builder.GetInsertPoint()));
    Value *OfWarp = Builder.CreateShl(plus(V.Frame, Plan.InterleavedBytes),
                                      Log2_64(ABI::WarpLanes));
    Value *InWarp =
        Builder.CreateMul(Lane, Builder.getInt64(Plan.ContiguousBytes));
    V.Contiguous = cast<Instruction>(Builder.CreateAdd(OfWarp, InWarp));
    V.Prologue.push_back(V.Contiguous);
  }

  /// Accesses to a contiguous object keep their metadata, by which they do not
  /// alias those of another type. So that none moves into the lifetime of the
  /// next object in that space, each lifetime begins with a compiler barrier.
  void separateLifetimes(AllocaInst &Alloca, const Version &V) {
    SmallVector<Instruction *, 1> Starts;
    for (User *U : Alloca.users())
      if (match(U, m_Intrinsic<Intrinsic::lifetime_start>()))
        Starts.push_back(cast<Instruction>(U));
    if (Starts.empty())
      Starts.push_back(V.Contiguous);
    InlineAsm *Barrier = InlineAsm::get(
        FunctionType::get(Builder.getVoidTy(), /*isVarArg=*/false), "",
        "~{memory}", /*hasSideEffects=*/true);
    for (Instruction *Start : Starts) {
      Builder.SetInsertPoint(Start);
      markInternal(*Builder.CreateCall(Barrier));
    }
  }

  void replaceAlloca(const Move &Moved) {
    std::string Name = Names.nameOf(*Moved.Object.Alloca);
    const Version &V = versionAround(*Moved.Object.Alloca);
    AllocaInst &Alloca = counterpart(*Moved.Object.Alloca);
    if (Moved.Escape)
      separateLifetimes(Alloca, V);
    for (User *U : make_early_inc_range(Alloca.users()))
      if (auto *Marker = dyn_cast<LifetimeIntrinsic>(U))
        Marker->eraseFromParent();
    // A debugger would show other bytes as the variable.
    for (DbgVariableRecord *Declaration : findDVRDeclares(&Alloca))
      Declaration->eraseFromParent();
    at::deleteAssignmentMarkers(&Alloca);

    Builder.SetInsertPoint(std::next(V.Contiguous->getIterator()));
    Builder.SetCurrentDebugLocation(V.Contiguous->getDebugLoc());
    auto *Start = cast<Instruction>(Builder.CreateIntToPtr(
        plus(Moved.Escape ? V.Contiguous : V.Frame, Moved.Offset),
        Alloca.getType()));
    markObject(*Start, {Name, Moved.Object.Bytes});
    Start->takeName(&Alloca);
    Alloca.replaceAllUsesWith(Start);
    Alloca.eraseFromParent();
  }

  void resolveIndirectCalls() {
    SetVector<CallBase *> Resolved;
    for (const KernelPlan::IndirectCall &E : Plan.IndirectCalls) {
      CallBase &Call = counterpart(*E.Call);
      cast<CallInst>(Call).setTailCallKind(CallInst::TCK_None);
      promoteCallWithIfThenElse(Call, E.Target);
      Resolved.insert(&Call);
    }
    for (CallBase *Unmatched : Resolved) {
      Builder.SetInsertPoint(Unmatched);
      callRuntime("__ptxguard_unknown_callee", Builder.getVoidTy(), {});
      changeToUnreachable(Unmatched);
    }
  }

  void redirectCalls(const Version &Caller) {
    for (Instruction &I : make_early_inc_range(instructions(Caller.F))) {
      auto *Old = dyn_cast<CallInst>(&I);
      if (!Old)
        continue;
      // The signature changes, or the slot is released before the return.
      if (Old->isMustTailCall())
        Old->setTailCallKind(CallInst::TCK_None);
      auto *Callee = Versions.find(copyableCallee(*Old));
      if (Callee == Versions.end())
        continue;

      SmallVector<Value *> Arguments(Old->args());
      Arguments.append({Caller.Frame, Caller.Lease});
      SmallVector<OperandBundleDef> Bundles;
      Old->getOperandBundlesAsDefs(Bundles);
      Builder.SetInsertPoint(Old);
      CallInst *New = Builder.CreateCall(Callee->second.F, Arguments, Bundles);
      New->setCallingConv(Old->getCallingConv());
      New->setAttributes(withoutPointerFacts(Old->getAttributes(),
                                             M.getContext(), Old->arg_size()));
      New->takeName(Old);
      Old->replaceAllUsesWith(New);
      Old->eraseFromParent();
    }
  }

  void releaseBefore(Instruction &End, const Version &V) {
    Builder.SetInsertPoint(&End);
    callRuntime("__ptxguard_release_slot", Builder.getVoidTy(),
                {Builder.CreateIntToPtr(V.Lease, Builder.getPtrTy())});
  }

  const KernelPlan &Plan;
  Constant &PoolUser;
  LocalNames &Names;
  bool MarkAccesses;
  Module &M;
  IRBuilder<> Builder;
  /// By the function that the plan speaks of.
  MapVector<const Function *, Version> Versions;
};

} // namespace

void locals::applyPlan(const KernelPlan &Plan, Constant &PoolUser,
                       LocalNames &Names, bool MarkAccesses) {
  assert(!Plan.Moves.empty() && needsPlan(*Plan.Kernel) &&
         "a kernel takes one slot, and only for something");
  Transform(Plan, PoolUser, Names, MarkAccesses).run();
}
