//===- nvcc_variables.h - threadIdx and its kin, with nvcc's types --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// clang's have types of their own, which cannot be copied. These are plain
// variables, which LowerBuiltinVariablesPass turns into special registers.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_VARIABLES_H
#define PTXGUARD_NVCC_VARIABLES_H

#pragma clang system_header

#define threadIdx __clang_threadIdx
#define blockIdx __clang_blockIdx
#define blockDim __clang_blockDim
#define gridDim __clang_gridDim
#include <__clang_cuda_builtin_vars.h>
#undef threadIdx
#undef blockIdx
#undef blockDim
#undef gridDim

#define __PTXGUARD_VARIABLE(Type, Name)                                        \
  extern __attribute__((device)) const Type Name __asm__("__ptxguard_" #Name)
extern "C" {
__PTXGUARD_VARIABLE(uint3, threadIdx);
__PTXGUARD_VARIABLE(uint3, blockIdx);
__PTXGUARD_VARIABLE(dim3, blockDim);
__PTXGUARD_VARIABLE(dim3, gridDim);
}
#undef __PTXGUARD_VARIABLE

#endif // PTXGUARD_NVCC_VARIABLES_H
