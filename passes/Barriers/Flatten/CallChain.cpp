//===- CallChain.cpp - Whose code an instruction is -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Barriers/Flatten/CallChain.h"
#include "NVPTX/Target.h"
#include "Support/SourcePlace.h"
#include "llvm/IR/DebugInfoMetadata.h"

using namespace llvm;
using namespace ptxguard;
using namespace ptxguard::barriers;

/// The outermost namespace, class or function in an Itanium-mangled name.
static StringRef outermostName(StringRef Name) {
  if (!Name.consume_front("_Z"))
    return Name;
  Name = Name.ltrim("ZNKVROL");
  if (Name.starts_with("St"))
    return "std";
  size_t Length = 0;
  return Name.consumeInteger(10, Length) ? "" : Name.take_front(Length);
}

bool barriers::isLibraryFunction(const Function &F) {
  return F.getName().starts_with("_Z") &&
         is_contained(
             {"cooperative_groups", "cub", "cuda", "nvcuda", "std", "thrust"},
             outermostName(F.getName()));
}

bool CallLevel::isLibrary() const {
  if (Loc && Loc->getInlinedAt())
    return isSystemFile(Loc->getFile());
  return isLibraryFunction(*Site->getFunction());
}

bool CallLevel::isUsers() const {
  if (isLibrary())
    return false;
  if (Loc)
    return Loc->getLine() && !isSystemFile(Loc->getFile());
  const Function &F = *Site->getFunction();
  return isKernel(F) || !outermostName(F.getName()).starts_with("__");
}
