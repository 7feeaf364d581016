//===- Printer.cpp - The recursion that the pass sees ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Stack/Printer.h"
#include "Stack/Recursion.h"
#include "Support/SourcePlace.h"

using namespace llvm;

void ptxguard::printStack(Module &M, const Options &Opts,
                          ModuleAnalysisManager &) {
  Recursion Found = findRecursion(M, Opts.Relocatable);
  for (const Recursion::Cycle &Each : Found.Cycles) {
    errs() << "Cycle of";
    for (Function *F : Each.Members)
      errs() << " '" << displayName(*F) << "'";
    errs() << ": keeps " << Each.Margin << " bytes free, and "
           << (Each.HasDepth ? "counts" : "cannot count") << " its depth\n";
  }
  for (const Recursion::Kernel &K : Found.Kernels)
    errs() << "Kernel '" << displayName(*K.Entry) << "' may recurse"
           << (K.IsElsewhere ? " in another file" : "") << '\n';
}
