//===- DeviceLaunches.cpp - Launches from device code ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// clang starts a child kernel through the device runtime's first interface,
// which refuses cudaStreamTailLaunch and cudaStreamFireAndForget; the child
// then never runs. nvcc uses the second, whose buffer needs the shape of the
// launch first:
//
//   %b = GetParameterBuffer(64, N)        %a = alloca [N x i8]
//   store the arguments to %b             store the arguments to %a
//                                         %b = GetParameterBufferV2(@k, shape)
//                                         if (%b) memcpy(%b, %a, N)
//   LaunchDevice(@k, %b, shape, stream)           LaunchDeviceV2(%b, stream)
//
//===----------------------------------------------------------------------===//

#include "FrontEnd/FrontEnd.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace ptxguard;

namespace {
/// The arguments of cudaLaunchDevice.
enum { Kernel, Buffer, Grid, Block, SharedBytes, Stream, ArgumentCount };
} // namespace

/// The calls of the toolkit's inline function around the entry point \p Name.
static SmallVector<CallInst *> callsOfWrapper(Module &M, const Twine &Name) {
  SmallVector<CallInst *> Calls;
  if (Function *Entry = M.getFunction(Name.str()))
    for (User *Inner : Entry->users())
      if (auto *I = dyn_cast<Instruction>(Inner))
        for (User *Outer : I->getFunction()->users())
          if (auto *Call = dyn_cast<CallInst>(Outer);
              Call && Call->getCalledFunction() == I->getFunction() &&
              !is_contained(Calls, Call))
            Calls.push_back(Call);
  return Calls;
}

/// Calls \p Name with \p First and those arguments of \p Old that \p Kept
/// lists.
static CallInst *emitCall(IRBuilder<> &Builder, const Twine &Name, Type *Result,
                          Value *First, CallInst &Old,
                          ArrayRef<unsigned> Kept) {
  SmallVector<Value *> Arguments = {First};
  SmallVector<Type *> Types = {First->getType()};
  SmallVector<AttributeSet> Passing(1);
  for (unsigned Index : Kept) {
    Arguments.push_back(Old.getArgOperand(Index));
    Types.push_back(Arguments.back()->getType());
    Passing.push_back(Old.getParamAttributes(Index));
  }
  AttributeList Attributes =
      AttributeList::get(Old.getContext(), {}, {}, Passing);
  CallInst *Call = Builder.CreateCall(
      Old.getModule()->getOrInsertFunction(
          Name.str(), FunctionType::get(Result, Types, false), Attributes),
      Arguments);
  Call->setAttributes(Attributes);
  return Call;
}

static void upgrade(CallInst &Launch, CallInst &Request, uint64_t Bytes,
                    StringRef Suffix) {
  // Large enough for any parameter of a kernel.
  constexpr Align Alignment = Align::Constant<64>();
  IRBuilder<> Builder(&Launch.getFunction()->getEntryBlock().front());
  AllocaInst *Staged = Builder.CreateAlloca(
      ArrayType::get(Builder.getInt8Ty(), Bytes), nullptr, "arguments");
  Staged->setAlignment(Alignment);
  Request.replaceAllUsesWith(Staged);
  Request.eraseFromParent();

  // clang declares the kernel of another file as a plain function.
  if (auto *Child = dyn_cast<Function>(Launch.getArgOperand(Kernel)))
    Child->setCallingConv(CallingConv::PTX_Kernel);

  Builder.SetInsertPoint(&Launch);
  Value *Real = emitCall(Builder, "__cudaCDP2GetParameterBufferV2",
                         Staged->getType(), Launch.getArgOperand(Kernel),
                         Launch, {Grid, Block, SharedBytes});
  Builder.SetInsertPoint(SplitBlockAndInsertIfThen(
      Builder.CreateIsNotNull(Real), &Launch, /*Unreachable=*/false));
  Builder.CreateMemCpy(Real, Align(8), Staged, Alignment, Bytes);
  emitCall(Builder, "__cudaCDP2LaunchDeviceV2" + Suffix, Launch.getType(), Real,
           Launch, {Stream});
  Launch.eraseFromParent();
}

bool ptxguard::upgradeDeviceLaunches(Module &M) {
  bool Changed = false;
  for (StringRef Suffix : {"", "_ptsz"}) {
    SmallVector<CallInst *> Requests =
        callsOfWrapper(M, "__cudaCDP2GetParameterBuffer");
    for (CallInst *Launch :
         callsOfWrapper(M, "__cudaCDP2LaunchDevice" + Suffix)) {
      if (Launch->arg_size() != ArgumentCount || !Launch->use_empty())
        continue;
      auto *Found = find(Requests, Launch->getArgOperand(Buffer));
      if (Found == Requests.end() || (*Found)->arg_size() != 2)
        continue;
      if (auto *Bytes = dyn_cast<ConstantInt>((*Found)->getArgOperand(1))) {
        upgrade(*Launch, **Found, Bytes->getZExtValue(), Suffix);
        Requests.erase(Found);
        Changed = true;
      }
    }
  }
  return Changed;
}
