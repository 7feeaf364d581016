//===- nvcc_math_builtins.h - __builtin_exp and its kin -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// nvcc takes these for the functions of its math library. clang makes LLVM
// intrinsics or calls of libm, which the NVPTX back end cannot compile, or
// compiles to less precise code.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_MATH_BUILTINS_H
#define PTXGUARD_NVCC_MATH_BUILTINS_H

#pragma clang system_header

#ifdef __CUDA_ARCH__
#define __builtin_acos(x) ::acos(double(x))
#define __builtin_acosf(x) ::acosf(x)
#define __builtin_acosh(x) ::acosh(double(x))
#define __builtin_acoshf(x) ::acoshf(x)
#define __builtin_asin(x) ::asin(double(x))
#define __builtin_asinf(x) ::asinf(x)
#define __builtin_asinh(x) ::asinh(double(x))
#define __builtin_asinhf(x) ::asinhf(x)
#define __builtin_atan(x) ::atan(double(x))
#define __builtin_atanf(x) ::atanf(x)
#define __builtin_atan2(x, y) ::atan2(double(x), double(y))
#define __builtin_atan2f(x, y) ::atan2f(x, y)
#define __builtin_atanh(x) ::atanh(double(x))
#define __builtin_atanhf(x) ::atanhf(x)
#define __builtin_cbrt(x) ::cbrt(double(x))
#define __builtin_cbrtf(x) ::cbrtf(x)
#define __builtin_cos(x) ::cos(double(x))
#define __builtin_cosf(x) ::cosf(x)
#define __builtin_cosh(x) ::cosh(double(x))
#define __builtin_coshf(x) ::coshf(x)
#define __builtin_erf(x) ::erf(double(x))
#define __builtin_erff(x) ::erff(x)
#define __builtin_erfc(x) ::erfc(double(x))
#define __builtin_erfcf(x) ::erfcf(x)
#define __builtin_exp(x) ::exp(double(x))
#define __builtin_expf(x) ::expf(x)
#define __builtin_exp10(x) ::exp10(double(x))
#define __builtin_exp10f(x) ::exp10f(x)
#define __builtin_exp2(x) ::exp2(double(x))
#define __builtin_exp2f(x) ::exp2f(x)
#define __builtin_expm1(x) ::expm1(double(x))
#define __builtin_expm1f(x) ::expm1f(x)
#define __builtin_fdim(x, y) ::fdim(double(x), double(y))
#define __builtin_fdimf(x, y) ::fdimf(x, y)
#define __builtin_fmod(x, y) ::fmod(double(x), double(y))
#define __builtin_fmodf(x, y) ::fmodf(x, y)
#define __builtin_hypot(x, y) ::hypot(double(x), double(y))
#define __builtin_hypotf(x, y) ::hypotf(x, y)
#define __builtin_ilogb(x) ::ilogb(double(x))
#define __builtin_ilogbf(x) ::ilogbf(x)
#define __builtin_ldexp(x, y) ::ldexp(double(x), y)
#define __builtin_ldexpf(x, y) ::ldexpf(x, y)
#define __builtin_lgamma(x) ::lgamma(double(x))
#define __builtin_lgammaf(x) ::lgammaf(x)
#define __builtin_llrint(x) ::llrint(double(x))
#define __builtin_llrintf(x) ::llrintf(x)
#define __builtin_llround(x) ::llround(double(x))
#define __builtin_llroundf(x) ::llroundf(x)
#define __builtin_log(x) ::log(double(x))
#define __builtin_logf(x) ::logf(x)
#define __builtin_log10(x) ::log10(double(x))
#define __builtin_log10f(x) ::log10f(x)
#define __builtin_log1p(x) ::log1p(double(x))
#define __builtin_log1pf(x) ::log1pf(x)
#define __builtin_log2(x) ::log2(double(x))
#define __builtin_log2f(x) ::log2f(x)
#define __builtin_logb(x) ::logb(double(x))
#define __builtin_logbf(x) ::logbf(x)
#define __builtin_lrint(x) ::lrint(double(x))
#define __builtin_lrintf(x) ::lrintf(x)
#define __builtin_lround(x) ::lround(double(x))
#define __builtin_lroundf(x) ::lroundf(x)
#define __builtin_nextafter(x, y) ::nextafter(double(x), double(y))
#define __builtin_nextafterf(x, y) ::nextafterf(x, y)
#define __builtin_pow(x, y) ::pow(double(x), double(y))
#define __builtin_powf(x, y) ::powf(x, y)
#define __builtin_remainder(x, y) ::remainder(double(x), double(y))
#define __builtin_remainderf(x, y) ::remainderf(x, y)
#define __builtin_scalbn(x, y) ::scalbn(double(x), y)
#define __builtin_scalbnf(x, y) ::scalbnf(x, y)
#define __builtin_sin(x) ::sin(double(x))
#define __builtin_sinf(x) ::sinf(x)
#define __builtin_sinh(x) ::sinh(double(x))
#define __builtin_sinhf(x) ::sinhf(x)
#define __builtin_tan(x) ::tan(double(x))
#define __builtin_tanf(x) ::tanf(x)
#define __builtin_tanh(x) ::tanh(double(x))
#define __builtin_tanhf(x) ::tanhf(x)
#define __builtin_tgamma(x) ::tgamma(double(x))
#define __builtin_tgammaf(x) ::tgammaf(x)
#endif

#endif // PTXGUARD_NVCC_MATH_BUILTINS_H
