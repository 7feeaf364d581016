//===- __clang_cuda_intrinsics.h - Wraps clang's own ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The optimiser may hoist clang's __ldcg out of a loop that polls, and deletes
// its atomicAdd of a vector when the result is unused. nvcc_cache_hints.h and
// nvcc_atomics.h define them again. The shuffles without a mask do not exist on
// the GPUs that ptxguard supports, and old programs bring their own.
//
//===----------------------------------------------------------------------===//

#pragma clang system_header

#define __ldcg __clang_ldcg
#define __ldcs __clang_ldcs
#define __ldcv __clang_ldcv
#define __stwt __clang_stwt
#define atomicAdd __clang_atomicAdd
#define atomicAdd_block __clang_atomicAdd_block
#define atomicAdd_system __clang_atomicAdd_system
#define __shfl __clang_shfl
#define __shfl_down __clang_shfl_down
#define __shfl_up __clang_shfl_up
#define __shfl_xor __clang_shfl_xor
#include_next <__clang_cuda_intrinsics.h>
#undef __ldcg
#undef __ldcs
#undef __ldcv
#undef __stwt
#undef atomicAdd
#undef atomicAdd_block
#undef atomicAdd_system
#undef __shfl
#undef __shfl_down
#undef __shfl_up
#undef __shfl_xor
