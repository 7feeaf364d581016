//===- Reporters.cpp - Leaving the report of a failure alone --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A language's runtime tells the host of an exception through a pointer that it
// passes down from the kernel. Looking that pointer up would give every kernel
// that can throw the table of allocations and some thirty checks, all for a
// thread that has already failed.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Failures.h"
#include "Bounds/Preserve/Preserve.h"
#include "Bounds/Verdicts.h"
#include "Support/SourcePlace.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::bounds;

static constexpr StringLiteral ReporterAttribute = "ptxguard-reporter";

bool bounds::isReporter(const Function &F) {
  return F.hasFnAttribute(ReporterAttribute);
}

/// What the user indexes on the way to a throw keeps its check.
static bool belongsToReport(const Access &A, Origins &Sources) {
  if (Sources.rootsOf(A.address()).Kinds != 1 << Origin::Loaded)
    return false;
  const DILocation *Place = A.instruction()->getDebugLoc();
  bool IsInReporter = isReporter(*A.instruction()->getFunction());
  if (IsInReporter && Place && !usersLine(Place))
    return true;
  Value *Start = A.address();
  for (Derivation D; (D = Origins::derive(Start)).From; Start = D.From)
    if (D.Kind != Derivation::Cast &&
        !all_of(drop_begin(cast<User>(Start)->operands()), IsaPred<Constant>))
      return false;
  return Origins::derive(Start).Kind == Derivation::Root &&
         (IsInReporter || (Place && isSystemFile(Place->getFile())));
}

void bounds::exemptFailureReports(ArrayRef<Function *> Functions) {
  FailurePaths Failures{CallTree(Functions)};
  for (Function *F : Functions) {
    if (Failures.isReporter(*F))
      F->addFnAttr(ReporterAttribute);
    Origins Sources(*F);
    for (Instruction &I : instructions(F)) {
      if (!I.mayReadOrWriteMemory() || !Failures.contains(I))
        continue;
      InstructionAccesses Accesses = accessesToCheck(I);
      if (!Accesses.Known.empty() && all_of(Accesses.Known, [&](Access &A) {
            return belongsToReport(A, Sources);
          }))
        I.setNoSanitizeMetadata();
    }
  }
}
