//===- Plan.h - The programs that do what nvcc would ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_PLAN_H
#define PTXGUARD_NVCC_PLAN_H

#include "NVCC/Invocation.h"
#include "NVCC/Step.h"
#include "Toolchain/Files.h"

namespace ptxguard::nvcc {

/// The steps that carry out \p Request, to be run in order.
llvm::Expected<std::vector<Step>>
plan(Invocation Request, const Installation &Tools, ScratchFolder &Scratch);

} // namespace ptxguard::nvcc

#endif // PTXGUARD_NVCC_PLAN_H
