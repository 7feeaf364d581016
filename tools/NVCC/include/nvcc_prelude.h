//===- nvcc_prelude.h - What nvcc declares and clang does not -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Comes before every CUDA source that ptxguard's tools compile. Its functions
// are templates wherever they can be, so that an overload from clang, the
// toolkit or the program wins over them. They have no debug info, so a fault in
// one is reported at its caller.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_PRELUDE_H
#define PTXGUARD_NVCC_PRELUDE_H

#pragma clang system_header

#include "nvcc_language.h"

#include <assert.h>
#include <math.h>
#include <new>
#include <time.h>

#define __PTXGUARD_INLINE static inline __attribute__((always_inline, nodebug))

// clang refers to these from device code, and defines them nowhere.

extern "C" {
__device__ __attribute__((weak, nodebug)) void __cxa_pure_virtual() {
  __builtin_trap();
}
__device__ __attribute__((weak, nodebug)) void __cxa_deleted_virtual() {
  __builtin_trap();
}
}
__PTXGUARD_INLINE __device__ double nan(const char *__tag) {
  return __nv_nan((const signed char *)__tag);
}
__PTXGUARD_INLINE __device__ float nanf(const char *__tag) {
  return __nv_nanf((const signed char *)__tag);
}

#if __cplusplus >= 201103L
#include <type_traits>

// clang has min and max for device code only.

#define __PTXGUARD_HOST_EXTREMUM(Name, Order)                                  \
  template <class __A, class __B, class __R = decltype(__A() + __B()),         \
            class =                                                            \
                typename std::enable_if<std::is_arithmetic<__R>::value>::type> \
  __PTXGUARD_INLINE __host__ __R Name(__A __a, __B __b) {                      \
    __R __x = __a, __y = __b;                                                  \
    return __x Order __y || __y != __y ? __x : __y;                            \
  }
__PTXGUARD_HOST_EXTREMUM(min, <)
__PTXGUARD_HOST_EXTREMUM(max, >)
#undef __PTXGUARD_HOST_EXTREMUM

// Loads and stores with a cache hint. clang has only some.

namespace __ptxguard {
/// The registers that move a value of each size.
template <class __T> union __Bits {
  static_assert(sizeof(__T) <= 16 && alignof(__T) == sizeof(__T),
                "a cache hint needs a scalar or vector of up to 16 bytes");
  __T __value;
  unsigned short __h;
  unsigned __r;
  unsigned long long __l[2];
};
} // namespace __ptxguard

#define __PTXGUARD_LOAD(Name, Op)                                              \
  template <class __T> __PTXGUARD_INLINE __device__ __T Name(const __T *__p) { \
    __ptxguard::__Bits<__T> __b;                                               \
    if (sizeof(__T) == 1)                                                      \
      asm volatile(Op ".u8 %0, [%1];" : "=h"(__b.__h) : "l"(__p) : "memory");  \
    else if (sizeof(__T) == 2)                                                 \
      asm volatile(Op ".b16 %0, [%1];" : "=h"(__b.__h) : "l"(__p) : "memory"); \
    else if (sizeof(__T) == 4)                                                 \
      asm volatile(Op ".b32 %0, [%1];" : "=r"(__b.__r) : "l"(__p) : "memory"); \
    else if (sizeof(__T) == 8)                                                 \
      asm volatile(Op ".b64 %0, [%1];"                                         \
                   : "=l"(__b.__l[0])                                          \
                   : "l"(__p)                                                  \
                   : "memory");                                                \
    else                                                                       \
      asm volatile(Op ".v2.b64 {%0, %1}, [%2];"                                \
                   : "=l"(__b.__l[0]), "=l"(__b.__l[1])                        \
                   : "l"(__p)                                                  \
                   : "memory");                                                \
    return __b.__value;                                                        \
  }
__PTXGUARD_LOAD(__ldca, "ld.global.ca")
__PTXGUARD_LOAD(__ldcg, "ld.global.cg")
__PTXGUARD_LOAD(__ldcs, "ld.global.cs")
__PTXGUARD_LOAD(__ldcv, "ld.global.cv")
__PTXGUARD_LOAD(__ldlu, "ld.global.lu")
#undef __PTXGUARD_LOAD

#define __PTXGUARD_STORE(Name, Op)                                             \
  template <class __T>                                                         \
  __PTXGUARD_INLINE __device__ void Name(                                      \
      __T *__p, typename std::remove_cv<__T>::type __v) {                      \
    __ptxguard::__Bits<__T> __b = {__v};                                       \
    if (sizeof(__T) == 1)                                                      \
      asm volatile(Op ".u8 [%0], %1;" ::"l"(__p),                              \
                   "h"((unsigned short)*(unsigned char *)&__v)                 \
                   : "memory");                                                \
    else if (sizeof(__T) == 2)                                                 \
      asm volatile(Op ".b16 [%0], %1;" ::"l"(__p), "h"(__b.__h) : "memory");   \
    else if (sizeof(__T) == 4)                                                 \
      asm volatile(Op ".b32 [%0], %1;" ::"l"(__p), "r"(__b.__r) : "memory");   \
    else if (sizeof(__T) == 8)                                                 \
      asm volatile(Op ".b64 [%0], %1;" ::"l"(__p), "l"(__b.__l[0])             \
                   : "memory");                                                \
    else                                                                       \
      asm volatile(Op ".v2.b64 [%0], {%1, %2};" ::"l"(__p), "l"(__b.__l[0]),   \
                   "l"(__b.__l[1])                                             \
                   : "memory");                                                \
  }
__PTXGUARD_STORE(__stcg, "st.global.cg")
__PTXGUARD_STORE(__stcs, "st.global.cs")
__PTXGUARD_STORE(__stwb, "st.global.wb")
__PTXGUARD_STORE(__stwt, "st.global.wt")
#undef __PTXGUARD_STORE

// clang's own atomicAdd of a vector is deleted when its result is unused.
// enable_if makes these win over it. Either is atomic for each element only.

#define __PTXGUARD_VECTOR_ADD(Name)                                            \
  __PTXGUARD_INLINE __device__ float2 Name(float2 *__p, float2 __v)            \
      __attribute__((enable_if(true, ""))) {                                   \
    return {Name(&__p->x, __v.x), Name(&__p->y, __v.y)};                       \
  }                                                                            \
  __PTXGUARD_INLINE __device__ float4 Name(float4 *__p, float4 __v)            \
      __attribute__((enable_if(true, ""))) {                                   \
    return {Name(&__p->x, __v.x), Name(&__p->y, __v.y), Name(&__p->z, __v.z),  \
            Name(&__p->w, __v.w)};                                             \
  }
__PTXGUARD_VECTOR_ADD(atomicAdd)
__PTXGUARD_VECTOR_ADD(atomicAdd_block)
__PTXGUARD_VECTOR_ADD(atomicAdd_system)
#undef __PTXGUARD_VECTOR_ADD

#endif // __cplusplus >= 201103L

#undef __PTXGUARD_INLINE

#endif // PTXGUARD_NVCC_PRELUDE_H
