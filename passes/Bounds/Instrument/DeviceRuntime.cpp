//===- DeviceRuntime.cpp - Calls from checks into the device runtime ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bounds/Instrument/DeviceRuntime.h"
#include "Kernel/EmbeddedRuntime.h"
#include "Kernel/SiteTable.h"
#include "NVPTX/Target.h"
#include "NVPTX/Warpgroups.h"
#include "Support/Markers.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include <map>

using namespace llvm;
using namespace ptxguard;

namespace ptxguard::bitcode {
StringRef BoundsRuntime(); // NOLINT(readability-identifier-naming)
} // namespace ptxguard::bitcode

static constexpr StringRef LookUp = "__ptxguard_look_up",
                           Probe = "__ptxguard_probe",
                           Settle = "__ptxguard_settle",
                           SlowLookUp = "__ptxguard_look_up_slowly",
                           CurrentTable = "__ptxguard_current_table",
                           Confirm = "__ptxguard_confirm",
                           FirstBadIteration = "__ptxguard_first_bad_iteration",
                           AbandonSlot = "__ptxguard_abandon_slot",
                           Recovered = "__ptxguard_recovered",
                           RecoveredAnywhere = "__ptxguard_recovered_anywhere",
                           GivesUp = "__ptxguard_gives_up",
                           Table = "__ptxguard_sites";
static constexpr StringRef Handlers[] = {
    "__ptxguard_fault_warpgroup", "__ptxguard_fault_hosted",
    "__ptxguard_fault_kernel", "__ptxguard_fault_anywhere"};

static constexpr StringRef Inlined[] = {CurrentTable, Probe, Settle, LookUp};

static bool isHandler(const Value *V) {
  return is_contained(Handlers, V->getName());
}

/// The functions that run only after a check has failed, or a probe.
static SmallVector<Function *> coldFunctions(Module &M) {
  SmallVector<Function *> Found;
  for (Function &F : M)
    if (isHandler(&F) ||
        is_contained({SlowLookUp, Confirm, FirstBadIteration, AbandonSlot,
                      Recovered, RecoveredAnywhere, GivesUp},
                     F.getName()))
      Found.push_back(&F);
  return Found;
}

static Type *twoWords(IRBuilderBase &Builder) {
  return FixedVectorType::get(Builder.getInt64Ty(), 2);
}

static std::pair<Value *, Value *> split(IRBuilderBase &Builder, Value *Both) {
  Value *First = Builder.CreateExtractElement(Both, uint64_t(0));
  return {First, Builder.CreateExtractElement(Both, 1)};
}

static CallInst *emitReadOfTable(IRBuilderBase &Builder, StringRef Name,
                                 Type *Result, ArrayRef<Value *> Arguments) {
  CallInst *Call = emitRuntimeCall(Builder, Name, Result, Arguments);
  // What one version of the table says never changes.
  Call->setDoesNotAccessMemory();
  Call->addFnAttr(Attribute::WillReturn);
  return Call;
}

Value *bounds::emitLookUp(IRBuilderBase &Builder, Value *Table, Value *Version,
                          Value *Pointer, Neighbour Near) {
  return emitReadOfTable(
      Builder, LookUp, twoWords(Builder),
      {Builder.CreateIntToPtr(Table, Builder.getPtrTy()), Version,
       Builder.CreatePtrToInt(Pointer, Builder.getInt64Ty()),
       Builder.CreatePtrToInt(Near.Pointer, Builder.getInt64Ty()), Near.Offset,
       Near.Size});
}

CallInst *bounds::emitProbe(IRBuilderBase &Builder, Value *Table,
                            Value *Version, Value *Pointer) {
  return emitReadOfTable(
      Builder, Probe, FixedVectorType::get(Builder.getInt64Ty(), 4),
      {Builder.CreateIntToPtr(Table, Builder.getPtrTy()), Version,
       Builder.CreatePtrToInt(Pointer, Builder.getInt64Ty())});
}

Value *bounds::emitSettle(IRBuilderBase &Builder, CallInst &Probe) {
  SmallVector<Value *, 6> Arguments(Probe.args());
  for (uint64_t Word : {0, 1, 2})
    Arguments.push_back(Builder.CreateExtractElement(&Probe, Word));
  return emitReadOfTable(Builder, Settle, twoWords(Builder), Arguments);
}

void bounds::emitSlowLookUp(IRBuilderBase &Builder, CallInst &Probe,
                            Value *Out) {
  SmallVector<Value *, 4> Arguments(Probe.args());
  Arguments.push_back(Out);
  emitRuntimeCall(Builder, SlowLookUp, Builder.getVoidTy(), Arguments);
}

std::pair<Value *, Value *>
bounds::emitFirstBadIteration(IRBuilderBase &Builder,
                              ArrayRef<Value *> Arguments) {
  return split(Builder, emitRuntimeCall(Builder, FirstBadIteration,
                                        twoWords(Builder), Arguments));
}

std::pair<Value *, Value *> bounds::emitCurrentTable(IRBuilderBase &Builder) {
  CallInst *Call =
      emitRuntimeCall(Builder, CurrentTable, twoWords(Builder), {});
  Call->setOnlyReadsMemory();
  Call->addFnAttr(Attribute::WillReturn);
  return split(Builder, Call);
}

std::pair<Value *, Value *> bounds::emitConfirm(IRBuilderBase &Builder,
                                                Value *Version, Value *Address,
                                                Value *Offset, Value *Size) {
  CallInst *Call = emitRuntimeCall(Builder, Confirm, twoWords(Builder),
                                   {Version, Address, Offset, Size});
  // The call may lie in a loop, whose own loads it does not concern.
  Call->setOnlyAccessesInaccessibleMemory();
  return split(Builder, Call);
}

void bounds::emitFault(IRBuilderBase &Builder, ArrayRef<Value *> Arguments,
                       Handler Kind, Value *Lease) {
  if (Lease)
    emitRuntimeCall(Builder, AbandonSlot, Builder.getVoidTy(), Lease);
  // ptxas lets a .noreturn call fall through to the next block. That keeps the
  // arguments of every fault alive, and can double a kernel's registers.
  emitRuntimeCall(Builder, Handlers[unsigned(Kind)], Builder.getVoidTy(),
                  Arguments);
  Builder.CreateIntrinsic(Intrinsic::nvvm_exit, {});
  Builder.CreateUnreachable();
}

void bounds::emitRecoveredFault(IRBuilderBase &Builder,
                                ArrayRef<Value *> Arguments, Handler Kind) {
  emitRuntimeCall(Builder,
                  Kind <= Handler::Hosted ? Recovered : RecoveredAnywhere,
                  Builder.getVoidTy(), Arguments);
}

Value *bounds::emitGivesUp(IRBuilderBase &Builder) {
  return Builder.CreateIsNotNull(
      emitRuntimeCall(Builder, GivesUp, Builder.getInt32Ty(), {}));
}

void bounds::emitStop(IRBuilderBase &Builder, bool Alone, Value *Lease) {
  if (Lease)
    emitRuntimeCall(Builder, AbandonSlot, Builder.getVoidTy(), Lease);
  // As in the handler for warpgroups, this trap is no exit to ptxas.
  Builder.CreateIntrinsic(
      Alone ? Intrinsic::nvvm_exit : Intrinsic::ID(Intrinsic::debugtrap), {});
}

void bounds::retireLinkedRuntime(Module &M) {
  SmallVector<GlobalValue *> Linked{M.getNamedValue(Table)};
  for (StringRef Name : Inlined)
    Linked.push_back(M.getNamedValue(Name));
  append_range(Linked, coldFunctions(M));
  for (GlobalValue *Symbol : Linked)
    if (Symbol)
      Symbol->setName(Symbol->getName() + ".earlier");
}

/// NVPTX/Warpgroups.h has the reasons.
static void fitToWarpgroups(Function &F, Function &Quiet, bool IsRelocatable) {
  SmallVector<CallBase *> Faults;
  for (Instruction &I : instructions(F))
    if (auto *Call = dyn_cast<CallBase>(&I);
        Call && isHandler(Call->getCalledOperand()))
      Faults.push_back(Call);
  DenseMap<const BasicBlock *, WarpgroupState> States = findWarpgroupStates(F);
  std::map<decltype(WarpgroupState::Region), Function *> Copies;
  for (CallBase *Fault : Faults) {
    BasicBlock *Block = Fault->getParent();
    const WarpgroupState &State = States[Block];
    if (State.HasGivenUpRegisters)
      Fault->setCalledFunction(&Quiet);
    // Relocatable code ignores `setmaxnreg`, and any call there serialises.
    if (ValueToValueMapTy Map; !IsRelocatable) {
      Function *&Copy = Copies[State.Region];
      Copy = Copy ? Copy : CloneFunction(Fault->getCalledFunction(), Map);
      Fault->setCalledFunction(Copy);
    }
    if (!State.HasWgmmaInFlight)
      continue;
    // The handler has ended the kernel, so this loop never runs.
    BasicBlock *Stay = Block->splitBasicBlock(Fault->getNextNode());
    Stay->erase(Stay->begin(), Stay->end());
    IRBuilder<> Builder(Stay);
    Builder.CreateIntrinsic(Intrinsic::debugtrap, {});
    Builder.CreateBr(Stay);
  }
  inlineRuntime(&Quiet, &F);
  fenceEachWgmmaBlock(F);
}

void bounds::limitRegisters(Function &F, unsigned Count) {
  // The limit would hold for the function that this one is inlined into.
  F.removeFnAttr(Attribute::AlwaysInline);
  F.addFnAttr(Attribute::NoInline);
  // PTX does not document this pragma, but ptxas only warns of an unknown one.
  auto *Limit = InlineAsm::get(
      FunctionType::get(Type::getVoidTy(F.getContext()), /*isVarArg=*/false),
      (".pragma \"local_maxnreg " + Twine(Count) + "\";").str(), "",
      /*hasSideEffects=*/true);
  CallInst::Create(Limit, "", F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
}

GlobalVariable *bounds::linkBoundsRuntime(Module &M, const SiteTable &Sites,
                                          ArrayRef<Function *> WarpSpecialised,
                                          bool IsRelocatable) {
  if (coldFunctions(M).empty() &&
      none_of(Inlined, [&](StringRef Name) { return M.getFunction(Name); }))
    return nullptr;
  StringRef Quiet = Handlers[unsigned(Handler::Warpgroup)];
  IRBuilder<> Types(M.getContext());
  Type *Half = Types.getInt32Ty(), *Word = Types.getInt64Ty();
  if (!WarpSpecialised.empty())
    M.getOrInsertFunction(Quiet, Types.getVoidTy(), Half, Half, Word, Word,
                          Word, Half);
  SmallVector<Function *> Linked =
      linkDeviceRuntime(M, bitcode::BoundsRuntime());
  for (Function *F : Linked) {
    F->removeFnAttr(Attribute::NoReturn);
    // Clang presumes all device code to be convergent. Look-ups are not.
    if (!isHandler(F))
      F->setNotConvergent();
    for (Instruction &I : instructions(F))
      if (isa<AllocaInst>(I))
        markSpillSlot(I);
      else if (auto *Call = dyn_cast<CallInst>(&I); Call && !isHandler(F))
        Call->setNotConvergent();
  }
  for (StringRef Name : Inlined)
    if (Function *F = M.getFunction(Name))
      inlineRuntime(F);
  for (Function *F : WarpSpecialised) {
    inlineRuntime(filter_to_vector(Linked, std::not_fn(isHandler)), F);
    fitToWarpgroups(*F, *M.getFunction(Quiet), IsRelocatable);
  }
  for (Function *F : Linked)
    if (F->isDefTriviallyDead())
      F->eraseFromParent();
    else if (IsRelocatable)
      // Whoever calls the rest of the runtime keeps its own values above these.
      limitRegisters(
          *F, isHandler(F) || F->getName() == RecoveredAnywhere ? 32 : 24);

  GlobalVariable *Declared = M.getNamedGlobal(Table);
  if (Declared)
    Sites.define(*Declared);
  return Declared;
}
