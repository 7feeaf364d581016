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

#if __cplusplus >= 201103L
// Since C++11, an integer exponent makes both arguments double. clang's keep a
// float, and multiply repeatedly. enable_if makes these win over them.
__PTXGUARD_INLINE __device__ double pow(double __x, int __n)
    __attribute__((enable_if(true, ""))) {
  return pow(__x, double(__n));
}
__PTXGUARD_INLINE __device__ double pow(float __x, int __n)
    __attribute__((enable_if(true, ""))) {
  return pow(double(__x), double(__n));
}
namespace std {
using ::pow;
}
#endif
