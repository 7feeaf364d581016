//===- nvcc_atomics.h - Atomic functions that clang lacks -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_ATOMICS_H
#define PTXGUARD_NVCC_ATOMICS_H

#pragma clang system_header

#include "nvcc_ordered_access.h"

#include <type_traits>

namespace __ptxguard {

template <size_t __Size> struct __Sized {
  static_assert(!__Size, "an atomic object has 1, 2, 4, 8 or 16 bytes");
};
#define __PTXGUARD_SIZED(Type)                                                 \
  template <> struct __Sized<sizeof(Type)> {                                   \
    using __Signed = signed Type;                                              \
    using __Unsigned = unsigned Type;                                          \
  }
__PTXGUARD_SIZED(char);
__PTXGUARD_SIZED(short);
__PTXGUARD_SIZED(int);
__PTXGUARD_SIZED(long long);
__PTXGUARD_SIZED(__int128);
#undef __PTXGUARD_SIZED

/// The type of an operand. It is not deduced, so an argument converts to it.
template <class __T> using __Value = typename std::remove_cv<__T>::type;
/// The integer that holds the bits of a __T.
template <class __T> using __Word = typename __Sized<sizeof(__T)>::__Unsigned;
/// The type in which a __T is added.
template <class __T>
using __Addend = typename std::conditional<std::is_floating_point<__T>::value,
                                           __Value<__T>, __Word<__T>>::type;
/// The type in which a __T is compared.
template <class __T>
using __Ordered =
    typename std::conditional<(__T(-1) < __T(0)),
                              typename __Sized<sizeof(__T)>::__Signed,
                              __Word<__T>>::type;

template <class __T>
__PTXGUARD_INLINE __device__ __Word<__T> __read(const volatile __T *__p) {
  __Word<__T> __bits;
  __builtin_memcpy(&__bits, (const void *)__p, sizeof __bits);
  return __bits;
}
template <class __T>
__PTXGUARD_INLINE __device__ void __write(volatile __T *__p,
                                          __Word<__T> __bits) {
  __builtin_memcpy((void *)__p, &__bits, sizeof __bits);
}

/// Every change of an object that has no instruction of its own comes here.
template <class __W>
__PTXGUARD_INLINE __device__ __W __cas(volatile void *__p, __W __expected,
                                       __W __v, int __order, int __scope) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
  static_assert(sizeof(__W) < 16, "changing 16 bytes atomically needs sm_90");
#endif
  return __atom_cas(__p, __expected, __v, __order, __scope);
}

// An instruction whose type is exact wins over these.
#define __PTXGUARD_RETRY(Op, Result)                                           \
  template <class __W>                                                         \
  __PTXGUARD_INLINE __device__ __W __atom_##Op(volatile void *__p, __W __v,    \
                                               int __order, int __scope) {     \
    __Word<__W> __seen, __expected;                                            \
    __load(__p, __seen, __NV_ATOMIC_RELAXED, __scope);                         \
    do {                                                                       \
      __W __old = __expected = __seen;                                         \
      __seen = __cas<__Word<__W>>(__p, __old, Result, __order, __scope);       \
    } while (__seen != __expected);                                            \
    return __seen;                                                             \
  }
__PTXGUARD_RETRY(add, __old + __v)
__PTXGUARD_RETRY(and, __old &__v)
__PTXGUARD_RETRY(or, __old | __v)
__PTXGUARD_RETRY(xor, __old ^ __v)
__PTXGUARD_RETRY(min, __v < __old ? __v : __old)
__PTXGUARD_RETRY(max, __v > __old ? __v : __old)
__PTXGUARD_RETRY(exch, __v)
#undef __PTXGUARD_RETRY

/// One instruction serves both outcomes of a compare-and-swap.
__PTXGUARD_INLINE __device__ int __stronger(int __success, int __failure) {
  if (__success == __NV_ATOMIC_RELEASE && __failure != __NV_ATOMIC_RELAXED &&
      __failure != __NV_ATOMIC_SEQ_CST)
    return __NV_ATOMIC_ACQ_REL;
  return __success > __failure ? __success : __failure;
}

template <class __T>
using __IfWide =
    typename std::enable_if<sizeof(__T) == 16 && alignof(__T) >= 16 &&
                                __is_trivially_copyable(__T),
                            __T>::type;

} // namespace __ptxguard

// As in hardware, the sum of a vector is atomic for each element only.
#define __PTXGUARD_VECTOR(Add)                                                 \
  template <class = void>                                                      \
  __PTXGUARD_INLINE __device__ float2 Add(float2 *__p, float2 __v) {           \
    return {Add(&__p->x, __v.x), Add(&__p->y, __v.y)};                         \
  }                                                                            \
  template <class = void>                                                      \
  __PTXGUARD_INLINE __device__ float4 Add(float4 *__p, float4 __v) {           \
    return {Add(&__p->x, __v.x), Add(&__p->y, __v.y), Add(&__p->z, __v.z),     \
            Add(&__p->w, __v.w)};                                              \
  }
__PTXGUARD_VECTOR(atomicAdd)
__PTXGUARD_VECTOR(atomicAdd_block)
__PTXGUARD_VECTOR(atomicAdd_system)
#undef __PTXGUARD_VECTOR

#if !defined(__NV_DISABLE_128_ATOMICS) &&                                      \
    (!defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900)
#define __PTXGUARD_WIDE(Suffix, Scope)                                         \
  template <class __T>                                                         \
  __PTXGUARD_INLINE __device__ __ptxguard::__IfWide<__T> atomicCAS##Suffix(    \
      __T *__p, __T __expected, __T __v) {                                     \
    using namespace __ptxguard;                                                \
    return __builtin_bit_cast(                                                 \
        __T, __cas(__p, __builtin_bit_cast(__Word<__T>, __expected),           \
                   __builtin_bit_cast(__Word<__T>, __v), __NV_ATOMIC_RELAXED,  \
                   Scope));                                                    \
  }                                                                            \
  template <class __T>                                                         \
  __PTXGUARD_INLINE __device__ __ptxguard::__IfWide<__T> atomicExch##Suffix(   \
      __T *__p, __T __v) {                                                     \
    using namespace __ptxguard;                                                \
    return __builtin_bit_cast(                                                 \
        __T, __atom_exch(__p, __builtin_bit_cast(__Word<__T>, __v),            \
                         __NV_ATOMIC_RELAXED, Scope));                         \
  }
__PTXGUARD_WIDE(, __NV_THREAD_SCOPE_DEVICE)
__PTXGUARD_WIDE(_block, __NV_THREAD_SCOPE_BLOCK)
__PTXGUARD_WIDE(_system, __NV_THREAD_SCOPE_SYSTEM)
#undef __PTXGUARD_WIDE
#endif

#if CUDA_VERSION >= 12080
#define __CUDACC_DEVICE_ATOMIC_BUILTINS__ 1

#define __PTXGUARD_GENERIC template <class __T> __PTXGUARD_INLINE __device__
#define __PTXGUARD_VALUE __ptxguard::__Value<__T>
#define __PTXGUARD_SCOPE int __scope = __NV_THREAD_SCOPE_SYSTEM

__PTXGUARD_INLINE __device__ void __nv_atomic_thread_fence(int __order,
                                                           __PTXGUARD_SCOPE) {
  __ptxguard::__fence(__order, __scope);
}

__PTXGUARD_GENERIC void __nv_atomic_load(__T *__p, __PTXGUARD_VALUE *__result,
                                         int __order, __PTXGUARD_SCOPE) {
  __ptxguard::__Word<__T> __bits;
  __ptxguard::__load(__p, __bits, __order, __scope);
  __ptxguard::__write(__result, __bits);
}
__PTXGUARD_GENERIC __PTXGUARD_VALUE __nv_atomic_load_n(__T *__p, int __order,
                                                       __PTXGUARD_SCOPE) {
  __PTXGUARD_VALUE __result;
  __nv_atomic_load(__p, &__result, __order, __scope);
  return __result;
}

__PTXGUARD_GENERIC void __nv_atomic_store(__T *__p, const __PTXGUARD_VALUE *__v,
                                          int __order, __PTXGUARD_SCOPE) {
  __ptxguard::__store(__p, __ptxguard::__read(__v), __order, __scope);
}
__PTXGUARD_GENERIC void __nv_atomic_store_n(__T *__p, __PTXGUARD_VALUE __v,
                                            int __order, __PTXGUARD_SCOPE) {
  __nv_atomic_store(__p, &__v, __order, __scope);
}

__PTXGUARD_GENERIC void __nv_atomic_exchange(__T *__p,
                                             const __PTXGUARD_VALUE *__v,
                                             __PTXGUARD_VALUE *__result,
                                             int __order, __PTXGUARD_SCOPE) {
  using namespace __ptxguard;
  __write(__result, __atom_exch(__p, __read(__v), __order, __scope));
}
__PTXGUARD_GENERIC __PTXGUARD_VALUE __nv_atomic_exchange_n(__T *__p,
                                                           __PTXGUARD_VALUE __v,
                                                           int __order,
                                                           __PTXGUARD_SCOPE) {
  __nv_atomic_exchange(__p, &__v, &__v, __order, __scope);
  return __v;
}

__PTXGUARD_GENERIC bool
__nv_atomic_compare_exchange(__T *__p, __PTXGUARD_VALUE *__expected,
                             const __PTXGUARD_VALUE *__v, bool /*weak*/,
                             int __success, int __failure, __PTXGUARD_SCOPE) {
  using namespace __ptxguard;
  __Word<__T> __wanted = __read(__expected);
  __Word<__T> __seen = __cas(__p, __wanted, __read(__v),
                             __stronger(__success, __failure), __scope);
  if (__seen != __wanted)
    __write(__expected, __seen);
  return __seen == __wanted;
}
__PTXGUARD_GENERIC bool
__nv_atomic_compare_exchange_n(__T *__p, __PTXGUARD_VALUE *__expected,
                               __PTXGUARD_VALUE __v, bool __weak, int __success,
                               int __failure, __PTXGUARD_SCOPE) {
  return __nv_atomic_compare_exchange(__p, __expected, &__v, __weak, __success,
                                      __failure, __scope);
}

#define __PTXGUARD_FETCH(Name, Op, Operand, Sign, TakesFloat)                  \
  __PTXGUARD_GENERIC __PTXGUARD_VALUE __nv_atomic_fetch_##Name(                \
      __T *__p, __PTXGUARD_VALUE __v, int __order, __PTXGUARD_SCOPE) {         \
    static_assert(TakesFloat || !std::is_floating_point<__T>::value,           \
                  "an atomic " #Name " needs an integer");                     \
    using __Operand = __ptxguard::Operand<__T>;                                \
    return __PTXGUARD_VALUE(__ptxguard::__atom_##Op(                           \
        __p, __Operand(Sign __Operand(__v)), __order, __scope));               \
  }                                                                            \
  __PTXGUARD_GENERIC void __nv_atomic_##Name(__T *__p, __PTXGUARD_VALUE __v,   \
                                             int __order, __PTXGUARD_SCOPE) {  \
    __nv_atomic_fetch_##Name(__p, __v, __order, __scope);                      \
  }
__PTXGUARD_FETCH(add, add, __Addend, +, true)
__PTXGUARD_FETCH(sub, add, __Addend, 0 -, true)
__PTXGUARD_FETCH(and, and, __Word, +, false)
__PTXGUARD_FETCH(or, or, __Word, +, false)
__PTXGUARD_FETCH(xor, xor, __Word, +, false)
__PTXGUARD_FETCH(min, min, __Ordered, +, false)
__PTXGUARD_FETCH(max, max, __Ordered, +, false)
#undef __PTXGUARD_FETCH

#undef __PTXGUARD_SCOPE
#undef __PTXGUARD_VALUE
#undef __PTXGUARD_GENERIC
#endif // CUDA_VERSION >= 12080

#endif // PTXGUARD_NVCC_ATOMICS_H
