//===- Retarget.cpp - From NVPTX IR to host IR ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Executor/Retarget.h"
#include "Executor/Machine.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace llvm;
using namespace llvm::NVPTXAS;
using namespace ptxguard::exec;

static Constant *pointerTo(uint64_t Address, Type *PointerTy) {
  return ConstantExpr::getIntToPtr(
      ConstantInt::get(Type::getInt64Ty(PointerTy->getContext()), Address),
      PointerTy);
}

namespace {
/// Calls into the machine, whose operands and results are all 64-bit words.
class MachineBuilder : public IRBuilder<> {
public:
  explicit MachineBuilder(Instruction &Before) : IRBuilder(&Before) {}

  Value *perform(Operation Op, Type *Result, ArrayRef<Value *> Operands = {}) {
    DebugLoc Loc = getCurrentDebugLocation();
    SmallVector<Value *> All = {getInt64(static_cast<uint64_t>(Op)),
                                getInt64(Loc ? Loc.getLine() : 0)};
    append_range(All, Operands);
    All.resize(6, getInt64(0));
    return call(ptxguard::exec::perform, Result, All);
  }

  void resolve(Use &Pointer, MaybeAlign Alignment) {
    if (isa<AllocaInst>(Pointer))
      return;
    Type *Ty = Pointer->getType();
    Pointer = call(ptxguard::exec::resolve, Ty,
                   {Pointer, getInt64(Ty->getPointerAddressSpace()),
                    getInt64(Alignment.valueOrOne().value())});
  }

private:
  template <typename Signature>
  Value *call(Signature *Callee, Type *Result, ArrayRef<Value *> Operands) {
    SmallVector<Value *> Words;
    for (Value *V : Operands)
      Words.push_back(CreateZExt(
          CreateBitOrPointerCast(V, bitsOf(V->getType())), getInt64Ty()));
    SmallVector<Type *> Types(Words.size(), getInt64Ty());
    Value *Word = CreateCall(
        FunctionType::get(getInt64Ty(), Types, /*isVarArg=*/false),
        pointerTo(reinterpret_cast<uint64_t>(Callee), getPtrTy()), Words);
    if (Result->isVoidTy())
      return Word;
    return CreateBitOrPointerCast(CreateTrunc(Word, bitsOf(Result)), Result);
  }

  Type *bitsOf(Type *Ty) {
    return getIntNTy(Ty->isPointerTy() ? 64 : Ty->getScalarSizeInBits());
  }
};
} // namespace

static std::optional<Operation> operationOf(StringRef Name) {
  if (Name.consume_front("llvm.nvvm.read.ptx.sreg."))
    return StringSwitch<std::optional<Operation>>(Name)
        .StartsWith("tid.", Operation::ThreadIndex)
        .StartsWith("ntid.", Operation::BlockSize)
        .StartsWith("ctaid.", Operation::BlockIndex)
        .StartsWith("nctaid.", Operation::GridSize)
        .Case("laneid", Operation::Lane)
        .Case("lanemask.lt", Operation::LanesBelow)
        .Case("warpid", Operation::Warp)
        .Case("warpsize", Operation::WarpSize)
        .Case("smid", Operation::Processor)
        .Case("nsmid", Operation::Processors)
        .Case("gridid", Operation::GridId)
        .StartsWith("clock", Operation::Clock)
        .StartsWith("globaltimer", Operation::Clock)
        .Case("dynamic_smem_size", Operation::DynamicSharedSize)
        .Default(std::nullopt);
  if (Name.consume_front("llvm.nvvm."))
    return StringSwitch<std::optional<Operation>>(Name)
        .Case("activemask", Operation::ActiveMask)
        .Case("isspacep.shared", Operation::IsShared)
        .Case("isspacep.local", Operation::IsLocal)
        .Case("isspacep.global", Operation::IsGlobal)
        .Case("barrier.cta.sync.aligned.all", Operation::Barrier)
        .Case("barrier.cta.sync.all", Operation::Barrier)
        .Case("barrier.cta.red.and.aligned.all", Operation::BarrierAnd)
        .Case("barrier.cta.red.or.aligned.all", Operation::BarrierOr)
        .Case("barrier.cta.red.popc.aligned.all", Operation::BarrierCount)
        .Case("barrier.cta.sync.count", Operation::NamedBarrier)
        .Case("barrier.cta.arrive.count", Operation::NamedArrival)
        .Case("cp.async.commit.group", Operation::Fence)
        .StartsWith("cp.async.wait.", Operation::Fence)
        .Case("barrier0.and", Operation::BarrierAnd)
        .Case("barrier0.or", Operation::BarrierOr)
        .Case("barrier0.popc", Operation::BarrierCount)
        .Case("bar.warp.sync", Operation::WarpBarrier)
        .Case("vote.all.sync", Operation::VoteAll)
        .Case("vote.any.sync", Operation::VoteAny)
        .Case("vote.ballot.sync", Operation::Ballot)
        .StartsWith("match.any.sync.", Operation::Match)
        .EndsWith("32p", std::nullopt)
        .StartsWith("shfl.sync.idx.", Operation::ShuffleIndex)
        .StartsWith("shfl.sync.up.", Operation::ShuffleUp)
        .StartsWith("shfl.sync.down.", Operation::ShuffleDown)
        .StartsWith("shfl.sync.bfly.", Operation::ShuffleButterfly)
        .StartsWith("membar.", Operation::Fence)
        .Case("nanosleep", Operation::Sleep)
        .Case("exit", Operation::Exit)
        .Default(std::nullopt);
  return StringSwitch<std::optional<Operation>>(Name)
      .Case("llvm.trap", Operation::Trap)
      .Case("llvm.debugtrap", Operation::Trap)
      .Case("vprintf", Operation::Print)
      .Case("__assertfail", Operation::AssertFail)
      .Default(std::nullopt);
}

static void replace(Instruction &I, Value *With) {
  if (!I.getType()->isVoidTy())
    I.replaceAllUsesWith(With);
  I.eraseFromParent();
}

static Error lowerCall(CallInst &Call) {
  MachineBuilder Builder(Call);
  if (auto *Asm = dyn_cast<InlineAsm>(Call.getCalledOperand())) {
    if (Asm->getAsmString() == "mov.u32 $0, %dynamic_smem_size;") {
      replace(Call,
              Builder.perform(Operation::DynamicSharedSize, Call.getType()));
      return Error::success();
    }
    if (Asm->getAsmString() == "exit;") {
      replace(Call, Builder.perform(Operation::Exit, Call.getType()));
      return Error::success();
    }
    // An empty statement only hides its operand from the optimiser.
    if (!Asm->getAsmString().empty() &&
        !Asm->getAsmString().starts_with("prefetch."))
      return createStringError("the executor cannot run the inline PTX '" +
                               Asm->getAsmString() + "'");
    replace(Call, Call.arg_empty() ? nullptr : Call.getArgOperand(0));
    return Error::success();
  }
  if (auto *Intrinsic = dyn_cast<MemIntrinsic>(&Call)) {
    Builder.resolve(Intrinsic->getRawDestUse(), Intrinsic->getDestAlign());
    if (auto *Copy = dyn_cast<MemTransferInst>(Intrinsic))
      Builder.resolve(Copy->getRawSourceUse(), Copy->getSourceAlign());
    return Error::success();
  }

  Call.setCallingConv(CallingConv::C);
  StringRef Name = Call.getCalledOperand()->getName();
  if (Name == "llvm.nvvm.mulhi.ui") {
    Value *Left = Builder.CreateZExt(Call.getOperand(0), Builder.getInt64Ty());
    Value *Right = Builder.CreateZExt(Call.getOperand(1), Left->getType());
    Call.replaceAllUsesWith(Builder.CreateTrunc(
        Builder.CreateLShr(Builder.CreateMul(Left, Right), 32),
        Call.getType()));
    Call.eraseFromParent();
    return Error::success();
  }
  // The copy lands at once.
  if (uint64_t Bytes = 0; Name.starts_with("llvm.nvvm.cp.async.ca.") &&
                          !Name.rsplit('.').second.getAsInteger(10, Bytes)) {
    CallInst *Copy =
        Builder.CreateMemCpy(Call.getOperand(0), Align(Bytes),
                             Call.getOperand(1), Align(Bytes), Bytes);
    Call.eraseFromParent();
    return lowerCall(*Copy);
  }
  std::optional<Operation> Op = operationOf(Name);
  if (!Op)
    return Name.starts_with("llvm.nvvm.")
               ? createStringError("the executor cannot run " + Name)
               : Error::success();
  SmallVector<Value *> Operands(Call.args());
  if (*Op <= Operation::GridSize)
    Operands = {Builder.getInt64(Name.back() - 'x')};
  // These are LLVM 21's reductions, which do not name their barrier.
  if (Name.contains("barrier0"))
    Operands.insert(Operands.begin(), Builder.getInt32(0));
  replace(Call, Builder.perform(*Op, Call.getType(), Operands));
  return Error::success();
}

/// The optimiser copies a larger promise from a neighbouring access, which
/// `recover` may have skipped for breaking it.
static Align neededAlignment(const Instruction &I) {
  uint64_t Bytes = I.getDataLayout().getTypeStoreSize(getLoadStoreType(&I));
  return std::min(getLoadStoreAlignment(&I), Align(llvm::bit_ceil(Bytes)));
}

static Error lower(Instruction &I) {
  MachineBuilder Builder(I);
  if (auto *Call = dyn_cast<CallInst>(&I))
    return lowerCall(*Call);
  if (auto *Load = dyn_cast<LoadInst>(&I)) {
    Builder.resolve(I.getOperandUse(0), neededAlignment(*Load));
  } else if (auto *Store = dyn_cast<StoreInst>(&I)) {
    Builder.resolve(I.getOperandUse(1), neededAlignment(*Store));
  } else if (auto *Update = dyn_cast<AtomicRMWInst>(&I)) {
    Builder.resolve(I.getOperandUse(0), Update->getAlign());
  } else if (auto *Exchange = dyn_cast<AtomicCmpXchgInst>(&I)) {
    Builder.resolve(I.getOperandUse(0), Exchange->getAlign());
  } else if (isa<PtrToIntInst, TruncInst>(I)) {
    // A local address is the same in each thread.
    auto *Number =
        dyn_cast<PtrToIntInst>(isa<TruncInst>(I) ? I.getOperand(0) : &I);
    if (Number && Number->getPointerAddressSpace() == ADDRESS_SPACE_LOCAL &&
        I.getType()->isIntegerTy(32))
      replace(I, Builder.perform(Operation::StackOffset, I.getType(),
                                 Number->getPointerOperand()));
  } else if (auto *Cast = dyn_cast<AddrSpaceCastInst>(&I)) {
    if (Cast->getSrcAddressSpace() == ADDRESS_SPACE_SHARED)
      replace(I, Builder.perform(Operation::SharedToGeneric, I.getType(),
                                 I.getOperand(0)));
    else if (Cast->getDestAddressSpace() == ADDRESS_SPACE_SHARED)
      replace(I, Builder.perform(Operation::GenericToShared, I.getType(),
                                 I.getOperand(0)));
  }
  return Error::success();
}

static Error lower(Function &F) {
  for (Instruction &I : make_early_inc_range(instructions(F)))
    if (Error E = lower(I))
      return E;
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> Backedges;
  FindFunctionBackedges(F, Backedges);
  for (auto [Latch, Header] : Backedges) {
    MachineBuilder Builder(const_cast<Instruction &>(Latch->back()));
    Builder.perform(Operation::LoopIteration, Builder.getVoidTy());
  }
  return Error::success();
}

static Error placeSharedArrays(Module &M) {
  unsigned NextBay = DynamicSharedBay + 1;
  for (GlobalVariable &G : make_early_inc_range(M.globals())) {
    if (G.getAddressSpace() != ADDRESS_SPACE_SHARED)
      continue;
    convertUsersOfConstantsToInstructions(&G);
    G.removeDeadConstantUsers();
    if (G.isDeclaration()) {
      for (Use &U : make_early_inc_range(G.uses())) {
        Function *F = cast<Instruction>(U.getUser())->getFunction();
        U = MachineBuilder(F->front().front())
                .perform(Operation::DynamicSharedOffset, G.getType());
      }
    } else {
      const DataLayout &DL = M.getDataLayout();
      uint64_t Bytes = DL.getTypeAllocSize(G.getValueType());
      if (NextBay == SharedBays || Bytes > BayBytes)
        return createStringError("no room for shared array " + G.getName());
      G.replaceAllUsesWith(pointerTo(
          sharedOffset(NextBay++, Bytes, G.getPointerAlignment(DL).value()),
          G.getType()));
    }
    G.eraseFromParent();
  }
  return Error::success();
}

static void placeGlobals(Module &M, Retargeted &Result) {
  const DataLayout &DL = M.getDataLayout();
  for (GlobalVariable &G : make_early_inc_range(M.globals())) {
    if (G.isDeclaration())
      continue;
    if (!G.hasName())
      G.setName("unnamed." + Twine(Result.Globals.size()));
    auto &Memory = Result.Globals[G.getName()];
    Memory = std::make_unique<Buffer>(DL.getTypeAllocSize(G.getValueType()),
                                      G.getPointerAlignment(DL).value());
    G.replaceAllUsesWith(pointerTo(Memory->address(), G.getType()));
    if (G.getInitializer()->isNullValue() ||
        isa<UndefValue>(G.getInitializer())) {
      G.eraseFromParent();
      continue;
    }
    G.setName(G.getName() + ImageSuffix);
    G.setLinkage(GlobalValue::ExternalLinkage);
    G.setVisibility(GlobalValue::DefaultVisibility);
  }
}

/// Returns the sizes of the kernel's parameters.
static std::vector<size_t> addEntry(Function &Kernel) {
  IRBuilder<> Builder(Kernel.getContext());
  Type *Ptr = Builder.getPtrTy();
  Function *Entry = Function::Create(
      FunctionType::get(Builder.getVoidTy(), Ptr, /*isVarArg=*/false),
      GlobalValue::ExternalLinkage, Kernel.getName() + EntrySuffix,
      Kernel.getParent());
  Builder.SetInsertPoint(BasicBlock::Create(Kernel.getContext(), "", Entry));

  std::vector<size_t> Sizes;
  SmallVector<Value *> Arguments;
  for (Argument &Parameter : Kernel.args()) {
    Value *Argument = Builder.CreateLoad(
        Ptr, Builder.CreateConstGEP1_64(Ptr, Entry->getArg(0),
                                        Parameter.getArgNo()));
    Type *Ty = Parameter.getParamByValType();
    if (!Ty) {
      Ty = Parameter.getType();
      Argument = Builder.CreateAlignedLoad(Ty, Argument, Align(1));
    }
    Arguments.push_back(Argument);
    Sizes.push_back(Kernel.getDataLayout().getTypeAllocSize(Ty));
  }
  Builder.CreateCall(&Kernel, Arguments)
      ->setAttributes(
          Kernel.getAttributes().removeFnAttributes(Kernel.getContext()));
  Builder.CreateRetVoid();
  return Sizes;
}

Expected<Retargeted> ptxguard::exec::retarget(Module &M) {
  for (GlobalVariable &G : make_early_inc_range(M.globals()))
    if (G.getName().starts_with("llvm."))
      G.eraseFromParent();
  for (GlobalObject &Object : M.global_objects())
    Object.setComdat(nullptr);

  Retargeted Result;
  if (Error E = placeSharedArrays(M))
    return E;
  placeGlobals(M, Result);
  for (Function *F : to_vector(make_pointer_range(M))) {
    if (F->isDeclaration())
      continue;
    if (Error E = lower(*F))
      return E;
    if (F->getCallingConv() == CallingConv::PTX_Kernel)
      Result.ParameterSizes[F->getName()] = addEntry(*F);
    F->setCallingConv(CallingConv::C);
    F->removeFnAttr("target-cpu");
    F->removeFnAttr("target-features");
  }
  StripDebugInfo(M);
  return Result;
}
