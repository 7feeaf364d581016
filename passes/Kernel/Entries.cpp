//===- Entries.cpp - The copies of a kernel that a launcher can start -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Kernel/Entries.h"
#include "Analysis/CallTree.h"
#include "NVPTX/Target.h"
#include "Support/Signature.h"
#include "ptxguard/abi/Manifest.h"
#include "llvm/IR/Constants.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;
using namespace ptxguard;

static StringRef originalName(const Function &Kernel) {
  StringRef Name = Kernel.getName();
  for (StringRef Suffix : {ABI::CheckedSuffix, ABI::NarrowSuffix,
                           ABI::ProvedSuffix, ABI::GraphSuffix})
    Name.consume_back(Suffix);
  return Name;
}

bool ptxguard::isUserKernel(const Function &F) {
  return isKernel(F) && F.hasName() && originalName(F) == F.getName();
}

Function &ptxguard::originalOf(Function &F) {
  Function *Original = F.getParent()->getFunction(originalName(F));
  return Original && isKernel(F) ? *Original : F;
}

Function &ptxguard::usersKernelOf(Function &F) {
  Function &Original = originalOf(F);
  StringRef Name = Original.getName();
  Function *Users = Name.consume_back(ABI::RacesSuffix)
                        ? F.getParent()->getFunction(Name)
                        : nullptr;
  return Users ? *Users : Original;
}

Function *ptxguard::findEntry(Function &Kernel, StringRef Suffix) {
  return Kernel.getParent()->getFunction((Kernel.getName() + Suffix).str());
}

void ptxguard::publish(GlobalObject &Symbol, const Function &Kernel,
                       StringRef Suffix) {
  Symbol.setName(Kernel.getName() + Suffix);
  Symbol.setComdat(nullptr);
  Symbol.setLinkage(Kernel.hasLocalLinkage() ? GlobalValue::InternalLinkage
                                             : GlobalValue::WeakODRLinkage);
  if (Symbol.hasLocalLinkage())
    appendToCompilerUsed(*Symbol.getParent(), &Symbol);
}

void ptxguard::withdraw(GlobalObject &Symbol) {
  if (!Symbol.use_empty())
    removeFromUsedLists(*Symbol.getParent(),
                        [&](Constant *C) { return C == &Symbol; });
  Symbol.removeDeadConstantUsers();
  Symbol.replaceAllUsesWith(PoisonValue::get(Symbol.getType()));
  Symbol.eraseFromParent();
}

bool ptxguard::leaveMark(Module &M, StringRef Name) {
  Type *Byte = Type::getInt8Ty(M.getContext());
  return !M.getNamedGlobal(Name) &&
         new GlobalVariable(
             M, Byte, /*isConstant=*/false, GlobalValue::WeakODRLinkage,
             Constant::getNullValue(Byte), Name, nullptr,
             GlobalValue::NotThreadLocal, NVPTXAS::ADDRESS_SPACE_GLOBAL);
}

bool ptxguard::canLimitCallees(Function &Entry) {
  CallTree Tree(&Entry);
  return !Tree.callsUnseenCode() &&
         all_of(drop_end(Tree.functions()), [](Function *F) {
           return F->hasLocalLinkage() && !F->hasAddressTaken();
         });
}

Function *ptxguard::addLaunchBounds(Function &Entry, unsigned NumSlots) {
  LLVMContext &C = Entry.getContext();
  SmallVector<Type *> Parameters(Entry.getFunctionType()->params());
  Parameters.push_back(PointerType::get(C, 0));
  Function *New = moveBodyToNewType(
      Entry, FunctionType::get(Entry.getReturnType(), Parameters, false));
  for (auto [Old, Same] : zip_first(Entry.args(), New->args()))
    Old.replaceAllUsesWith(&Same);
  Entry.replaceAllUsesWith(New);
  Entry.eraseFromParent();

  uint64_t Bytes =
      offsetof(ABI::LaunchBounds, Pointers) + NumSlots * sizeof(ABI::Bounds);
  Argument &Bounds = *New->getArg(New->arg_size() - 1);
  Bounds.setName("bounds");
  Bounds.addAttr(Attribute::getWithByValType(
      C, ArrayType::get(Type::getInt64Ty(C), Bytes / 8)));
  Bounds.addAttr(Attribute::getWithAlignment(C, Align(8)));
  return New;
}
