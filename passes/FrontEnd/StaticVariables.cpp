//===- StaticVariables.cpp - One name for each static variable ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "FrontEnd/StaticVariables.h"
#include "NVPTX/Target.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace ptxguard;

PreservedAnalyses JoinStaticVariablesPass::run(Module &M,
                                               ModuleAnalysisManager &) {
  if (!isDeviceModule(M))
    return PreservedAnalyses::all();
  SmallVector<GlobalVariable *> Strays;
  for (GlobalVariable &Defined : M.globals()) {
    auto [Name, Suffix] = Defined.getName().rsplit("__static__");
    GlobalVariable *Stray = M.getNamedGlobal(Name);
    if (Suffix.empty() || Defined.isDeclaration() || !Stray ||
        !Stray->isDeclaration() || Stray->getType() != Defined.getType())
      continue;
    Stray->replaceAllUsesWith(&Defined);
    Strays.push_back(Stray);
  }
  for (GlobalVariable *Stray : Strays)
    Stray->eraseFromParent();
  return Strays.empty() ? PreservedAnalyses::all() : PreservedAnalyses::none();
}
