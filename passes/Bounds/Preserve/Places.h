//===- Places.h - Lines that outlast the optimiser ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An access loses its line when it is hoisted out of a loop or merged with
// another. Two kinds of metadata make up for that, and both are removed again.
//
// An alias scope named after the line follows the access through every such
// change, and says nothing about aliasing, since no !noalias names it. A memory
// model annotation keeps SimplifyCFG from merging accesses of different lines.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BOUNDS_PRESERVE_PLACES_H
#define PTXGUARD_BOUNDS_PRESERVE_PLACES_H

#include "ptxguard/Diagnostic.h"
#include "llvm/IR/Instructions.h"

namespace ptxguard::bounds {

void pinPlaces(llvm::Function &F);
void unpinPlaces(llvm::Function &F);

/// The user's places that \p I stands for: none without line tables, and more
/// than one if accesses were merged.
llvm::SmallVector<SourceLocation, 1> placesOf(const llvm::Instruction &I);

} // namespace ptxguard::bounds

#endif // PTXGUARD_BOUNDS_PRESERVE_PLACES_H
