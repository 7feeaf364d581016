//===- nvcc_cache_hints.h - __ldcs, __stwt and their kin ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// These are the toolkit's own. The rest of its header is moved aside, as the
// optimiser sees through clang's __ldg.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_CACHE_HINTS_H
#define PTXGUARD_NVCC_CACHE_HINTS_H

#pragma clang system_header

#define __ldg __toolkit_ldg
#define __funnelshift_l __toolkit_funnelshift_l
#define __funnelshift_lc __toolkit_funnelshift_lc
#define __funnelshift_r __toolkit_funnelshift_r
#define __funnelshift_rc __toolkit_funnelshift_rc
#undef __SM_32_INTRINSICS_HPP__
#pragma clang attribute push(__attribute__((always_inline)),                   \
                             apply_to = function)
#include <sm_32_intrinsics.hpp>
#pragma clang attribute pop
#undef __ldg
#undef __funnelshift_l
#undef __funnelshift_lc
#undef __funnelshift_r
#undef __funnelshift_rc

#endif // PTXGUARD_NVCC_CACHE_HINTS_H
