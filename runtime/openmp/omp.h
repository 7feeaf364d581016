//===- omp.h - GCC's OpenMP header, ahead of LLVM's -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The lock types of the two differ. GCC's folder cannot go on the include path,
// for its intrinsics would hide clang's, so ptxguard-nvcc names the one file.
//
//===----------------------------------------------------------------------===//

#pragma once
#include __PTXGUARD_GCC_OMP_H

// clang would misread one that g++'s code had set, with no call to show it.
typedef omp_depend_t __ptxguard_omp_depend_t __attribute__((unavailable(
    "ptxguard-nvcc cannot run OpenMP's 'depobj' on GCC's libgomp; build the "
    "whole program with -Xcompiler -fopenmp=libomp to use LLVM's runtime")));
#define omp_depend_t __ptxguard_omp_depend_t
