//===- curand_mtgp32_kernel.h - Read only when the program asks -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// clang includes this into every source, with dim3 and uint3 as macros for the
// types of its own built-in variables. nvcc does not, so a toolkit may lack
// cuRAND, and a program may use its names, such as `temper`.
//
//===----------------------------------------------------------------------===//

#pragma clang system_header

#ifndef dim3
#include_next <curand_mtgp32_kernel.h>
#endif
