// Shared memory that needs no further barrier, or of which a trial cannot tell.
// REQUIRES: cuda
// RUN: %verify -O0 %s
// RUN: %verify -O3 %s
// expected-no-diagnostics

#include <ptxguard/Annotations.h>

__global__ void ownElements(int *data, int n) {
  extern __shared__ int both[];
  int *first = both, *second = both + n;
  first[threadIdx.x] = data[threadIdx.x];
  second[threadIdx.x] = first[threadIdx.x] + 1;
  data[threadIdx.x] = second[threadIdx.x];
}

__global__ void neighbouringBytes(char *data) {
  __shared__ char bytes[256];
  bytes[threadIdx.x * 4 % 256 + threadIdx.x / 64] = 1;
  data[threadIdx.x] = bytes[threadIdx.x * 4 % 256 + threadIdx.x / 64];
}

__global__ void sameValue(int *data) {
  __shared__ int start, sum;
  start = blockIdx.x;
  data[threadIdx.x] = start;
  atomicAdd(&sum, 1);
}

__global__ void stepsOfTheBlockWidth(int *data) {
  __shared__ int sums[1024];
  for (int k = threadIdx.x; k < 1024; k += 64) sums[k] += data[k];
}

__global__ void oneThreadARow(int *data, int n) {
  __shared__ int rows[4];
  __syncthreads();
  for (int k = 0; k < n; ++k) rows[threadIdx.y] ^= data[k * threadIdx.x];
}

// In a wider block, its rows would run into each other.
__global__ void checkerboard(int *data) {
  __shared__ int cells[18 * 20];
  int *mine = cells + 18 * (2 * threadIdx.y + 1) + threadIdx.x + 1;
  mine[0] = mine[18] = data[0];
  __syncthreads();
  mine += 18 * (threadIdx.x % 2);
  *mine = mine[-1] + mine[1] + mine[-18] + mine[18];
}

__global__ void oneThread(int *data, int at) {
  __shared__ int counts[4];
  data[0] = ++counts[at];
  counts[at] = 0;
}

__global__ void doubleBuffer(int *data, int n) {
  __shared__ int rows[2][128];
  for (int k = 0; k < n; ++k) {
    rows[k % 2][threadIdx.x] = data[k];
    __syncthreads();
    data[threadIdx.x] += rows[k % 2][127 - threadIdx.x];
  }
}

__global__ void barrierDependsOnData(int *data, bool exchanges) {
  __shared__ int row[128];
  row[threadIdx.x] = 1;
  if (exchanges) __syncthreads();
  data[threadIdx.x] = row[127 - threadIdx.x];
}

__global__ void rowPerWarp(int *data) {
  __shared__ int rows[4][32];
  int lane = threadIdx.x % 32, *row = rows[threadIdx.x / 32];
  __syncthreads();
  for (int k = 0; k < 4; ++k) {
    row[lane] = data[k];
    __syncwarp();
    data[threadIdx.x] += row[31 - lane];
    __syncwarp();
  }
}

__global__ void blocksOfOneWarp(int *data, int n) {
  extern __shared__ int row[];
  for (int k = threadIdx.x; k < n; k += blockDim.x) row[k] = data[k];
  __syncwarp();
  data[threadIdx.x] = row[n - 1];
}

__global__ void lanesInStep(int *data) {
  __shared__ volatile int part[64];
  part[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  if (threadIdx.x < 32)
    for (int gap = 32; gap; gap /= 2) part[threadIdx.x] += part[threadIdx.x + gap];
}

__global__ void namedBarrier(int *data) {
  __shared__ int row[32];
  if (threadIdx.x < 32) row[threadIdx.x] = 1;
  if (threadIdx.x < 64) asm volatile("bar.sync 1, 64;");
  if (threadIdx.x / 32 == 1) data[threadIdx.x] = row[0];
}

__global__ void flag(int *data) {
  __shared__ int value;
  __shared__ volatile int ready;
  if (threadIdx.x == 0) ready = 0;
  __syncthreads();
  if (threadIdx.x == 0) {
    value = 1;
    __threadfence_block();
    ready = 1;
  }
  while (!ready) {
  }
  data[threadIdx.x] = value;
}

__global__ void unseenBarrier(int *data, void (*wait)()) {
  __shared__ int row[128];
  row[threadIdx.x] = 1;
  wait();
  data[threadIdx.x] = row[127 - threadIdx.x];
}

__global__ void silenced(int *data) {
  __shared__ int row[128];
  row[threadIdx.x] = 1;
  PTXGUARD_IGNORE_BARRIER(data[threadIdx.x] = row[127 - threadIdx.x]);
}
