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
#define __vabs2 __clang_vabs2
#define __vabs4 __clang_vabs4
#define __vabsdiffs2 __clang_vabsdiffs2
#define __vabsdiffs4 __clang_vabsdiffs4
#define __vabsdiffu2 __clang_vabsdiffu2
#define __vabsss2 __clang_vabsss2
#define __vabsss4 __clang_vabsss4
#define __vadd2 __clang_vadd2
#define __vadd4 __clang_vadd4
#define __vaddss2 __clang_vaddss2
#define __vaddss4 __clang_vaddss4
#define __vaddus2 __clang_vaddus2
#define __vaddus4 __clang_vaddus4
#define __vavgs2 __clang_vavgs2
#define __vavgs4 __clang_vavgs4
#define __vavgu2 __clang_vavgu2
#define __vavgu4 __clang_vavgu4
#define __vcmpeq2 __clang_vcmpeq2
#define __vcmpeq4 __clang_vcmpeq4
#define __vcmpges2 __clang_vcmpges2
#define __vcmpges4 __clang_vcmpges4
#define __vcmpgeu2 __clang_vcmpgeu2
#define __vcmpgeu4 __clang_vcmpgeu4
#define __vcmpgts2 __clang_vcmpgts2
#define __vcmpgts4 __clang_vcmpgts4
#define __vcmpgtu2 __clang_vcmpgtu2
#define __vcmpgtu4 __clang_vcmpgtu4
#define __vcmples2 __clang_vcmples2
#define __vcmples4 __clang_vcmples4
#define __vcmpleu2 __clang_vcmpleu2
#define __vcmpleu4 __clang_vcmpleu4
#define __vcmplts2 __clang_vcmplts2
#define __vcmplts4 __clang_vcmplts4
#define __vcmpltu2 __clang_vcmpltu2
#define __vcmpltu4 __clang_vcmpltu4
#define __vcmpne2 __clang_vcmpne2
#define __vcmpne4 __clang_vcmpne4
#define __vhaddu2 __clang_vhaddu2
#define __vhaddu4 __clang_vhaddu4
#define __vmaxs2 __clang_vmaxs2
#define __vmaxs4 __clang_vmaxs4
#define __vmaxu2 __clang_vmaxu2
#define __vmaxu4 __clang_vmaxu4
#define __vmins2 __clang_vmins2
#define __vmins4 __clang_vmins4
#define __vminu2 __clang_vminu2
#define __vminu4 __clang_vminu4
#define __vneg2 __clang_vneg2
#define __vneg4 __clang_vneg4
#define __vnegss2 __clang_vnegss2
#define __vnegss4 __clang_vnegss4
#define __vsads2 __clang_vsads2
#define __vsads4 __clang_vsads4
#define __vsadu2 __clang_vsadu2
#define __vseteq2 __clang_vseteq2
#define __vseteq4 __clang_vseteq4
#define __vsetges2 __clang_vsetges2
#define __vsetges4 __clang_vsetges4
#define __vsetgeu2 __clang_vsetgeu2
#define __vsetgeu4 __clang_vsetgeu4
#define __vsetgts2 __clang_vsetgts2
#define __vsetgts4 __clang_vsetgts4
#define __vsetgtu2 __clang_vsetgtu2
#define __vsetgtu4 __clang_vsetgtu4
#define __vsetles2 __clang_vsetles2
#define __vsetles4 __clang_vsetles4
#define __vsetleu2 __clang_vsetleu2
#define __vsetleu4 __clang_vsetleu4
#define __vsetlts2 __clang_vsetlts2
#define __vsetlts4 __clang_vsetlts4
#define __vsetltu2 __clang_vsetltu2
#define __vsetltu4 __clang_vsetltu4
#define __vsetne2 __clang_vsetne2
#define __vsetne4 __clang_vsetne4
#define __vsub2 __clang_vsub2
#define __vsub4 __clang_vsub4
#define __vsubss2 __clang_vsubss2
#define __vsubss4 __clang_vsubss4
#define __vsubus2 __clang_vsubus2
#define __vsubus4 __clang_vsubus4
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
#undef __vabs2
#undef __vabs4
#undef __vabsdiffs2
#undef __vabsdiffs4
#undef __vabsdiffu2
#undef __vabsss2
#undef __vabsss4
#undef __vadd2
#undef __vadd4
#undef __vaddss2
#undef __vaddss4
#undef __vaddus2
#undef __vaddus4
#undef __vavgs2
#undef __vavgs4
#undef __vavgu2
#undef __vavgu4
#undef __vcmpeq2
#undef __vcmpeq4
#undef __vcmpges2
#undef __vcmpges4
#undef __vcmpgeu2
#undef __vcmpgeu4
#undef __vcmpgts2
#undef __vcmpgts4
#undef __vcmpgtu2
#undef __vcmpgtu4
#undef __vcmples2
#undef __vcmples4
#undef __vcmpleu2
#undef __vcmpleu4
#undef __vcmplts2
#undef __vcmplts4
#undef __vcmpltu2
#undef __vcmpltu4
#undef __vcmpne2
#undef __vcmpne4
#undef __vhaddu2
#undef __vhaddu4
#undef __vmaxs2
#undef __vmaxs4
#undef __vmaxu2
#undef __vmaxu4
#undef __vmins2
#undef __vmins4
#undef __vminu2
#undef __vminu4
#undef __vneg2
#undef __vneg4
#undef __vnegss2
#undef __vnegss4
#undef __vsads2
#undef __vsads4
#undef __vsadu2
#undef __vseteq2
#undef __vseteq4
#undef __vsetges2
#undef __vsetges4
#undef __vsetgeu2
#undef __vsetgeu4
#undef __vsetgts2
#undef __vsetgts4
#undef __vsetgtu2
#undef __vsetgtu4
#undef __vsetles2
#undef __vsetles4
#undef __vsetleu2
#undef __vsetleu4
#undef __vsetlts2
#undef __vsetlts4
#undef __vsetltu2
#undef __vsetltu4
#undef __vsetne2
#undef __vsetne4
#undef __vsub2
#undef __vsub4
#undef __vsubss2
#undef __vsubss4
#undef __vsubus2
#undef __vsubus4

#include "nvcc_packed.h"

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
