//===- nvcc_prelude.h - What nvcc declares and clang does not -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Comes before every CUDA source that ptxguard's tools compile, and after
// clang's own headers. Its functions are templates wherever they can be, so
// that an overload from clang, the toolkit or the program wins over them.
//
//===----------------------------------------------------------------------===//

#ifndef PTXGUARD_NVCC_PRELUDE_H
#define PTXGUARD_NVCC_PRELUDE_H

#pragma clang system_header

#include "nvcc_language.h"

#include <assert.h>
#include <math.h>
#include <time.h>

#include "nvcc_cache_hints.h"
#include "nvcc_cxx_support.h"
#include "nvcc_intrinsics.h"
#include "nvcc_math_builtins.h"

#if __cplusplus >= 201103L
#include "nvcc_atomics.h"
#include "nvcc_host_math.h"
#endif

// Cooperative groups leave out clusters, and in CUDA 12 all that uses libcu++,
// unless they see __NVCC__.
#define _CG_CLUSTER_INTRINSICS_AVAILABLE
#if CUDA_VERSION < 13000 && __cplusplus >= 201103L
#define _CG_USE_CUDA_STL
#endif

// Programs include these to help their editor. Under nvcc they have been read
// already, and here they would clash with clang's definitions.
#define __DEVICE_DOUBLE_FUNCTIONS_H__
#define __SM_20_ATOMIC_FUNCTIONS_H__
#define __SM_20_INTRINSICS_H__
#define __SM_32_ATOMIC_FUNCTIONS_H__
#define __SM_35_ATOMIC_FUNCTIONS_H__
#define __SM_35_INTRINSICS_H__
#define __SM_60_ATOMIC_FUNCTIONS_H__
#define __SM_61_INTRINSICS_H__
#define __SM_70_RT_H__
#define __SM_80_RT_H__
#define __SM_90_RT_H__
#define __SM_100_RT_H__

#undef __PTXGUARD_INLINE

#endif // PTXGUARD_NVCC_PRELUDE_H
