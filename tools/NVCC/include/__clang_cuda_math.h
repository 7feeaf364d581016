//===- __clang_cuda_math.h - Wraps clang's own ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#pragma clang system_header

#if CUDA_VERSION >= 12080
extern "C" __device__ float __nv_fast_tanhf(float);
#endif

// --use_fast_math makes intrinsics of more functions than clang does.
#ifdef __CLANG_GPU_APPROX_TRANSCENDENTALS__
#define __nv_exp10f __nv_fast_exp10f
#define __nv_expf __nv_fast_expf
#define __nv_log10f __nv_fast_log10f
#define __nv_powf __nv_fast_powf
#define __nv_tanf __nv_fast_tanf
#if CUDA_VERSION >= 12080 && __CUDA_ARCH__ >= 750
#define __nv_tanhf __nv_fast_tanhf
#endif
#endif

// nvcc has no powi, so a program may have its own.
#define powi __clang_powi
#define powif __clang_powif
#define scalbln __clang_scalbln
#define scalblnf __clang_scalblnf
#include_next <__clang_cuda_math.h>
#undef powi
#undef powif
#undef scalbln
#undef scalblnf

#undef __nv_exp10f
#undef __nv_expf
#undef __nv_log10f
#undef __nv_powf
#undef __nv_tanf
#undef __nv_tanhf

// With an exponent beyond int, clang's make an infinity of zero and of NaN.
#define __PTXGUARD_SCALE(Name, Type, Narrow)                                   \
  __PTXGUARD_INLINE __device__ Type Name(Type __x, long __n) {                 \
    return Narrow(__x, __n > INT_MAX   ? INT_MAX                               \
                       : __n < INT_MIN ? INT_MIN                               \
                                       : __n);                                 \
  }
__PTXGUARD_SCALE(scalbln, double, scalbn)
__PTXGUARD_SCALE(scalblnf, float, scalbnf)
#undef __PTXGUARD_SCALE
