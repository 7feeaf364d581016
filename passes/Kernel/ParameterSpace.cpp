//===- ParameterSpace.cpp - Whether a kernel's arguments fit --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Kernel/ParameterSpace.h"
#include "Analysis/PointerFlow.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/Target.h"
#include "ptxguard/abi/LargeArguments.h"
#include "llvm/IR/DataLayout.h"

using namespace llvm;
using namespace ptxguard;

/// The larger space needs sm_70 and PTX 8.1. A kernel that names no target is
/// taken to have it, so that one which could compile never changes.
static uint64_t parameterLimit(const Function &Kernel) {
  StringRef Features =
      Kernel.getFnAttribute("target-features").getValueAsString();
  // Where several versions of PTX are named, the highest holds.
  bool HasOldPTX = false, HasNewPTX = false;
  for (StringRef Feature : split(Features, ','))
    if (unsigned Version = 0;
        Feature.consume_front("+ptx") && !Feature.getAsInteger(10, Version))
      (Version < 81 ? HasOldPTX : HasNewPTX) = true;
  return isBeforeVolta(Kernel) || (HasOldPTX && !HasNewPTX)
             ? 4352
             : ABI::MaxParameterBytes;
}

static KernelParameter describe(Argument &Parameter) {
  const DataLayout &DL = Parameter.getParent()->getDataLayout();
  Type *T = Parameter.getType();
  MaybeAlign Given = Parameter.getParamStackAlign();
  if (Parameter.hasByValAttr()) {
    T = Parameter.getParamByValType();
    Given =
        std::max(Given.valueOrOne(), Parameter.getParamAlign().valueOrOne());
  }
  if (!T->isSized())
    return {&Parameter, 0, Align()};
  return {&Parameter, DL.getTypeAllocSize(T).getKnownMinValue(),
          std::max(Given.valueOrOne(), DL.getABITypeAlign(T))};
}

static bool canBecomePointer(const Argument &Parameter) {
  Type *T = Parameter.getType();
  return Parameter.hasByValAttr() ? T->getPointerAddressSpace() == 0
                                  : T->isAggregateType() || T->isVectorTy();
}

static uint64_t totalBytes(ArrayRef<KernelParameter> Parameters) {
  uint64_t End = 0;
  for (const KernelParameter &P : Parameters)
    End = SaturatingAdd(alignTo(End, P.Alignment), P.Bytes);
  return End;
}

ParameterPlan ptxguard::planParameters(Function &Kernel) {
  SmallVector<KernelParameter> Parameters(map_range(Kernel.args(), describe));
  ParameterPlan Plan{parameterLimit(Kernel), totalBytes(Parameters), {}};
  uint64_t PointerBytes = Kernel.getDataLayout().getPointerSize();
  auto Saving = [&](const KernelParameter &P) {
    return canBecomePointer(*P.Value) && P.Bytes > PointerBytes
               ? P.Bytes - PointerBytes
               : 0;
  };
  while (totalBytes(Parameters) > Plan.Limit) {
    KernelParameter &Largest = *max_element(
        Parameters, [&](auto &A, auto &B) { return Saving(A) < Saving(B); });
    if (!Saving(Largest)) {
      Plan.Large.clear();
      break;
    }
    Plan.Large.push_back(Largest);
    Largest = {Largest.Value, PointerBytes, Align(PointerBytes)};
  }
  return Plan;
}

static bool needsParameterSpace(const KernelParameter &P) {
  if (!P.Value->getType()->isPointerTy())
    return false;
  PointerFlow Flow = followPointer(*P.Value);
  return any_of(Flow.Pointers,
                [](const Value *Pointer) {
                  auto *T = dyn_cast<PointerType>(Pointer->getType());
                  return T &&
                         T->getAddressSpace() == NVPTXAS::ADDRESS_SPACE_PARAM;
                }) ||
         any_of(Flow.Escapes, [](const Use *U) {
           return inlinePTXText(*U->getUser()).contains(".param");
         });
}

StringRef ptxguard::obstacleToMoving(Function &Kernel,
                                     const ParameterPlan &Plan,
                                     const Options &Opts) {
  if (Plan.Large.empty())
    return "they are too many; gather them in a struct";
  if (!Opts.HostRuntime)
    return "that needs the host runtime, which is turned off";
  if (!directCalls(Kernel).empty())
    return "device code calls the kernel";
  if (any_of(Plan.Large, needsParameterSpace))
    return "the kernel converts an address in one to the parameter space";
  return "";
}
