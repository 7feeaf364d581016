//===- FloatModes.cpp - Precision of floating point -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Compiler/FloatModes.h"
#include "Compiler/CompileOptions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace ptxguard;

/// Answers libdevice's query \p Name, to which LLVM would answer 0.
static void answerReflection(Module &M, StringRef Name, bool Answer) {
  Function *Reflect = M.getFunction("__nvvm_reflect");
  if (!Reflect)
    return;
  for (User *U : make_early_inc_range(Reflect->users())) {
    auto *Call = dyn_cast<CallInst>(U);
    StringRef Query;
    if (Call && Call->arg_size() == 1 && Call->getType()->isIntegerTy() &&
        getConstantStringInfo(Call->getArgOperand(0), Query) && Query == Name) {
      Call->replaceAllUsesWith(ConstantInt::get(Call->getType(), Answer));
      Call->eraseFromParent();
    }
  }
}

static bool mayApproximate(Instruction &I, const CompileOptions &Opts) {
  if (!I.getType()->isFloatTy())
    return false;
  if (I.getOpcode() == Instruction::FDiv)
    return !Opts.PreciseDivision;
  return !Opts.PreciseSqrt && match(&I, m_Intrinsic<Intrinsic::sqrt>());
}

void ptxguard::answerPrecision(Module &M, bool OfDivision, bool OfSqrt) {
  answerReflection(M, "__CUDA_PREC_DIV", OfDivision);
  answerReflection(M, "__CUDA_PREC_SQRT", OfSqrt);
}

void ptxguard::applyFloatModes(Module &M, const CompileOptions &Opts) {
  answerPrecision(M, Opts.PreciseDivision, Opts.PreciseSqrt);
  if (Opts.FlushDenormals)
    M.setModuleFlag(Module::Override, "nvvm-reflect-ftz", 1);

  for (Function &F : M) {
    if (Opts.FlushDenormals && !F.isDeclaration())
      F.addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
    for (Instruction &I : instructions(F)) {
      // The optimiser makes the same change, and loses the flags in it.
      if (match(&I, m_Intrinsic<Intrinsic::nvvm_sqrt_f>()))
        cast<CallInst>(I).setCalledFunction(Intrinsic::getOrInsertDeclaration(
            &M, Intrinsic::sqrt, I.getType()));
      if (mayApproximate(I, Opts))
        I.setHasApproxFunc(true);
      // clang puts this flag on all arithmetic, and it overrules the target's
      // options.
      if (!Opts.FuseMultiplyAdd && isa<FPMathOperator>(I))
        I.setHasAllowContract(false);
    }
  }
}

/// LLVM approximates a division by div.approx, which gives 0 for a divisor
/// beyond 2^126. libNVVM keeps the whole range, with div.full. Both take a
/// reciprocal by rcp.approx.
void ptxguard::finishFloatModes(Module &M, const CompileOptions &Opts) {
  if (Opts.PreciseDivision)
    return;
  for (Function &F : M) {
    bool Flushes = F.getDenormalMode(APFloat::IEEEsingle()).Output ==
                   DenormalMode::PreserveSign;
    for (Instruction &I : make_early_inc_range(instructions(F))) {
      if (I.getOpcode() != Instruction::FDiv || !I.getType()->isFloatTy() ||
          !I.hasApproxFunc() || match(I.getOperand(0), m_FPOne()))
        continue;
      I.replaceAllUsesWith(IRBuilder<>(&I).CreateIntrinsic(
          Flushes ? Intrinsic::nvvm_div_full_ftz : Intrinsic::nvvm_div_full,
          {I.getOperand(0), I.getOperand(1)}));
      I.eraseFromParent();
    }
  }
}
