//===- nvcc_intrinsics.h - Device functions that clang lacks --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_INTRINSICS_H
#define PTXGUARD_NVCC_INTRINSICS_H

#pragma clang system_header

// The toolkit's headers call these, and leave them to the compiler.

#define __PTXGUARD_BUILTIN                                                     \
  extern "C" inline __device__ __attribute__((always_inline, nodebug))

__PTXGUARD_BUILTIN unsigned short __nv_bswap16_impl(unsigned short __x) {
  return __builtin_bswap16(__x);
}
__PTXGUARD_BUILTIN unsigned __nv_bswap32_impl(unsigned __x) {
  return __builtin_bswap32(__x);
}
__PTXGUARD_BUILTIN unsigned long long
__nv_bswap64_impl(unsigned long long __x) {
  return __builtin_bswap64(__x);
}

__PTXGUARD_BUILTIN unsigned __nv_isGridConstant_impl(const void *__p) {
  unsigned __is;
  __asm__("{ .reg .pred p; isspacep.param p, %1; selp.u32 %0, 1, 0, p; }"
          : "=r"(__is)
          : "l"(__p));
  return __is;
}
__PTXGUARD_BUILTIN size_t __nv_cvta_generic_to_param_impl(const void *__p) {
  size_t __offset;
  __asm__("cvta.to.param.u64 %0, %1;" : "=l"(__offset) : "l"(__p));
  return __offset;
}
__PTXGUARD_BUILTIN void *__nv_cvta_param_to_generic_impl(size_t __offset) {
  void *__p;
  __asm__("cvta.param.u64 %0, %1;" : "=l"(__p) : "l"(__offset));
  return __p;
}

#define __PTXGUARD_DOT(Name, Type, Instruction)                                \
  __PTXGUARD_BUILTIN Type Name(Type __a, Type __b, Type __sum) {               \
    __asm__(Instruction " %0, %1, %2, %3;"                                     \
            : "=r"(__sum)                                                      \
            : "r"(__a), "r"(__b), "r"(__sum));                                 \
    return __sum;                                                              \
  }
__PTXGUARD_DOT(__nv_idp4a_s_s_impl, int, "dp4a.s32.s32")
__PTXGUARD_DOT(__nv_idp4a_u_u_impl, unsigned, "dp4a.u32.u32")
__PTXGUARD_DOT(__nv_idp2a_lo_s_s_impl, int, "dp2a.lo.s32.s32")
__PTXGUARD_DOT(__nv_idp2a_lo_u_u_impl, unsigned, "dp2a.lo.u32.u32")
__PTXGUARD_DOT(__nv_idp2a_hi_s_s_impl, int, "dp2a.hi.s32.s32")
__PTXGUARD_DOT(__nv_idp2a_hi_u_u_impl, unsigned, "dp2a.hi.u32.u32")
#undef __PTXGUARD_DOT
#undef __PTXGUARD_BUILTIN

__PTXGUARD_INLINE __device__ double nan(const char *__tag) {
  return __nv_nan((const signed char *)__tag);
}
__PTXGUARD_INLINE __device__ float nanf(const char *__tag) {
  return __nv_nanf((const signed char *)__tag);
}
__PTXGUARD_INLINE __device__ int __signbit(double __x) {
  return __signbitd(__x);
}

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
// Without this, a negative sum would come back as unsigned.
__PTXGUARD_INLINE __device__ int __reduce_add_sync(unsigned __mask, int __x) {
  return __nvvm_redux_sync_add(__x, __mask);
}
#endif

#if CUDA_VERSION >= 12080
__PTXGUARD_INLINE __device__ float __tanhf(float __x) {
  return __nv_fast_tanhf(__x);
}
#endif

#if CUDA_VERSION >= 12080 && (!defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 1000)
#define __PTXGUARD_BITS(Pair) "l"(__builtin_bit_cast(unsigned long long, Pair))
#define __PTXGUARD_PAIRED(Name, Parameters, Op, Operands, ...)                 \
  __PTXGUARD_INLINE __device__ float2 Name Parameters {                        \
    unsigned long long __bits;                                                 \
    if (__nvvm_reflect("__CUDA_FTZ"))                                          \
      __asm__(Op ".ftz.f32x2 " Operands : "=l"(__bits) : __VA_ARGS__);         \
    else                                                                       \
      __asm__(Op ".f32x2 " Operands : "=l"(__bits) : __VA_ARGS__);             \
    return __builtin_bit_cast(float2, __bits);                                 \
  }
#define __PTXGUARD_ROUNDED(Suffix, Mode)                                       \
  __PTXGUARD_PAIRED(__fadd2_##Suffix, (float2 __x, float2 __y), "add" Mode,    \
                    "%0, %1, %2;", __PTXGUARD_BITS(__x), __PTXGUARD_BITS(__y)) \
  __PTXGUARD_PAIRED(__fmul2_##Suffix, (float2 __x, float2 __y), "mul" Mode,    \
                    "%0, %1, %2;", __PTXGUARD_BITS(__x), __PTXGUARD_BITS(__y)) \
  __PTXGUARD_PAIRED(__ffma2_##Suffix, (float2 __x, float2 __y, float2 __z),    \
                    "fma" Mode, "%0, %1, %2, %3;", __PTXGUARD_BITS(__x),       \
                    __PTXGUARD_BITS(__y), __PTXGUARD_BITS(__z))
__PTXGUARD_ROUNDED(rn, ".rn")
__PTXGUARD_ROUNDED(rz, ".rz")
__PTXGUARD_ROUNDED(rd, ".rm")
__PTXGUARD_ROUNDED(ru, ".rp")
#undef __PTXGUARD_ROUNDED
#undef __PTXGUARD_PAIRED
#undef __PTXGUARD_BITS
#endif

#if CUDA_VERSION >= 13050
__PTXGUARD_INLINE __device__ float __sin2pif(float __x) {
  __asm__("sin.approx.2pi.ftz.f32 %0, %0;" : "+f"(__x));
  return __x;
}
__PTXGUARD_INLINE __device__ float __cos2pif(float __x) {
  __asm__("cos.approx.2pi.ftz.f32 %0, %0;" : "+f"(__x));
  return __x;
}
__PTXGUARD_INLINE __device__ void __sincos2pif(float __x, float *__sin,
                                               float *__cos) {
  *__sin = __sin2pif(__x);
  *__cos = __cos2pif(__x);
}
#endif

#endif // PTXGUARD_NVCC_INTRINSICS_H
