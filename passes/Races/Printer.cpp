//===- Printer.cpp - What the check for races would do --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Races/Printer.h"
#include "Races/Races.h"
#include "Support/SourcePlace.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::races;

static void printCheck(const ClassifiedAccess &Check) {
  static constexpr StringRef Roles[] = {"read", "write", "update", "poll"};
  errs() << (Check.Flags & ABI::RaceAccess::Volatile ? "volatile " : "")
         << (Check.Flags & ABI::RaceAccess::Async ? "asynchronous " : "")
         << Roles[unsigned(Check.Is)];
}

static void printEvent(const Event &E) {
  static constexpr StringRef Kinds[] = {"commit",      "wait",   "release",
                                        "before warp", "leave",  "barrier",
                                        "after warp",  "acquire"};
  errs() << Kinds[E.Kind];
  if (E.Kind == Event::Wait)
    errs() << " for all but " << cast<ConstantInt>(E.Operand)->getValue();
  if (E.Kind == Event::Release || E.Kind == Event::Acquire)
    errs() << (E.Through   ? " by address"
               : E.Operand ? " by number"
                           : " elsewhere");
  if (E.OnSuccess)
    errs() << " on success";
}

static void print(Function &Twin, const Plan &P) {
  errs() << "  granule: " << formatBytes(1U << P.Shadow.GranuleBits) << '\n';
  for (GlobalVariable *Variable : P.Variables)
    errs() << "  "
           << describeVariable(*Variable, Variable->isDeclaration()).phrase()
           << '\n';
  if (!P.InStep.empty())
    errs() << "  lanes are taken to be in step: " << P.InStep << '\n';
  ArrayRef<ClassifiedAccess> Checks = P.Checks;
  ArrayRef<Event> Events = P.Events;
  for (Instruction &I : instructions(Twin)) {
    auto EndLine = [&] {
      SourceLocation Place = toSourceLocation(userPlace(I.getDebugLoc()));
      errs() << (Place.Line ? " at " + Place.str() : "") << '\n';
    };
    while (!Checks.empty() && Checks.front().A.instruction() == &I) {
      errs() << "  ";
      printCheck(Checks.consume_front());
      EndLine();
    }
    while (!Events.empty() && Events.front().At == &I) {
      errs() << "  ";
      printEvent(Events.consume_front());
      EndLine();
    }
    if (is_contained(P.Unchecked, &I)) {
      errs() << "  unchecked " << I.getOpcodeName();
      EndLine();
    }
  }
}

void ptxguard::printRaces(Module &M, const Options &,
                          ModuleAnalysisManager &AM) {
  auto &FAM = AM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  std::unique_ptr<Module> Scratch = CloneModule(M);
  for (Function *Kernel : kernelsToCheck(*Scratch)) {
    errs() << "Races of '" << displayName(*Kernel) << "':\n";
    if (StringRef Obstacle = obstacleToTwin(*Kernel); !Obstacle.empty()) {
      errs() << "  not checked: " << Obstacle << '\n';
      continue;
    }
    Function &Twin = makeTwin(*Kernel, FAM);
    print(Twin, planChecks(Twin));
    FAM.clear(Twin, Twin.getName());
  }
}
