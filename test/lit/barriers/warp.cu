// Warp operations against their masks.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -O3 %s

#include <cassert>

constexpr unsigned All = ~0u;

__global__ void everyForm(int *data) {
  int v = data[threadIdx.x];
  if (v > 0) {
    __syncwarp(); // expected-warning {{[ptxguard-divergent-warp-op]}}
    v += __shfl_up_sync(All, 1.0 * v, 1); // expected-warning {{this shuffle}}
    v += __ballot_sync(All, v); // expected-warning {{names lanes}}
  }
  if (v > 1) {
    v += __match_any_sync(All, v); // expected-warning {{names lanes}}
    v += __reduce_add_sync(All, v); // expected-warning {{names lanes}}
  }
  if (v > 2) {
    // expected-warning@+1 {{this shuffle}}
    asm volatile("shfl.sync.bfly.b32 %0, %0, 1, 31, 0xffffffff;" : "+r"(v));
    asm volatile("bar.warp.sync %0;" ::"r"(All)); // expected-warning {{warp barrier}}
  }
  data[threadIdx.x] = v;
}

__global__ void partialMasks(int *data) {
  int lane = threadIdx.x % 32;
  if (lane < 16) __syncwarp(0xffff);
  if (lane < 3) __syncwarp(0x7);
  if (lane % 2 == 0) __syncwarp(0x55555555);
  if (data[threadIdx.x / 8]) __syncwarp(0xffu << (lane & 24));
  data[0] = 0;
  if (lane < 16) __syncwarp(); // expected-warning {{names lanes}}
  if (lane < 3) __syncwarp(0xf); // expected-warning {{names lanes}}
  if (data[threadIdx.x / 4]) __syncwarp(0xffu << (lane & 24)); // expected-warning {{names lanes}}
  if (threadIdx.x < 48) __syncwarp(); // expected-warning {{names lanes}}
  if (threadIdx.x < blockDim.x / 32) __syncwarp(); // expected-warning {{names lanes}}
  data[1] = 0;
}

__global__ void computedMasks(int *data) {
  bool takesPart = data[threadIdx.x];
  unsigned voted = __ballot_sync(All, takesPart), before = __activemask();
  if (takesPart) {
    __syncwarp(voted);
    __syncwarp(__activemask());
    if (__activemask() == All) __syncwarp();
    __syncwarp(before); // expected-warning {{names lanes}}
  }
  data[0] = 0;
}

__global__ void staleBallot(int *data, int n) {
  unsigned inRange = __ballot_sync(All, threadIdx.x < n);
  if (threadIdx.x < n) {
    __syncwarp(inRange);
    if (data[threadIdx.x]) __syncwarp(inRange); // expected-warning {{names lanes}}
  }
  unsigned positive = __ballot_sync(All, data[threadIdx.x] > 0);
  if (positive >> threadIdx.x % 32 & 1) __syncwarp(positive);
  data[0] = 0;
}

__global__ void lanesStrideOverRows(int *data) {
  for (int row = threadIdx.x % 4; row < blockDim.y; row += 4) __syncwarp();
  data[0] = 0;
}

__global__ void wholeWarps(int *data, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32;
  if (threadIdx.x < 32) __syncwarp();
  if (threadIdx.x <= 63) __syncwarp();
  if (threadIdx.y == 1) __syncwarp();
  if (i / warpSize < n) __syncwarp();
  if ((i & ~31) < n) __syncwarp();
  if (i - lane < n) __syncwarp();
  if (i < n * 32) __syncwarp();
  if (i / 96 == n) __syncwarp();
  if (i % 128 >= 64) __syncwarp();
  if (data[i >> 5]) __syncwarp();
  if (threadIdx.x < blockDim.x / 2) __syncwarp();
  for (int k = lane; k < 128; k += 32) __syncwarp();
  if (threadIdx.x < 48 && threadIdx.x < 32) __syncwarp();
  data[0] = 0;
}

__global__ void narrowRows(int *data) {
  if ((threadIdx.y * 16 + threadIdx.x) / 32 == 0) __syncwarp();
  data[0] = 0;
}

__global__ void agreedValues(int *data, double *real) {
  int v = data[threadIdx.x];
  while (__any_sync(All, v > 0)) v -= __shfl_down_sync(All, v, 1);
  if (threadIdx.x % 32 == 0) v = atomicAdd(data, 1);
  if (__shfl_sync(All, v, 0)) __syncwarp();
  if (__shfl_sync(All, v, 0, 16)) __syncwarp(); // expected-warning {{names lanes}}
  double most = real[threadIdx.x];
  for (int gap = 16; gap; gap /= 2) most = fmax(most, __shfl_xor_sync(All, most, gap));
  if (most > 0) __syncwarp();
  data[0] = 0;
}

__global__ void meetsOnBothSides(int *data) {
  if (threadIdx.x % 2)
    data[0] = __shfl_sync(All, 1, 0);
  else
    data[1] = __shfl_sync(All, 2, 1);
}

__global__ void exited(int *data, int n) {
  if (threadIdx.x >= n) return;
  __syncwarp();
  data[0] = __any_sync(All, 1) + __shfl_sync(All, n, 0) + __shfl_up_sync(All, n, 1);
  data[1] = __shfl_down_sync(All, data[threadIdx.x], 1); // expected-warning {{this shuffle}}
}

__global__ void rowLengths(int *data, int ragged, int whole, int assumed) {
  __builtin_assume((assumed & 31) == 0);
  for (int k = threadIdx.x; k < assumed; k += 32) __syncwarp();
  assert(whole % 32 == 0);
  for (int k = threadIdx.x; k < whole; k += 32) __syncwarp();
  for (int k = threadIdx.x; k < ragged; k += 32) __syncwarp(); // expected-warning {{names lanes}}
  data[0] = 0;
}
