//===- Registration.cpp - How an object registers its device code ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// nvcc's objects register it before they construct their variables, so that a
// constructor can launch a kernel. clang's do so afterwards.
//
// With -fgpu-rdc, the device link finds each object's device code by a name
// that must be unique in the program. clang hashes only the name of the source,
// so two objects of one source clash. The ID of the compilation tells them
// apart.
//
//   __fatbinwrap__nv_1f3a    __cudaRegisterLinkedBinary__nv_1f3a    "__nv_1f3a"
//
//===----------------------------------------------------------------------===//

#include "Dialect/Dialect.h"
#include "clang/Frontend/CompilerInstance.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"

using namespace llvm;
using namespace ptxguard;

namespace {
struct RegistrationPass : PassInfoMixin<RegistrationPass> {
  explicit RegistrationPass(std::string Name) : Name(std::move(Name)) {}
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &);
  static bool isRequired() { return true; }

  std::string Name;
};
} // namespace

static void registerFirst(Module &M) {
  GlobalVariable *List = M.getNamedGlobal("llvm.global_ctors");
  auto *Entries =
      List ? dyn_cast<ConstantArray>(List->getInitializer()) : nullptr;
  if (!Entries)
    return;
  SmallVector<Constant *> Ordered;
  for (Value *Operand : Entries->operands()) {
    auto *Entry = cast<Constant>(Operand);
    bool Registers = Entry->getOperand(1)->getName() == "__cuda_module_ctor";
    Ordered.insert(Registers ? Ordered.begin() : Ordered.end(), Entry);
  }
  List->setInitializer(ConstantArray::get(Entries->getType(), Ordered));
}

PreservedAnalyses RegistrationPass::run(Module &M, ModuleAnalysisManager &) {
  registerFirst(M);
  for (GlobalValue &Symbol : M.global_values())
    for (StringRef Prefix : {"__fatbinwrap", "__cudaRegisterLinkedBinary"})
      if (Symbol.getName().starts_with((Prefix + "__nv_").str()))
        Symbol.setName(Prefix + Name);
  for (GlobalVariable &Variable : M.globals())
    if (Variable.getSection() == "__nv_module_id")
      Variable.replaceInitializer(
          ConstantDataArray::getString(M.getContext(), Name));
  return PreservedAnalyses::none();
}

void dialect::registerAsNVCC(clang::CompilerInstance &CI) {
  std::string Name = "__nv_" + CI.getLangOpts().CUID;
  CI.getCodeGenOpts().PassBuilderCallbacks.emplace_back(
      [Name](PassBuilder &PB) {
        PB.registerPipelineStartEPCallback(
            [Name](ModulePassManager &MPM, OptimizationLevel) {
              MPM.addPass(RegistrationPass(Name));
            });
      });
}
