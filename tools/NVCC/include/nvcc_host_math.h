//===- nvcc_host_math.h - What clang has for device code only -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_HOST_MATH_H
#define PTXGUARD_NVCC_HOST_MATH_H

#pragma clang system_header

#include <type_traits>

#define __PTXGUARD_EXTREMUM(Name, Order)                                       \
  template <class __A, class __B, class __R = decltype(__A() + __B()),         \
            class =                                                            \
                typename std::enable_if<std::is_arithmetic<__R>::value>::type> \
  __PTXGUARD_INLINE __host__ __R Name(__A __a, __B __b) {                      \
    __R __x = __a, __y = __b;                                                  \
    return __x Order __y || __y != __y ? __x : __y;                            \
  }
__PTXGUARD_EXTREMUM(min, <)
__PTXGUARD_EXTREMUM(max, >)
#undef __PTXGUARD_EXTREMUM

#define __PTXGUARD_EXTREMA(Prefix, Type)                                       \
  template <class = void>                                                      \
  __PTXGUARD_INLINE __host__ Type Prefix##min(Type __a, Type __b) {            \
    return ::min(__a, __b);                                                    \
  }                                                                            \
  template <class = void>                                                      \
  __PTXGUARD_INLINE __host__ Type Prefix##max(Type __a, Type __b) {            \
    return ::max(__a, __b);                                                    \
  }
__PTXGUARD_EXTREMA(u, unsigned)
__PTXGUARD_EXTREMA(ll, long long)
__PTXGUARD_EXTREMA(ull, unsigned long long)
#undef __PTXGUARD_EXTREMA

// Without these, a float would go through the function for double.
#define __PTXGUARD_FLOAT(Name, Parameters, ...)                                \
  template <class __F, class = typename std::enable_if<                        \
                           std::is_same<__F, float>::value>::type>             \
  __PTXGUARD_INLINE __host__ auto Name Parameters->decltype(Name##f(           \
      __VA_ARGS__)) {                                                          \
    return Name##f(__VA_ARGS__);                                               \
  }
__PTXGUARD_FLOAT(erfinv, (__F __x), __x)
__PTXGUARD_FLOAT(exp10, (__F __x), __x)
__PTXGUARD_FLOAT(j0, (__F __x), __x)
__PTXGUARD_FLOAT(j1, (__F __x), __x)
__PTXGUARD_FLOAT(jn, (int __n, __F __x), __n, __x)
__PTXGUARD_FLOAT(y0, (__F __x), __x)
__PTXGUARD_FLOAT(y1, (__F __x), __x)
__PTXGUARD_FLOAT(yn, (int __n, __F __x), __n, __x)
__PTXGUARD_FLOAT(sincos, (float __x, __F *__s, __F *__c), __x, __s, __c)
#undef __PTXGUARD_FLOAT

#if CUDA_VERSION >= 12080
#define __PTXGUARD_SWAP(Bits, Type)                                            \
  __PTXGUARD_INLINE __host__ Type __nv_bswap##Bits(Type __x) {                 \
    return __builtin_bswap##Bits(__x);                                         \
  }
__PTXGUARD_SWAP(16, unsigned short)
__PTXGUARD_SWAP(32, unsigned)
__PTXGUARD_SWAP(64, unsigned long long)
#undef __PTXGUARD_SWAP
#endif

// clang has read the DPX functions, such as __vimax3_s32, without __host__.
// Reading them without __device__ adds the toolkit's own host versions.
#pragma push_macro("__CUDA_ARCH__")
#pragma push_macro("__CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__")
#pragma push_macro("__device__")
#undef __CUDA_ARCH__
#undef __CUDA_AND_AT_LEAST_SM_70__
#undef __CUDA_AND_AT_LEAST_SM_75__
#undef __DEVICE_FUNCTIONS_HPP__
#undef __device__
#define __device__
#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#include <crt/device_functions.hpp>
#pragma pop_macro("__device__")
#pragma pop_macro("__CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__")
#pragma pop_macro("__CUDA_ARCH__")

#endif // PTXGUARD_NVCC_HOST_MATH_H
