//===- nvcc_ordered_access.h - Atomics with an order and a scope ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// One function for each PTX instruction. They are inline PTX, which the bounds
// pass reads, because LLVM 22 drops the order of an atomicrmw and clang drops
// every scope. Order and scope are constants, so each switch folds.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_ORDERED_ACCESS_H
#define PTXGUARD_NVCC_ORDERED_ACCESS_H

#pragma clang system_header

enum {
  __NV_ATOMIC_RELAXED,
  __NV_ATOMIC_CONSUME,
  __NV_ATOMIC_ACQUIRE,
  __NV_ATOMIC_RELEASE,
  __NV_ATOMIC_ACQ_REL,
  __NV_ATOMIC_SEQ_CST
};
enum {
  __NV_THREAD_SCOPE_THREAD,
  __NV_THREAD_SCOPE_BLOCK,
  __NV_THREAD_SCOPE_CLUSTER,
  __NV_THREAD_SCOPE_DEVICE,
  __NV_THREAD_SCOPE_SYSTEM
};

#if __CUDA_ARCH__ >= 900
#define __PTXGUARD_CLUSTER ".cluster"
#else
#define __PTXGUARD_CLUSTER ".gpu"
#endif

// Each asm statement is slow to parse, and the host's pass emits none of these.
#ifndef __CUDA_ARCH__
#define __PTXGUARD_SCOPED(...) __builtin_unreachable()
#else
#define __PTXGUARD_SCOPED(Head, Tail, ...)                                     \
  if (__scope == __NV_THREAD_SCOPE_SYSTEM)                                     \
    asm volatile(Head ".sys" Tail : __VA_ARGS__ : "memory");                   \
  else if (__scope == __NV_THREAD_SCOPE_DEVICE)                                \
    asm volatile(Head ".gpu" Tail : __VA_ARGS__ : "memory");                   \
  else if (__scope == __NV_THREAD_SCOPE_CLUSTER)                               \
    asm volatile(Head __PTXGUARD_CLUSTER Tail : __VA_ARGS__ : "memory");       \
  else                                                                         \
    asm volatile(Head ".cta" Tail : __VA_ARGS__ : "memory")
#endif

namespace __ptxguard {

/// As with nvcc, only ACQ_REL gives less than the strongest fence.
__PTXGUARD_INLINE __device__ void __fence(int __order, int __scope) {
  if (__order == __NV_ATOMIC_ACQ_REL)
    __PTXGUARD_SCOPED("fence.acq_rel", ";", :);
  else
    __PTXGUARD_SCOPED("fence.sc", ";", :);
}

/// PTX has no sequentially consistent access: a fence comes first.
__PTXGUARD_INLINE __device__ void __begin(int __order, int __scope) {
  if (__order == __NV_ATOMIC_SEQ_CST)
    __PTXGUARD_SCOPED("fence.sc", ";", :);
}

#define __PTXGUARD_LOAD_STORE(Word, Register, Suffix)                          \
  __PTXGUARD_INLINE __device__ void __load(                                    \
      const volatile void *__p, Word &__v, int __order, int __scope) {         \
    __begin(__order, __scope);                                                 \
    if (__order == __NV_ATOMIC_RELAXED)                                        \
      __PTXGUARD_SCOPED("ld.relaxed", Suffix " %0, [%1];",                     \
                        "=" Register(__v) : "l"(__p));                         \
    else                                                                       \
      __PTXGUARD_SCOPED("ld.acquire", Suffix " %0, [%1];",                     \
                        "=" Register(__v) : "l"(__p));                         \
  }                                                                            \
  __PTXGUARD_INLINE __device__ void __store(volatile void *__p, Word __v,      \
                                            int __order, int __scope) {        \
    __begin(__order, __scope);                                                 \
    if (__order == __NV_ATOMIC_RELAXED || __order == __NV_ATOMIC_SEQ_CST)      \
      __PTXGUARD_SCOPED("st.relaxed", Suffix " [%0], %1;", : "l"(__p),         \
                        Register(__v));                                        \
    else                                                                       \
      __PTXGUARD_SCOPED("st.release", Suffix " [%0], %1;", : "l"(__p),         \
                        Register(__v));                                        \
  }
__PTXGUARD_LOAD_STORE(unsigned char, "h", ".b8")
__PTXGUARD_LOAD_STORE(unsigned short, "h", ".b16")
__PTXGUARD_LOAD_STORE(unsigned, "r", ".b32")
__PTXGUARD_LOAD_STORE(unsigned long long, "l", ".b64")
__PTXGUARD_LOAD_STORE(unsigned __int128, "q", ".b128")
#undef __PTXGUARD_LOAD_STORE

#define __PTXGUARD_ATOM(Word, Register, Tail, ...)                             \
  Word __old;                                                                  \
  __begin(__order, __scope);                                                   \
  if (__order == __NV_ATOMIC_RELAXED)                                          \
    __PTXGUARD_SCOPED("atom.relaxed", Tail, "=" Register(__old) : "l"(__p),    \
                      __VA_ARGS__);                                            \
  else if (__order == __NV_ATOMIC_RELEASE)                                     \
    __PTXGUARD_SCOPED("atom.release", Tail, "=" Register(__old) : "l"(__p),    \
                      __VA_ARGS__);                                            \
  else if (__order == __NV_ATOMIC_ACQ_REL)                                     \
    __PTXGUARD_SCOPED("atom.acq_rel", Tail, "=" Register(__old) : "l"(__p),    \
                      __VA_ARGS__);                                            \
  else                                                                         \
    __PTXGUARD_SCOPED("atom.acquire", Tail, "=" Register(__old) : "l"(__p),    \
                      __VA_ARGS__);                                            \
  return __old

#define __PTXGUARD_UPDATE(Op, Word, Register, Suffix)                          \
  __PTXGUARD_INLINE __device__ Word __atom_##Op(volatile void *__p, Word __v,  \
                                                int __order, int __scope) {    \
    __PTXGUARD_ATOM(Word, Register, "." #Op Suffix " %0, [%1], %2;",           \
                    Register(__v));                                            \
  }
#define __PTXGUARD_UNSIGNED(Op, Kind)                                          \
  __PTXGUARD_UPDATE(Op, unsigned, "r", Kind "32")                              \
  __PTXGUARD_UPDATE(Op, unsigned long long, "l", Kind "64")
__PTXGUARD_UNSIGNED(add, ".u")
__PTXGUARD_UNSIGNED(min, ".u")
__PTXGUARD_UNSIGNED(max, ".u")
__PTXGUARD_UNSIGNED(and, ".b")
__PTXGUARD_UNSIGNED(or, ".b")
__PTXGUARD_UNSIGNED(xor, ".b")
__PTXGUARD_UNSIGNED(exch, ".b")
__PTXGUARD_UPDATE(exch, unsigned __int128, "q", ".b128")
__PTXGUARD_UPDATE(add, float, "f", ".f32")
__PTXGUARD_UPDATE(add, double, "d", ".f64")
__PTXGUARD_UPDATE(min, int, "r", ".s32")
__PTXGUARD_UPDATE(max, int, "r", ".s32")
__PTXGUARD_UPDATE(min, long long, "l", ".s64")
__PTXGUARD_UPDATE(max, long long, "l", ".s64")
#undef __PTXGUARD_UNSIGNED
#undef __PTXGUARD_UPDATE

#define __PTXGUARD_CAS(Word, Register, Suffix)                                 \
  __PTXGUARD_INLINE __device__ Word __atom_cas(volatile void *__p,             \
                                               Word __expected, Word __v,      \
                                               int __order, int __scope) {     \
    __PTXGUARD_ATOM(Word, Register, ".cas" Suffix " %0, [%1], %2, %3;",        \
                    Register(__expected), Register(__v));                      \
  }
__PTXGUARD_CAS(unsigned short, "h", ".b16")
__PTXGUARD_CAS(unsigned, "r", ".b32")
__PTXGUARD_CAS(unsigned long long, "l", ".b64")
__PTXGUARD_CAS(unsigned __int128, "q", ".b128")
#undef __PTXGUARD_CAS

/// PTX has none for a byte. LLVM builds one, with the strongest order.
__PTXGUARD_INLINE __device__ unsigned char __atom_cas(volatile void *__p,
                                                      unsigned char __expected,
                                                      unsigned char __v, int,
                                                      int) {
  return __sync_val_compare_and_swap((volatile unsigned char *)__p, __expected,
                                     __v);
}

} // namespace __ptxguard

#undef __PTXGUARD_ATOM
#undef __PTXGUARD_SCOPED
#undef __PTXGUARD_CLUSTER

#endif // PTXGUARD_NVCC_ORDERED_ACCESS_H
