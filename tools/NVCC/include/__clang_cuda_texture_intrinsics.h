//===- __clang_cuda_texture_intrinsics.h - Wraps clang's own --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#pragma clang system_header

#include_next <__clang_cuda_texture_intrinsics.h>

namespace {
namespace __cuda_tex {
// clang's read of a surface is not volatile, so one that follows a write would
// reuse the value from before it. Hiding the handle keeps the two apart.
template <class __Op, class __T, class... __Args>
__PTXGUARD_INLINE __device__ void
__tex_fetch_impl(__surface_op_tag, __T *__data, cudaSurfaceObject_t __surface,
                 __Args... __args) __attribute__((enable_if(true, ""))) {
  asm volatile("" : "+l"(__surface));
  __surf_read_write_v2<__Op, __T>::__run(__data, __surface, __args...);
}

// For a sparse gather, clang takes the last two arguments in the wrong order.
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
