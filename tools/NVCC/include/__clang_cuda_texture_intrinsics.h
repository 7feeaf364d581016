//===- __clang_cuda_texture_intrinsics.h - Wraps clang's own --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#pragma clang system_header

// clang's "suld" is not volatile, so a read that follows a write to a surface
// would reuse the value from before it. Textures are constant, and stay so.
#define asm(...)                                                               \
  if (#__VA_ARGS__[1] == 's')                                                  \
    __asm__ volatile(__VA_ARGS__);                                             \
  else                                                                         \
    __asm__(__VA_ARGS__)
#include_next <__clang_cuda_texture_intrinsics.h>
#undef asm

// For a sparse gather, clang takes the last two arguments in the wrong order.
namespace {
namespace __cuda_tex {
using __SparseGather = __Tag<__tex_op_hash("__itex2Dgather_sparse")>;

template <class __Op, class __T>
__PTXGUARD_INLINE __device__
    typename std::enable_if<__is_same(__Op, __SparseGather)>::type
    __tex_fetch(__T *__result, cudaTextureObject_t __texture, float __x,
                float __y, int __component, unsigned char *__is_resident) {
  __tex_fetch<__Op>(__result, __texture, __x, __y, __is_resident, __component);
}
} // namespace __cuda_tex
} // namespace
