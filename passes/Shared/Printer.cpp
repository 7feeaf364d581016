//===- Printer.cpp - What becomes of static shared arrays -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Shared/Printer.h"
#include "Shared/SharedPlan.h"
#include "Support/SourcePlace.h"

using namespace llvm;

void ptxguard::printShared(Module &M, const Options &,
                           ModuleAnalysisManager &) {
  for (const SharedPlan &Plan : planSharedMemory(M)) {
    errs() << "Shared memory of '" << displayName(*Plan.Entries.front())
           << "': " << Plan.BytesBefore << " bytes\n";
    for (const SharedArray &A : Plan.Arrays) {
      errs() << "  '" << displayName(*A.Variable) << "': " << A.Bytes
             << " bytes, ";
      if (A.Offset && !Plan.IsStuck)
        errs() << "moves to offset " << *A.Offset << '\n';
      else
        errs() << "stays: "
               << (!A.Pin.empty() ? A.Pin
                   : Plan.IsStuck ? "moving it would not be enough"
                                  : "it fits")
               << '\n';
    }
  }
}
