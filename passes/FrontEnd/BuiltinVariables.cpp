//===- BuiltinVariables.cpp - threadIdx as a variable ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// To nvcc, threadIdx is a `const uint3`, which a program may copy, bind to a
// reference or deduce a type from. No header can have both that type and reads
// of a special register, so ptxguard-nvcc's headers declare a plain variable:
//
//   %y = load i32, ptr getelementptr (i8, ptr @__ptxguard_threadIdx, i64 4)
//
// becomes
//
//   %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
//
//===----------------------------------------------------------------------===//

#include "FrontEnd/FrontEnd.h"
#include "NVPTX/SpecialRegisters.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"

using namespace llvm;
using namespace ptxguard;

namespace {
struct Builtin {
  StringLiteral Name, Register;

  Value *read(IRBuilderBase &Builder, unsigned Field) const {
    return Builder.CreateIntrinsic(
        specialRegisterIntrinsic(Register + "." + Twine("xyz"[Field])), {});
  }
};
} // namespace

static constexpr Builtin Builtins[] = {{"threadIdx", "tid"},
                                       {"blockIdx", "ctaid"},
                                       {"blockDim", "ntid"},
                                       {"gridDim", "nctaid"}};

static constexpr unsigned Fields = 3, FieldBytes = 4;

/// Replaces the loads of whole fields through \p Pointer, which is \p Offset
/// bytes into the variable, and erases what that leaves unused.
static void readRegisters(Value &Pointer, int64_t Offset, const Builtin &B) {
  for (User *U : make_early_inc_range(Pointer.users())) {
    auto *I = dyn_cast<Instruction>(U);
    if (!I)
      continue;
    IRBuilder<> Builder(I);
    APInt Step(64, 0);
    auto *Field = dyn_cast<GetElementPtrInst>(I);
    if (isa<AddrSpaceCastInst>(I) ||
        (Field && Field->getAddressSpace() == 0 &&
         Field->accumulateConstantOffset(I->getDataLayout(), Step)))
      readRegisters(*I, Offset + Step.getSExtValue(), B);
    else if (isa<LoadInst>(I) && I->getType()->isIntegerTy(32) &&
             Offset % FieldBytes == 0 && uint64_t(Offset) / FieldBytes < Fields)
      I->replaceAllUsesWith(B.read(Builder, Offset / FieldBytes));
    else
      continue;
    if (I->use_empty())
      I->eraseFromParent();
  }
}

static Value *copyInto(Function &F, const Builtin &B) {
  IRBuilder<> Builder(&F.getEntryBlock(), F.getEntryBlock().begin());
  Type *Field = Builder.getInt32Ty();
  Value *Copy =
      Builder.CreateAlloca(ArrayType::get(Field, Fields), nullptr, B.Name);
  Builder.SetInsertPointPastAllocas(&F);
  for (unsigned Index : seq(Fields))
    Builder.CreateStore(B.read(Builder, Index),
                        Builder.CreateConstInBoundsGEP1_32(Field, Copy, Index));
  return Copy;
}

/// With -fgpu-rdc, clang lists the external variables that host code may name,
/// so that the linker brings in their definitions. This one has none.
static void dropFromKeptSymbols(GlobalVariable &Variable) {
  GlobalVariable *List =
      Variable.getParent()->getNamedGlobal("__clang_gpu_used_external");
  auto *Symbols =
      List ? dyn_cast<ConstantArray>(List->getInitializer()) : nullptr;
  if (!Symbols)
    return;
  SmallVector<Constant *> Kept;
  for (Value *Symbol : Symbols->operand_values())
    Kept.push_back(Symbol->stripPointerCasts() == &Variable
                       ? Constant::getNullValue(Symbol->getType())
                       : cast<Constant>(Symbol));
  List->setInitializer(ConstantArray::get(Symbols->getType(), Kept));
  Variable.removeDeadConstantUsers();
}

static void lower(GlobalVariable &Variable, const Builtin &B) {
  dropFromKeptSymbols(Variable);
  convertUsersOfConstantsToInstructions(&Variable);
  readRegisters(Variable, 0, B);

  // clang casts a variable to a generic pointer before any other use.
  DenseMap<Function *, Value *> Copies;
  for (User *U : make_early_inc_range(Variable.users())) {
    auto *Cast = dyn_cast<AddrSpaceCastInst>(U);
    if (!Cast)
      continue;
    Value *&Copy = Copies[Cast->getFunction()];
    if (!Copy)
      Copy = copyInto(*Cast->getFunction(), B);
    Cast->replaceAllUsesWith(Copy);
    Cast->eraseFromParent();
  }

  if (Variable.use_empty())
    Variable.eraseFromParent();
  else
    Variable.getContext().emitError(
        "an initialiser keeps the address of '" + B.Name +
        "', which is a register; copy it to a local variable first");
}

bool ptxguard::lowerBuiltinVariables(Module &M) {
  bool Changed = false;
  for (const Builtin &B : Builtins)
    if (GlobalVariable *Variable =
            M.getNamedGlobal(("__ptxguard_" + B.Name).str())) {
      lower(*Variable, B);
      Changed = true;
    }
  return Changed;
}
