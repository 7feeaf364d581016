//===- __clang_cuda_device_functions.h - Wraps clang's own ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#pragma clang system_header

#define clock __clang_clock
#define __iAtomicCAS __clang_iAtomicCAS
#define __uAtomicCAS __clang_uAtomicCAS
#define __ullAtomicCAS __clang_ullAtomicCAS
#define __usAtomicCAS __clang_usAtomicCAS
#define __uAtomicMax_block __clang_uAtomicMax_block
#define __uAtomicMax_system __clang_uAtomicMax_system
#define __uAtomicMin_block __clang_uAtomicMin_block
#define __uAtomicMin_system __clang_uAtomicMin_system
#define __ullAtomicMax_block __clang_ullAtomicMax_block
#define __ullAtomicMax_system __clang_ullAtomicMax_system
#define __ullAtomicMin_block __clang_ullAtomicMin_block
#define __ullAtomicMin_system __clang_ullAtomicMin_system
#include_next <__clang_cuda_device_functions.h>
#undef clock
#undef __iAtomicCAS
#undef __uAtomicCAS
#undef __ullAtomicCAS
#undef __usAtomicCAS
#undef __uAtomicMax_block
#undef __uAtomicMax_system
#undef __uAtomicMin_block
#undef __uAtomicMin_system
#undef __ullAtomicMax_block
#undef __ullAtomicMax_system
#undef __ullAtomicMin_block
#undef __ullAtomicMin_system

// clang's is an int, which turns negative within seconds.
__PTXGUARD_INLINE __device__ long clock() { return clock64(); }

// clang's puts a system-wide fence before each attempt. nvcc's is relaxed in
// hardware, but the compiler moves no access across it, and locks rely on that.
#define __PTXGUARD_CAS(Name, Type)                                             \
  __PTXGUARD_INLINE __device__ Type Name(Type *__p, Type __old, Type __new) {  \
    __asm__ volatile("" ::: "memory");                                         \
    __atomic_compare_exchange_n(__p, &__old, __new, false, __ATOMIC_RELAXED,   \
                                __ATOMIC_RELAXED);                             \
    __asm__ volatile("" ::: "memory");                                         \
    return __old;                                                              \
  }
__PTXGUARD_CAS(__iAtomicCAS, int)
__PTXGUARD_CAS(__uAtomicCAS, unsigned)
__PTXGUARD_CAS(__ullAtomicCAS, unsigned long long)
__PTXGUARD_CAS(__usAtomicCAS, unsigned short)
#undef __PTXGUARD_CAS

// LLVM has one intrinsic for both signs, so clang's compare as signed.
#define __PTXGUARD_UNSIGNED(Name, Type, Register, Instruction)                 \
  __PTXGUARD_INLINE __device__ Type Name(Type *__p, Type __v) {                \
    Type __old;                                                                \
    __asm__ volatile(Instruction " %0, [%1], %2;"                              \
                     : "=" Register(__old)                                     \
                     : "l"(__p), Register(__v)                                 \
                     : "memory");                                              \
    return __old;                                                              \
  }
#define __PTXGUARD_EXTREMUM(Name, Instruction)                                 \
  __PTXGUARD_UNSIGNED(__u##Name, unsigned, "r", Instruction ".u32")            \
  __PTXGUARD_UNSIGNED(__ull##Name, unsigned long long, "l", Instruction ".u64")
__PTXGUARD_EXTREMUM(AtomicMax_block, "atom.cta.max")
__PTXGUARD_EXTREMUM(AtomicMin_block, "atom.cta.min")
__PTXGUARD_EXTREMUM(AtomicMax_system, "atom.sys.max")
__PTXGUARD_EXTREMUM(AtomicMin_system, "atom.sys.min")
#undef __PTXGUARD_EXTREMUM
#undef __PTXGUARD_UNSIGNED
