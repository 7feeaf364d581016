// Of more inlined calls than a site has room for, the nearest keep their names.
// REQUIRES: cuda
// RUN: %device -O2 -emit-llvm %s -o - | FileCheck %s
// CHECK: @__ptxguard_sites = {{.*}}deep-calls.cu:[[@LINE+6]]:{{[0-9]+}}\0A  descend was called at {{.*}}deep-calls.cu:[[@LINE+4]]

template <int Depth> __device__ __forceinline__ void descend(volatile int *tile, int i) {
  if constexpr (Depth > 0)
    descend<Depth - 1>(tile, i);
  else
    tile[i] = 1;
}

__global__ void deep(int i) {
  __shared__ int tile[4];
  descend<30>(tile, i);
}
