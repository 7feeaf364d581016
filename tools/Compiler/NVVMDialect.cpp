//===- NVVMDialect.cpp - From NVVM IR to LLVM's ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/NVVMDialect.h"
#include "Compiler/Message.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace ptxguard;

/// Smaller stores are better left for SROA, or for wide stores in the back end.
static constexpr uint64_t MaxAggregateStoreBytes = 1024;

namespace {
/// A libNVVM intrinsic whose second argument, if there are several Modes,
/// selects one of LLVM's.
struct Counterpart {
  StringRef Name;
  SmallVector<Intrinsic::ID, 4> Modes;
};
} // namespace

static ArrayRef<Counterpart> counterparts() {
  using namespace Intrinsic;
  static const Counterpart All[] = {
      {"llvm.nvvm.shfl.sync.i32",
       {nvvm_shfl_sync_idx_i32p, nvvm_shfl_sync_up_i32p,
        nvvm_shfl_sync_down_i32p, nvvm_shfl_sync_bfly_i32p}},
      {"llvm.nvvm.vote.sync",
       {nvvm_vote_all_sync, nvvm_vote_any_sync, nvvm_vote_uni_sync,
        nvvm_vote_ballot_sync}},
      {"llvm.nvvm.match.all.sync.i32", {nvvm_match_all_sync_i32p}},
      {"llvm.nvvm.match.all.sync.i64", {nvvm_match_all_sync_i64p}},
  };
  return All;
}

/// Each of these returns `{i32, i1}`, of which a vote fills one field.
static Value *callCounterpart(IRBuilderBase &Builder, Intrinsic::ID ID,
                              ArrayRef<Value *> Arguments, Type *Pair) {
  Value *Result = Builder.CreateIntrinsic(ID, Arguments);
  if (Result->getType() == Pair)
    return Result;
  return Builder.CreateInsertValue(Constant::getNullValue(Pair), Result,
                                   Result->getType()->isIntegerTy(1));
}

static Error lowerCall(CallInst &Call, const Counterpart &Target) {
  IRBuilder<> Builder(&Call);
  SmallVector<Value *> Arguments(Call.args());
  uint64_t Mode = 0;
  auto Refuse = [&](StringRef Why) {
    return errorIn(Call.getModule()->getName(),
                   "'" + Call.getFunction()->getName() + "' calls " +
                       Target.Name + " with " + Why);
  };
  if (Target.Modes.size() > 1) {
    auto *Selector =
        Arguments.size() > 1 ? dyn_cast<ConstantInt>(Arguments[1]) : nullptr;
    if (!Selector || Selector->uge(Target.Modes.size()))
      return Refuse("a mode that is not a constant from 0 to 3");
    Mode = Selector->getZExtValue();
    Arguments.erase(Arguments.begin() + 1);
  }
  Intrinsic::ID ID = Target.Modes[Mode];
  Type *Pair = StructType::get(Builder.getInt32Ty(), Builder.getInt1Ty());
  if (Call.getType() != Pair ||
      !equal(Intrinsic::getType(Call.getContext(), ID)->params(),
             map_range(Arguments, [](Value *V) { return V->getType(); })))
    return Refuse("the wrong types");
  Call.replaceAllUsesWith(callCounterpart(Builder, ID, Arguments, Pair));
  Call.eraseFromParent();
  return Error::success();
}

Error ptxguard::lowerNVVMIntrinsics(Module &M) {
  for (const Counterpart &Target : counterparts())
    if (Function *F = M.getFunction(Target.Name))
      for (User *U : make_early_inc_range(F->users()))
        if (auto *Call = dyn_cast<CallInst>(U))
          if (Error E = lowerCall(*Call, Target))
            return E;
  for (Function &F : M)
    if (F.isIntrinsic() && !F.getIntrinsicID() && !F.use_empty())
      return errorIn(M.getName(), "the module calls " + F.getName() +
                                      ", which LLVM does not have");
  return Error::success();
}

void ptxguard::markConvergent(Module &M) {
  for (Function &F : M) {
    if (F.isIntrinsic() ||
        (F.isDeclaration() && F.getName().starts_with("__nv_")))
      continue;
    F.setConvergent();
    for (Instruction &I : instructions(F))
      if (auto *Call = dyn_cast<CallInst>(&I);
          Call && (Call->isInlineAsm() ? Call->mayHaveSideEffects()
                                       : Call->isIndirectCall()))
        Call->setConvergent();
  }
}

void ptxguard::lowerAggregateStores(Module &M) {
  const DataLayout &Layout = M.getDataLayout();
  for (Function &F : M)
    for (Instruction &I : make_early_inc_range(instructions(F))) {
      auto *Store = dyn_cast<StoreInst>(&I);
      if (!Store || !Store->getValueOperand()->getType()->isAggregateType())
        continue;
      Value *Stored = Store->getValueOperand();
      uint64_t Bytes = Layout.getTypeStoreSize(Stored->getType());
      if (Bytes <= MaxAggregateStoreBytes)
        continue;
      if (Value *Byte = isBytewiseValue(Stored, Layout)) {
        IRBuilder<>(Store)
            .CreateMemSet(Store->getPointerOperand(), Byte, Bytes,
                          Store->getAlign(), Store->isVolatile())
            ->copyMetadata(*Store, {LLVMContext::MD_annotation});
        Store->eraseFromParent();
      }
    }
}
