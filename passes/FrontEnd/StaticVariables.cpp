//===- StaticVariables.cpp - One name for each static variable ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// With -fgpu-rdc, clang gives a `static __device__` or `static __constant__`
// variable a suffix once it has seen host code use it. Kernels that it compiled
// before that go on using the bare name, which nothing defines:
//
//   @_ZL5table = external addrspace(4) constant [4 x i32]
//   @_ZL5table__static__397b10f0c9587cc1 = addrspace(4) constant [4 x i32] ...
//
// nvcc builds such programs, so ptxguard-nvcc has to.
//
//===----------------------------------------------------------------------===//

#include "FrontEnd/FrontEnd.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace ptxguard;

bool ptxguard::joinStaticVariables(Module &M) {
  SmallVector<GlobalVariable *> Declarations;
  for (GlobalVariable &Defined : M.globals()) {
    auto [Name, Suffix] = Defined.getName().rsplit("__static__");
    GlobalVariable *Declared = M.getNamedGlobal(Name);
    if (Suffix.empty() || Defined.isDeclaration() || !Declared ||
        !Declared->isDeclaration() || Declared->getType() != Defined.getType())
      continue;
    Declared->replaceAllUsesWith(&Defined);
    Declarations.push_back(Declared);
  }
  for (GlobalVariable *Declared : Declarations)
    Declared->eraseFromParent();
  return !Declarations.empty();
}
