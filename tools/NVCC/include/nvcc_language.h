//===- nvcc_language.h - The attributes and macros of nvcc ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_LANGUAGE_H
#define PTXGUARD_NVCC_LANGUAGE_H

#pragma clang system_header

// clang would ignore the attribute, and give host and device a variable each.
#undef __managed__
#define __managed__                                                            \
  _Pragma("GCC error \"clang has no __managed__; use cudaMallocManaged\"")

#endif // PTXGUARD_NVCC_LANGUAGE_H
