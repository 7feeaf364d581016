//===- Printer.cpp - print<ptxguard-unset> --------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Unset/Printer.h"
#include "Unset/Unset.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::unset;

void ptxguard::printUnset(Module &M, const Options &Opts,
                          ModuleAnalysisManager &) {
  raw_ostream &OS = errs();
  LocalNames Names;
  const Function *Last = nullptr;
  forEachVerdict(M, [&](const Verdict &Found, const FlatModule &Flat) {
    if (std::exchange(Last, Found.Copy) != Found.Copy)
      OS << "Arrays of '" << Found.Copy->getName() << "':\n";
    OS << "  " << describe(*Found.Array, Names, Opts.Language) << "\n    ";
    if (Found.Read)
      OS << "unset-read: " << (Found.IsUpdate ? "updated" : "read") << " at "
         << Flat.placeOf(*Found.Read) << '\n';
    else
      OS << "quiet: " << Found.Reason << '\n';
  });
}
