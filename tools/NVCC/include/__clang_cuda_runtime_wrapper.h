//===- __clang_cuda_runtime_wrapper.h - Wraps clang's own -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The first header of every CUDA source. The other headers here whose names
// start with __clang also wrap clang's: each moves aside, by renaming it, what
// clang defines otherwise than nvcc, and defines that again.
//
//===----------------------------------------------------------------------===//

#pragma clang system_header

// These functions have no debug info, so a fault in one is reported at its
// caller.
#define __PTXGUARD_INLINE static inline __attribute__((always_inline, nodebug))

#include "nvcc_variables.h"

#include_next <__clang_cuda_runtime_wrapper.h>
