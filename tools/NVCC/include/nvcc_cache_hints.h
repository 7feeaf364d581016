//===- nvcc_cache_hints.h - __ldcs, __stwt and their kin ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// These are the toolkit's own. The rest of its header is moved aside, as the
// optimiser sees through clang's __ldg.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_CACHE_HINTS_H
#define PTXGUARD_NVCC_CACHE_HINTS_H

#pragma clang system_header

#define __ldg __toolkit_ldg
#define __funnelshift_l __toolkit_funnelshift_l
#define __funnelshift_lc __toolkit_funnelshift_lc
#define __funnelshift_r __toolkit_funnelshift_r
#define __funnelshift_rc __toolkit_funnelshift_rc
#undef __SM_32_INTRINSICS_HPP__
#pragma clang attribute push(__attribute__((always_inline)),                   \
                             apply_to = function)
#include <sm_32_intrinsics.hpp>
#pragma clang attribute pop
#undef __ldg
#undef __funnelshift_l
#undef __funnelshift_lc
#undef __funnelshift_r
#undef __funnelshift_rc

#if __cplusplus >= 201103L
// Any other type moves as the toolkit's type of the same size. `volatile` lets
// a template of the program's own win.
namespace __ptxguard {
template <int __Size> struct __OfSize;
template <> struct __OfSize<1> {
  using __type = unsigned char;
};
template <> struct __OfSize<2> {
  using __type = unsigned short;
};
template <> struct __OfSize<4> {
  using __type = unsigned;
};
template <> struct __OfSize<8> {
  using __type = unsigned long long;
};
template <> struct __OfSize<16> {
  using __type = uint4;
};
template <class __T> struct __Bits : __OfSize<sizeof(__T)> {
  static_assert(alignof(__T) == sizeof(__T),
                "a cache hint needs a type that is aligned to its size");
};
} // namespace __ptxguard

#define __PTXGUARD_LOAD(Name)                                                  \
  template <class __T>                                                         \
  __PTXGUARD_INLINE __device__ __T Name(const volatile __T *__p) {             \
    using __W = typename __ptxguard::__Bits<__T>::__type;                      \
    return __builtin_bit_cast(__T, Name((const __W *)__p));                    \
  }
#define __PTXGUARD_STORE(Name)                                                 \
  template <class __T>                                                         \
  __PTXGUARD_INLINE __device__ void Name(volatile __T *__p,                    \
                                         __remove_cv(__T) __v) {               \
    using __W = typename __ptxguard::__Bits<__T>::__type;                      \
    Name((__W *)__p, __builtin_bit_cast(__W, __v));                            \
  }
__PTXGUARD_LOAD(__ldca)
__PTXGUARD_LOAD(__ldcg)
__PTXGUARD_LOAD(__ldcs)
__PTXGUARD_LOAD(__ldcv)
__PTXGUARD_LOAD(__ldlu)
__PTXGUARD_STORE(__stcg)
__PTXGUARD_STORE(__stcs)
__PTXGUARD_STORE(__stwb)
__PTXGUARD_STORE(__stwt)
#undef __PTXGUARD_LOAD
#undef __PTXGUARD_STORE
#endif

#endif // PTXGUARD_NVCC_CACHE_HINTS_H
