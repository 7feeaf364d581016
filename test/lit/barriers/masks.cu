// Callers outside their mask, partial butterflies, and warp matrix operations.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -O3 %s

#include <mma.h>

constexpr unsigned All = ~0u;

__global__ void outsiders(int *data, int rows) {
  int lane = threadIdx.x % 32, v = data[threadIdx.x];
  if (blockIdx.x >= rows) return;
  // expected-warning@+1 {{lane 5 reaches this shuffle, and is not in its mask, 0x1f}}
  v += __shfl_sync(31, v, 0);
  v += __ballot_sync(0xfffffff, v); // expected-warning {{lane 28 reaches}}
  __syncwarp(0xffu << lane / 8); // expected-warning {{lane 9 reaches}}
  if (lane <= 16) __syncwarp(0xffff); // expected-warning {{lane 16 reaches}}
  if (lane >= 16) __syncwarp(0xffff); // expected-warning {{[ptxguard-divergent-warp-op]}}
  data[threadIdx.x] = v;
}

__global__ void insiders(int *data, int n) {
  int lane = threadIdx.x % 32;
  __syncwarp(0xffu << (lane & 24));
  __syncwarp(1u << lane);
  if (lane < 16) __syncwarp(0xffff);
  if (threadIdx.x < n) __syncwarp(0x7);
  if (blockDim.x == 12) __syncwarp(0xfff);
  if (threadIdx.y == 0) __syncwarp(0xfff);
  data[0] = 0;
}

__global__ void mayBeHalfAWarp() { __syncwarp(0xffff); }
__global__ void __launch_bounds__(20) isPartOfAWarp() { __syncwarp(0xfffff); }
__global__ void __launch_bounds__(64) isTwoWarps() {
  __syncwarp(0xffff); // expected-warning {{lane 16 reaches}}
}

__global__ void butterflies(int *data) {
  int lane = threadIdx.x % 32, total = data[threadIdx.x];
  for (int gap = 4; gap; gap /= 2) total += __shfl_xor_sync(All, total, gap);
  if (total) __syncwarp(0xffu << (lane & 24));
  if (total) __syncwarp(); // expected-warning {{names lanes}}
  total += __shfl_xor_sync(All, total, 8);
  if (total) __syncwarp(); // expected-warning {{names lanes}}
  total += __shfl_xor_sync(All, total, 16);
  if (total) __syncwarp();
  int narrow = data[threadIdx.x], whole = narrow;
  for (int gap = data[0]; gap; gap /= 2) narrow += __shfl_xor_sync(All, narrow, gap, 16);
  if (narrow) __syncwarp(); // expected-warning {{names lanes}}
  for (int gap = data[0]; gap; gap /= 2) whole += __shfl_xor_sync(All, whole, gap);
  if (whole) __syncwarp();
  data[0] = 0;
}

__global__ void matrices(float *out, int n) {
  using namespace nvcuda::wmma;
  fragment<accumulator, 16, 16, 16, float> tile;
  fill_fragment(tile, 0);
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i / warpSize < n) store_matrix_sync(out, tile, 16, mem_row_major);
  // expected-warning@+2 {{only some lanes of a warp may reach this matrix operation}}
  if (i % 32 < 16)
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(n) : "r"(i));
  if (i >= out[0]) return;
  // expected-warning@+1 {{[ptxguard-divergent-warp-op]}}
  store_matrix_sync(out, tile, 16, mem_row_major);
}

__global__ void lanesByName(int *data) {
  int lane = threadIdx.x % 32;
  if (lane == 1 || lane == 2) __syncwarp(0x6);
  if (lane == 0 || lane == 4 || lane == 31) __syncwarp(0x80000011);
  if (lane < 4 || (lane >= 8 && lane < 12)) __syncwarp(0xf0f);
  if (lane == 1 || lane == 2) __syncwarp(0xe); // expected-warning {{names lanes}}
  data[0] = 0;
}
