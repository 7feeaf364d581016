//===- __clang_cuda_cmath.h - Wraps clang's own ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#pragma clang system_header

#define powi __clang_powi
#define powif __clang_powif
#include_next <__clang_cuda_cmath.h>
#undef powi
#undef powif
