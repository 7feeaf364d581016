//===- KernelAttributes.cpp - What nvcc's attributes say of a kernel ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "FrontEnd/KernelAttributes.h"
#include "NVPTX/InlinePTX.h"
#include "NVPTX/Target.h"
#include "Support/Diagnostics.h"
#include "Support/SourcePlace.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"

using namespace llvm;
using namespace ptxguard;

/// The arguments of an entry of llvm.global.annotations.
static SmallVector<std::string, 3> numbersOf(const Constant &Entry) {
  SmallVector<std::string, 3> Numbers;
  auto *List = dyn_cast_or_null<GlobalVariable>(Entry.getAggregateElement(4));
  if (!List || !List->hasInitializer())
    return Numbers;
  while (auto *Number = dyn_cast_or_null<ConstantInt>(
             List->getInitializer()->getAggregateElement(Numbers.size())))
    Numbers.push_back(toString(Number->getValue(), 10, /*Signed=*/false));
  return Numbers;
}

/// Returns false if \p Entry is some other annotation.
static bool apply(const Constant &Entry) {
  StringRef Text;
  if (Entry.getNumOperands() < 2 ||
      !getConstantStringInfo(Entry.getOperand(1), Text))
    return false;
  auto *Kernel = dyn_cast<Function>(Entry.getOperand(0)->stripPointerCasts());
  SmallVector<std::string, 3> Numbers = numbersOf(Entry);
  if (Kernel && Text == "ptxguard_maxnreg" && Numbers.size() == 1) {
    Kernel->addFnAttr("nvvm.maxnreg", Numbers.front());
    return true;
  }
  if (!Kernel || Text != "ptxguard_cluster_dims")
    return false;
  // The back end would leave the directive out.
  if (unsigned Number = smVersionOf(*Kernel); Number && Number < 90)
    Kernel->getContext().emitError(
        displayName(*Kernel) +
        " has __cluster_dims__, which needs sm_90 or later, not sm_" +
        Twine(Number));
  // Zeros leave the size to the launch.
  Numbers.resize(3, Numbers.empty() ? "0" : "1");
  Kernel->addFnAttr("nvvm.cluster_dim", join(Numbers, ","));
  return true;
}

PreservedAnalyses ApplyKernelAttributesPass::run(Module &M,
                                                 ModuleAnalysisManager &) {
  GlobalVariable *List = M.getNamedGlobal("llvm.global.annotations");
  auto *Entries = List && List->hasInitializer() && isDeviceModule(M)
                      ? dyn_cast<ConstantArray>(List->getInitializer())
                      : nullptr;
  if (!Entries)
    return PreservedAnalyses::all();
  SmallVector<Constant *> Others;
  for (Value *Entry : Entries->operands())
    if (!apply(*cast<Constant>(Entry)))
      Others.push_back(cast<Constant>(Entry));
  if (Others.size() == Entries->getNumOperands())
    return PreservedAnalyses::all();

  // An entry takes the address of its kernel.
  List->replaceInitializer(ConstantArray::get(
      ArrayType::get(Entries->getType()->getElementType(), Others.size()),
      Others));
  if (Others.empty())
    List->eraseFromParent();
  for (Function &F : M)
    F.removeDeadConstantUsers();
  return PreservedAnalyses::none();
}

static bool readsTensorMap(const CallBase &Call) {
  if (const Function *Callee = Call.getCalledFunction())
    return Callee->getName().starts_with("llvm.nvvm.cp.async.bulk.tensor");
  return any_of(inlinePTXOf(Call), [](const PTXStatement &Statement) {
    return Statement.Opcode == "cp" && Statement.has("tensor");
  });
}

/// The back end copies a parameter to the stack when its address escapes.
static bool pointsIntoCopiedParameter(const Value *Operand) {
  if (const auto *Cast = dyn_cast<PtrToIntOperator>(Operand))
    Operand = Cast->getPointerOperand();
  const auto *Parameter = dyn_cast<Argument>(getUnderlyingObject(Operand));
  return Parameter && Parameter->hasByValAttr() &&
         !Parameter->hasAttribute("nvvm.grid_constant");
}

PreservedAnalyses FindCopiedTensorMapsPass::run(Module &M,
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
  return PreservedAnalyses::all();
}
