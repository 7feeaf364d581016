//===- Warpgroups.cpp - What ptxas asks of warp-specialised kernels -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "NVPTX/Warpgroups.h"
#include "NVPTX/InlinePTX.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;
using namespace ptxguard;

/// Whether \p I runs the PTX instruction that starts with \p Name.
static bool runs(const Instruction &I, StringRef Name) {
  if (const auto *Call = dyn_cast<IntrinsicInst>(&I))
    return Call->getCalledFunction()->getName().starts_with(
        ("llvm.nvvm." + Name).str());
  auto [Opcode, Modifier] = Name.split('.');
  for (const PTXStatement &S : inlinePTXOf(I))
    if (S.Opcode == Opcode && (Modifier.empty() || S.has(Modifier)))
      return true;
  return false;
}

bool ptxguard::hasWgmma(const Function &F) {
  return any_of(instructions(F),
                [](auto &I) { return runs(I, "wgmma.mma_async"); });
}

bool ptxguard::hasSetMaxNReg(const Function &F) {
  return any_of(instructions(F), [](auto &I) { return runs(I, "setmaxnreg"); });
}

void WgmmaStages::note(Function &F) {
  Instruction *Last = nullptr;
  for (Instruction &I : instructions(F)) {
    bool Multiplies = runs(I, "wgmma.mma_async");
    if (Multiplies && Last && Last->getParent() == I.getParent())
      Neighbours.emplace_back(Last, &I);
    if (Multiplies || runs(I, "wgmma.fence"))
      Last = &I;
  }
}

void WgmmaStages::mend() const {
  for (const auto &[Before, After] : Neighbours) {
    auto *Multiply = cast_or_null<Instruction>(After);
    if (!Before || !Multiply ||
        cast<Instruction>(Before)->getParent() == Multiply->getParent())
      continue;
    auto *Fence = InlineAsm::get(
        FunctionType::get(Type::getVoidTy(Multiply->getContext()), false),
        "wgmma.fence.sync.aligned;", "~{memory}", /*hasSideEffects=*/true);
    CallInst::Create(Fence, "", Multiply->getIterator())->setConvergent();
  }
}
