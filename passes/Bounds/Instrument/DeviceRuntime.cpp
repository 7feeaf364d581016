//===- DeviceRuntime.cpp - Calls from checks into the device runtime ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/DeviceRuntime.h"
#include "Bounds/Report/SiteTable.h"
#include "Kernel/EmbeddedRuntime.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace ptxguard;

namespace ptxguard::bitcode {
StringRef BoundsRuntime(); // NOLINT(readability-identifier-naming)
} // namespace ptxguard::bitcode

static constexpr StringLiteral LookUp = "__ptxguard_look_up",
                               FirstBadIteration =
                                   "__ptxguard_first_bad_iteration",
                               Fault = "__ptxguard_fault",
                               LogFault = "__ptxguard_log_fault",
                               LeasedFault = "__ptxguard_leased_fault",
                               Table = "__ptxguard_sites";

static CallInst *emitCall(IRBuilderBase &Builder, StringRef Name, Type *Result,
                          ArrayRef<Value *> Arguments) {
  SmallVector<Type *> Types(map_range(Arguments, std::mem_fn(&Value::getType)));
  CallInst *Call = Builder.CreateCall(
      Builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          Name, FunctionType::get(Result, Types, /*isVarArg=*/false)),
      Arguments);
  Call->setDoesNotThrow();
  // A call that could be inlined needs a place if its function has one.
  if (DISubprogram *Scope = Call->getFunction()->getSubprogram();
      Scope && !Call->getDebugLoc())
    Call->setDebugLoc(DILocation::get(Call->getContext(), 0, 0, Scope));
  return Call;
}

static Type *twoWords(IRBuilderBase &Builder) {
  return FixedVectorType::get(Builder.getInt64Ty(), 2);
}

Value *bounds::emitLookUp(IRBuilderBase &Builder, Value *Table, Value *Layout,
                          Value *Pointer, Neighbour Near) {
  Value *Entries = Builder.CreateIntToPtr(Table, Builder.getPtrTy());
  CallInst *Call = emitCall(
      Builder, LookUp, twoWords(Builder),
      {Entries, Layout, Builder.CreatePtrToInt(Pointer, Builder.getInt64Ty()),
       Builder.CreatePtrToInt(Near.Pointer, Builder.getInt64Ty()), Near.Offset,
       Near.Size});
  // The table never changes while a kernel runs.
  Call->setDoesNotAccessMemory();
  Call->addFnAttr(Attribute::WillReturn);
  return Call;
}

std::pair<Value *, Value *>
bounds::emitFirstBadIteration(IRBuilderBase &Builder,
                              ArrayRef<Value *> Arguments) {
  Value *Both =
      emitCall(Builder, FirstBadIteration, twoWords(Builder), Arguments);
  Value *Iteration = Builder.CreateExtractElement(Both, uint64_t(0));
  return {Iteration, Builder.CreateExtractElement(Both, 1)};
}

void bounds::emitFault(IRBuilderBase &Builder, ArrayRef<Value *> Arguments,
                       bool IsHosted, Value *Lease) {
  SmallVector<Value *> All(Arguments);
  StringRef Name = IsHosted ? LogFault : Fault;
  if (Lease) {
    All.push_back(Lease);
    Name = LeasedFault;
  }
  // ptxas lets a .noreturn call fall through to the next block. That keeps the
  // arguments of every fault alive, and can double a kernel's registers.
  emitCall(Builder, Name, Builder.getVoidTy(), All);
  Builder.CreateIntrinsic(Intrinsic::nvvm_exit, {});
  Builder.CreateUnreachable();
}

void bounds::retireLinkedRuntime(Module &M) {
  for (StringRef Name :
       {LookUp, FirstBadIteration, Fault, LogFault, LeasedFault, Table})
    if (GlobalValue *Linked = M.getNamedValue(Name))
      Linked->setName(Name + ".earlier");
}

void bounds::linkBoundsRuntime(Module &M, const SiteTable &Sites) {
  if (none_of(ArrayRef{LookUp, Fault, LogFault, LeasedFault},
              [&](StringRef Name) { return M.getFunction(Name); }))
    return;
  linkDeviceRuntime(M, bitcode::BoundsRuntime());
  for (StringRef Name : {Fault, LogFault, LeasedFault})
    if (Function *F = M.getFunction(Name))
      F->removeFnAttr(Attribute::NoReturn);
  if (Function *F = M.getFunction(LookUp)) {
    inlineRuntime(F);
    if (F->use_empty())
      F->eraseFromParent();
  }
  GlobalVariable *Declared = M.getNamedGlobal(Table);
  if (!Declared)
    return;
  Declared->replaceInitializer(ConstantDataArray::getString(
      M.getContext(), Sites.bytes(), /*AddNull=*/false));
  Declared->setLinkage(GlobalValue::InternalLinkage);
  Declared->setAlignment(Align::Of<ABI::Site>());
}

void bounds::limitRuntimeRegisters(Module &M) {
  // PTX does not document this pragma, but ptxas only warns of an unknown one.
  auto *Limit = InlineAsm::get(
      FunctionType::get(Type::getVoidTy(M.getContext()), /*isVarArg=*/false),
      ".pragma \"local_maxnreg 32\";", "", /*hasSideEffects=*/true);
  for (StringRef Name : {FirstBadIteration, Fault, LogFault, LeasedFault})
    if (Function *F = M.getFunction(Name))
      CallInst::Create(Limit, "", F->getEntryBlock().getFirstInsertionPt());
}
