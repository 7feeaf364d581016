// A finding in library code is placed at each of the user's lines that lead to it.
//
// REQUIRES: cuda
// RUN: %device -O2 -I%S/Inputs -mllvm -ptxguard-library-paths=/absent:Inputs/vendor %s -o %t.ptx 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning:
// RUN: %device -O0 -I%S/Inputs -mllvm -ptxguard-library-paths=%S/Inputs/vendor/ %s -o %t.ptx 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=warning:
//
// A folder is matched by whole names, and from the root if it is absolute.
// RUN: %device -O2 -I%S/Inputs -mllvm -ptxguard-library-paths=/Inputs/vendor:Inputs/vend %s -o %t.ptx 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNLISTED
// UNLISTED: tiles.cuh:{{.*}} warning: only some threads

#include "vendor/tiles.cuh"

__global__ void meet(int *out) {
  if (threadIdx.x < 4)
    // CHECK: library-paths.cu:[[@LINE+1]]:{{.*}} warning: only some threads
    waitForAll();
  out[threadIdx.x] = 1;
  if (threadIdx.x > 9)
    // CHECK: library-paths.cu:[[@LINE+1]]:{{.*}} warning: only some threads
    waitForAll();
  out[0] = 2;
}

__global__ void lookUp(int *out) {
  // CHECK: library-paths.cu:[[@LINE+1]]:{{.*}} warning: moved constant 'table'
  out[0] = fromTable(out[0]);
}

__global__ void once(int *out) {
  // CHECK: library-paths.cu:[[@LINE+1]]:{{.*}} warning: moved 'scratch'{{.*}} frame of once
  out[0] = withScratch(out[0], out[1]);
}

__global__ void twice(int *out) {
  // CHECK: library-paths.cu:[[@LINE+1]]:{{.*}} warning: moved 'scratch'{{.*}} frame of twice
  out[0] = withScratch(out[0], out[1]);
  // CHECK: library-paths.cu:[[@LINE+1]]:{{.*}} warning: moved 'scratch'{{.*}} frame of twice
  out[2] = withScratch(out[2], out[3]);
}
