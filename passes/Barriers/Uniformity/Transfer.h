//===- Transfer.h - How one instruction's result varies -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_BARRIERS_UNIFORMITY_TRANSFER_H
#define PTXGUARD_BARRIERS_UNIFORMITY_TRANSFER_H

#include "Barriers/Uniformity/BlockShape.h"
#include "Barriers/Uniformity/IndexForm.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Analysis/LoopInfo.h"

namespace ptxguard::barriers {

using FormLookup = llvm::function_ref<IndexForm(const llvm::Value *)>;

/// The form of \p I, which is not a phi, given those of its operands. A load
/// varies as its address does: without a data race, threads that read one
/// address between the same barriers see one value.
IndexForm transfer(llvm::Instruction &I, FormLookup FormOf,
                   const BlockShape &Shape);

/// What an operation over a whole warp makes uniform.
Variation withinWarp(const BlockShape &Shape);

/// The instructions that combine a value with its partner's in a butterfly of
/// `shfl.bfly`, which is how a warp gives all its lanes one total.
llvm::DenseSet<const llvm::Instruction *>
findButterflySteps(llvm::Function &F, const llvm::LoopInfo &Loops);

} // namespace ptxguard::barriers

#endif // PTXGUARD_BARRIERS_UNIFORMITY_TRANSFER_H
