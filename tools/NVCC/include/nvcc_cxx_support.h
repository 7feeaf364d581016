//===- nvcc_cxx_support.h - What C++ needs on the device ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// clang refers to these from device code, and defines them nowhere.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_CXX_SUPPORT_H
#define PTXGUARD_NVCC_CXX_SUPPORT_H

#pragma clang system_header

#include <new>

extern "C" {
__device__ __attribute__((weak, nodebug)) void __cxa_pure_virtual() {
  __builtin_trap();
}
__device__ __attribute__((weak, nodebug)) void __cxa_deleted_virtual() {
  __builtin_trap();
}

// The driver defines this, as it does malloc, and free takes its result.
__device__ void *__cuda_syscall_aligned_malloc(size_t, size_t);
}

__PTXGUARD_INLINE __device__ void *__nv_aligned_device_malloc(size_t __size,
                                                              size_t __align) {
  return __cuda_syscall_aligned_malloc(__size, __align);
}

#if __cpp_aligned_new
#define __PTXGUARD_ALIGNED(New, Delete)                                        \
  __device__ inline void *operator New(size_t __size, std::align_val_t __a) {  \
    return __nv_aligned_device_malloc(__size ? __size : 1, size_t(__a));       \
  }                                                                            \
  __device__ inline void operator Delete(void *__p,                            \
                                         std::align_val_t) noexcept {          \
    ::operator delete(__p);                                                    \
  }                                                                            \
  __device__ inline void operator Delete(void *__p, size_t,                    \
                                         std::align_val_t) noexcept {          \
    ::operator delete(__p);                                                    \
  }
__PTXGUARD_ALIGNED(new, delete)
__PTXGUARD_ALIGNED(new[], delete[])
#undef __PTXGUARD_ALIGNED
#endif

#endif // PTXGUARD_NVCC_CXX_SUPPORT_H
