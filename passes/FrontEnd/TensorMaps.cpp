//===- TensorMaps.cpp - Tensor maps that end up on the stack --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "FrontEnd/FrontEnd.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/Target.h"
#include "Support/Compat.h"
#include "Support/Diagnostics.h"
#include "Support/SourcePlace.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Operator.h"

using namespace llvm;
using namespace ptxguard;

static bool readsTensorMap(const CallBase &Call) {
  return any_of(ptxOperationsOf(Call), [](const PTXStatement &S) {
    return S.Opcode == "cp" && S.has("tensor");
  });
}

/// The back end copies a parameter to the stack when its address escapes.
static bool pointsIntoCopiedParameter(const Value *Operand) {
  if (const auto *Cast = dyn_cast<PtrToIntOperator>(Operand))
    Operand = Cast->getPointerOperand();
  const auto *Parameter = dyn_cast<Argument>(getUnderlyingObject(Operand));
  return Parameter && Parameter->hasByValAttr() &&
         !compat::isGridConstant(*Parameter);
}

void ptxguard::warnOfCopiedTensorMaps(Module &M, const Options &Opts,
                                      ModuleAnalysisManager &) {
  Diagnostics Report(M, Opts);
  for (Function &Kernel : make_filter_range(M, isKernel))
    for (Instruction &I : instructions(Kernel))
      if (auto *Call = dyn_cast<CallBase>(&I);
          Call && any_of(Call->args(), pointsIntoCopiedParameter) &&
          readsTensorMap(*Call)) {
        Report.warn(Warning::Unsupported, &Kernel,
                    userPlace(I.getDebugLoc().get()),
                    "this tensor map is a copy of a kernel's parameter on the "
                    "stack, which the copy engine cannot read; declare the "
                    "parameter 'const __grid_constant__'. If a library leaves "
                    "that out for clang, compile with ptxguard-nvcc");
        break;
      }
}
